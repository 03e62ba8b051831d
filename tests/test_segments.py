"""`result.segments`: their layouts, and the properties that hold in every format."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from render import RENDERERS, format_of
from strategies import damaged, sample
from support import WIDTHS, hermes, run_stream, split
from tool_call_parser import Format, Parser

CALL = hermes()
every_spelling = pytest.mark.parametrize("spelling", RENDERERS)


def kinds(result):
    return [segment.kind for segment in result.segments]


def layout(result):
    """Each kind, with a bracket on each side that has its marker."""
    return " ".join("(" * s.opened + s.kind + ")" * s.closed for s in result.segments)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("", ""),
        (f"<think>x</think>\n\n{CALL}\n{CALL}<|im_end|>\n", "(reasoning) (attempt) (attempt)"),
        (f"<think>x</think></think>{CALL}", "(reasoning) stray (attempt)"),
        (f"{CALL}<think>x</think>", "(attempt) (reasoning)"),
        ("<think>x</think><think></think>a", "(reasoning) (reasoning) content"),
        (f"x</think>a{CALL}b", "reasoning) content (attempt) content"),
        ("<think>x", "(reasoning"),
        ("<tool_call>{", "(attempt"),
        (f"{CALL}\n<tool_response>\n{CALL}\n</tool_response>", "(attempt) (tool_response)"),
        (f"a<|im_end|>\nb{CALL}", "content overrun"),
    ],
)
def test_layouts(text, expected):
    assert layout(Parser().parse(text)) == expected


def test_a_call_in_reasoning_parts_it():
    text = f"<think>x\n{CALL}\ny</think>"
    assert layout(Parser().parse(text)) == "(reasoning)"
    assert layout(Parser(calls_in_reasoning=True).parse(text)) == "(reasoning (attempt) reasoning)"


@every_spelling
def test_a_well_formed_reply_is_reasoning_and_then_attempts(spelling):
    result = Parser(format_of(spelling)).parse(sample(spelling))
    assert kinds(result) == ["reasoning", "attempt", "attempt"]


def strings_in(value):
    if isinstance(value, dict | list):
        items = value.values() if isinstance(value, dict) else value
        return {text for item in items for text in strings_in(item)}
    return {value.strip()} if isinstance(value, str) else set()


def without(text, markers):
    """`text` without white space and these markers."""
    longest_first = sorted(markers, key=len, reverse=True)
    return re.sub("|".join([*map(re.escape, filter(None, longest_first)), r"\s"]), "", text)


def assert_segments_agree(parser, text):
    result = parser.parse(text)
    segments = result.segments
    edges = [0, *(edge for segment in segments for edge in segment.span), len(text)]
    assert edges == sorted(edges)
    assert all(segment.text == text[slice(*segment.span)] for segment in segments)
    in_turn = [attempt.span for attempt in result.attempts if attempt.status != "out_of_turn"]
    assert [segment.span for segment in segments if segment.kind == "attempt"] == in_turn
    assert "overrun" not in kinds(result)[:-1]

    def text_of(kind):
        return "".join(segment.text for segment in segments if segment.kind == kind)

    assert without(text_of("content"), []) == without(result.content, [])
    reasoning = iter(text_of("reasoning"))
    assert all(character in reasoning for character in without(result.reasoning, []))
    for size in 1, 7:
        assert run_stream(parser, split(text, size)).result.segments == segments

    # A message's header is markup too, but has words that no declaration lists.
    declaration = Format.named(parser.format).to_dict()
    if "message" not in declaration:
        markers = strings_in(declaration)
        for suffix in declaration.get("suffixes", []):
            markers |= {marker.replace(">", f"{suffix}>") for marker in markers}
        assert without(text_of("reasoning"), markers) == without(result.reasoning, markers)
        gaps = (text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True))
        assert set(without("\n".join(gaps), markers)) <= set(",;")


@every_spelling
@settings(max_examples=settings().max_examples // 4)
@given(data=st.data())
def test_segments_tile_the_text_and_agree_with_the_other_fields(spelling, data):
    parser = Parser(format_of(spelling), calls_in_reasoning=data.draw(st.booleans()))
    assert_segments_agree(parser, data.draw(st.sampled_from(WIDTHS)) + data.draw(damaged(spelling)))


@pytest.mark.parametrize("text", ["[TOOL_CALLS][{},[THINK]x", "</s>[TOOL_CALLS][{},"])
def test_an_attempt_with_no_text_keeps_its_place(text):
    assert_segments_agree(Parser("mistral"), text)
