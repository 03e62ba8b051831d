"""Helpers that several test files share."""

import gzip
import json
import random
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import pytest

from tool_call_parser import ParseResult

ROOT = Path(__file__).parent.parent
SHARED = ROOT.parent / "shared"
HERMES_FILES = ["bfclv3-qwen3-en", "bfclv3-qwen3-zh", "webdancer", "toolrl-sft", "atropos-rubiks"]

# One character of each width that Python stores strings in, to put in front of a text.
WIDTHS = ["", "é", "→", "🌊"]

needs_corpus = pytest.mark.skipif(
    not (SHARED / "corpus").is_dir(), reason="the corpus of real responses is not in ../shared"
)


@cache
def corpus(name):
    with gzip.open(SHARED / "corpus" / f"{name}.jsonl.gz") as lines:
        return [json.loads(line) for line in lines]


def tagged(body):
    return f"<tool_call>\n{body}\n</tool_call>"


def hermes(name="tide", /, **arguments):
    return tagged(json.dumps({"name": name, "arguments": arguments}, ensure_ascii=False))


def tool(name, /, **properties):
    schema = {"type": "object", "properties": properties}
    return {"type": "function", "function": {"name": name, "parameters": schema}}


def calls(result):
    return [(call.name, call.arguments) for call in result.calls]


def statuses(result):
    return [attempt.status for attempt in result.attempts]


def assert_identical(got, expected):
    """Equal in type, value and key order: `1` is not `1.0`, nor `0.0` `-0.0`."""
    assert ascii(got) == ascii(expected)


def split(text, size):
    return [text[start : start + size] for start in range(0, len(text), size)]


def split_randomly(text, seed):
    sizes, start = random.Random(seed), 0
    while start < len(text):
        end = start + sizes.randint(0, 24)
        yield text[start:end]
        start = end


def chunkings(text):
    fixed = {f"every {size}": split(text, size) for size in (1, 2, 7)}
    seeded = {f"seed {seed}": list(split_randomly(text, seed)) for seed in (1, 2)}
    return {"one": [text]} | fixed | seeded


@dataclass
class Streamed:
    events: list
    result: ParseResult

    def text(self, kind):
        return "".join(event.text for event in self.events if event.kind == kind)

    @property
    def content(self):
        return self.text("content")

    @property
    def reasoning(self):
        return self.text("reasoning")

    @property
    def attempts(self):
        return [event.call for event in self.events if event.kind == "call"]


def run_stream(parser, chunks, finish_reason=None, **options):
    stream = parser.stream(**options)
    events = [event for chunk in chunks for event in stream.feed(chunk)]
    events += stream.finish(finish_reason)
    return Streamed(events, stream.result)


def assert_streams_agree(parser, text):
    for prompt in None, "", "<think>\n":
        whole = parser.parse(text, prompt=prompt)
        assert all(call.raw == text[slice(*call.span)] for call in whole.attempts)
        for chunks in chunkings(text).values():
            streamed = run_stream(parser, chunks, prompt=prompt)
            assert streamed.result == whole
            if prompt is not None:
                assert streamed.attempts == whole.attempts
                assert (streamed.content, streamed.reasoning) == (whole.content, whole.reasoning)
