"""canitoolcall's fixtures, judged by its own checks, whole and in several chunkings."""

from collections import Counter

import pytest
from canitoolcall import checks, fixtures, results

from support import chunkings, run_stream
from tool_call_parser import Parser, detect_format

FAMILIES = fixtures.load_families()
FIXTURES = fixtures.load_fixtures()

# Every fixture that does not pass strictly. docs/accuracy.md gives the reasons.
MISSES = {
    "gemma4/vllm-text-before-call": "soft_pass",
    "llama/l4-truncated-missing-close-bracket": "fail",
}


def prompt_of(fixture):
    if fixture.generation_prompt is not None:
        return fixture.generation_prompt
    models = FAMILIES[fixture.family].reference_models
    return next(m for m in models if m.repo == fixture.models[0]).default_generation_prompt


def observed(content, reasoning, result):
    functions = [call["function"] for call in result.to_openai().get("tool_calls", [])]
    calls = tuple(results.ParsedToolCall(f["name"], f["arguments"]) for f in functions)
    return results.ParseResult(content=content, reasoning_content=reasoning, tool_calls=calls)


def verdict(fixture, parser):
    text, prompt = fixture.raw_output, prompt_of(fixture)
    whole = parser.parse(text, prompt=prompt)
    streams = {}
    for name, chunks in chunkings(text).items():
        streamed = run_stream(parser, chunks, prompt=prompt)
        assert streamed.result == whole
        assert streamed.attempts == whole.attempts
        streams[name] = observed(streamed.content, streamed.reasoning, streamed.result)
    observation = results.Observation(observed(whole.content, whole.reasoning, whole), streams)
    rows = checks.run_checks(fixture, FAMILIES[fixture.family], observation)
    return checks.case_status(rows).value, {row.detail for row in rows if row.detail}


@pytest.mark.parametrize("fixture", FIXTURES, ids=lambda fixture: fixture.id)
def test_fixture(fixture):
    status, details = verdict(fixture, Parser.for_model(fixture.models[0], fixture.tools))
    assert status == MISSES.get(fixture.id, "pass"), details


def test_the_published_totals():
    assert len(FIXTURES) == 469
    assert Counter(MISSES.values()) == {"soft_pass": 1, "fail": 1}


def test_auto_reads_and_names_every_fixture_as_its_own_format_does():
    for fixture in FIXTURES:
        text, prompt = fixture.raw_output, prompt_of(fixture)
        parser = Parser.for_model(fixture.models[0], fixture.tools)
        own = parser.parse(text, prompt=prompt)
        auto = Parser("auto", fixture.tools).parse(text, prompt=prompt)
        assert auto.calls == own.calls, fixture.id
        if own.calls:
            assert Parser(detect_format(text), fixture.tools).parse(text).calls, fixture.id
