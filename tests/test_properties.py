"""Properties that hold for every format."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from format_tables import ENTRIES
from mutations import has_raw_values
from render import RENDERERS, format_of, render, render_reasoning, tools_for
from strategies import call_lists, damaged, markers, sample, texts
from support import WIDTHS, assert_identical, assert_streams_agree, calls
from tool_call_parser import FORMATS, Format, Parser, detect_format

every_spelling = pytest.mark.parametrize("spelling", RENDERERS)
# Many spellings share each grammar, so a few examples of each add up.
a_few = settings(max_examples=settings().max_examples // 6)

QUOTE_TOKENS = {'<|"|>', "<escape>"}


def strings_for(spelling):
    """Strings with the format's own markers in them, as far as it can write them at all."""
    own = [marker for marker in markers(spelling) if marker not in QUOTE_TOKENS]
    if not has_raw_values(spelling):
        return texts(own)
    # Raw values have no escapes, so markers in a row would be structure. In a sentence they are
    # text.
    return texts(f"a {marker} (b)" for marker in own)


def typed_by_its_text(value):
    """In nested elements with no schema, `[]` and `""` are one text, and so are `1` and `"1"`."""
    if isinstance(value, dict):
        return {key: typed_by_its_text(item) for key, item in value.items()} or None
    if isinstance(value, list):
        return list(map(typed_by_its_text, value)) or None
    return f"x{value}" if isinstance(value, str) else value


def calls_for(spelling):
    made = call_lists(strings_for(spelling))
    if Format.named(format_of(spelling)).to_dict()["calls"][0].get("body", {}).get("item"):
        return made.map(lambda made: [(name, typed_by_its_text(a) or {}) for name, a in made])
    return made


def test_every_format_has_a_renderer():
    assert {format_of(spelling) for spelling in RENDERERS} == set(FORMATS) - {"auto"}


@every_spelling
@a_few
@given(data=st.data())
def test_rendered_calls_come_back(spelling, data):
    made = data.draw(calls_for(spelling))
    thought = f"{data.draw(st.sampled_from(WIDTHS))}Let me see."
    text = render_reasoning(spelling, thought) + render(spelling, made)
    tools = tools_for(made)
    parsers = [Parser(format_of(spelling), tools, repairs=False)]
    for parser in parsers + [Parser("auto", tools)] * ENTRIES[format_of(spelling)]["auto"]:
        result = parser.parse(text)
        assert_identical(calls(result), made)
        assert (result.attempts, result.content, result.reasoning) == (result.calls, "", thought)
        assert all(call.raw == text[slice(*call.span)] for call in result.calls)


@every_spelling
@a_few
@given(data=st.data())
def test_no_prefix_gives_a_call_that_the_whole_does_not(spelling, data):
    made = data.draw(calls_for(spelling))
    parser, text = Parser(format_of(spelling), tools_for(made)), render(spelling, made)
    # Where a stop word takes the closer, only the server knows that a call was cut between values.
    customs = parser.declaration.to_dict()["calls"][0].get("customary", [])
    reason = "length" if has_raw_values(spelling) and "missing_closer" in customs else None
    prefixes = [text[:end] for end in range(len(text))]
    for result in parser.parse_batch(prefixes, prompt="", finish_reason=reason):
        assert_identical(calls(result), made[: len(result.calls)])


@every_spelling
def test_a_cut_call_is_truncated_and_never_malformed(spelling):
    parser, text = Parser(format_of(spelling)), sample(spelling)
    seen = {a.status for end in range(len(text)) for a in parser.parse(text[:end]).attempts}
    assert seen == {"ok", "truncated"}


@every_spelling
@a_few
@given(data=st.data())
def test_every_chunking_gives_the_whole_result(spelling, data):
    made = data.draw(calls_for(spelling))
    assert_streams_agree(Parser(format_of(spelling), tools_for(made)), render(spelling, made))


@every_spelling
@a_few
@given(data=st.data())
def test_every_chunking_of_broken_text_gives_the_whole_result(spelling, data):
    text = data.draw(damaged(spelling))
    assert_streams_agree(Parser(format_of(spelling)), text)
    assert_streams_agree(Parser("auto"), text)


@every_spelling
@a_few
@given(data=st.data())
def test_broken_text_gives_ordered_attempts_that_say_what_is_wrong(spelling, data):
    result = Parser(format_of(spelling)).parse(data.draw(damaged(spelling)))
    edges = [edge for attempt in result.attempts for edge in attempt.span]
    assert edges == sorted(edges)
    for attempt in result.attempts:
        assert (attempt.status == "ok") == (attempt.error is None)
        assert attempt.error is None or f"position {attempt.error_position}" in attempt.error


@every_spelling
def test_a_broken_call_does_not_hide_its_siblings(spelling):
    made = [("first", {"a": "x"}), ("second", {"b": [1], "c": "y"}), ("third", {"d": "z"})]
    text = render(spelling, made)
    if has_raw_values(spelling):
        head, _, tail = text.rpartition("second")
        text = head + "second" + tail.replace("<", "oops<", 1)
    else:
        text = text.replace("[1]", "[1 / 2]")
    result = Parser(format_of(spelling), tools_for(made)).parse(text)
    assert calls(result) == [made[0], made[2]]
    assert len(result.attempts) == 3


# Texts that another format writes too, or whose markers `auto` does not look for.
DETECTED_AS = {
    "llama": "llama3_json",
    "llama/built_in": "pythonic",
    "llama/pythonic": "pythonic",
    "ernie45": "hermes",
    "mimo": "qwen3_xml",
    "openhands": "qwen3_xml",
} | dict.fromkeys(
    ["command_r", "functionary_v32", "granite_20b_fc", "react", "tool_code", "tool_code/gemini"]
)


@every_spelling
def test_detection_names_the_format(spelling):
    assert detect_format(sample(spelling)) == DETECTED_AS.get(spelling, format_of(spelling))
