"""When events come, and what they hold. `test_properties.py` shows that the results agree."""

import json

import pytest

from render import RENDERERS, format_of, render
from support import hermes, run_stream, split, tagged
from tool_call_parser import Parser

LONG = 'say "hi" <b>\n' * 3000


def test_events_come_as_soon_as_they_are_certain():
    stream = Parser().stream()
    script = [
        ("<think>\nHm ", [("reasoning", None, "Hm")]),
        ("so</thi", [("reasoning", None, " so")]),
        ("nk>\n\nOne <b", [("content", None, "One <b")]),
        ('>.<tool_call>\n{"name": "ti', [("content", None, ">.")]),
        ('de", ', [("partial", "tide", "")]),
        ('"arguments": {"port": "Br', [("partial", "tide", '{"port": "Br')]),
        ("est", [("partial", "tide", "est")]),
        ('"}}\n</tool_', [("partial", "tide", '"}')]),
        ("call>", [("call", "tide", "")]),
    ]
    for chunk, expected in script:
        assert [(event.kind, event.name, event.text) for event in stream.feed(chunk)] == expected
    assert stream.finish() == []


@pytest.mark.parametrize("spelling", RENDERERS)
def test_a_long_argument_is_shown_as_it_arrives(spelling):
    text = render(spelling, [("memo", {"text": LONG + "END"}), ("next", {})])
    stream, shown, cut = Parser(format_of(spelling)).stream(), "", text.index("END")
    for chunk in split(text[:cut], 5):
        for event in stream.feed(chunk):
            assert (event.kind, event.name) == ("partial", "memo")
            shown += event.text
    assert text[:cut].endswith(shown)
    assert len(shown) >= len(LONG)
    events = [event for chunk in text[cut:] for event in stream.feed(chunk)]
    assert next(event.call for event in events if event.kind == "call").name == "memo"


@pytest.mark.parametrize("size", [1, 3, 1000])
@pytest.mark.parametrize("keys", [("name", "arguments"), ("arguments", "name")])
def test_partial_events_add_up_to_the_arguments(size, keys):
    call = {"name": "memo", "arguments": {"text": "a } </tool_call> \\", "n": [{}]}}
    text = tagged(json.dumps({key: call[key] for key in keys}))
    streamed = run_stream(Parser(), split(text, size))
    assert streamed.text("partial") == json.dumps(call["arguments"])
    assert streamed.events[-1].name == "memo"


def test_a_draft_gives_no_call_events():
    streamed = run_stream(Parser(), f"<think>{hermes()}</think>Hi")
    assert {event.kind for event in streamed.events} == {"reasoning", "content"}


def test_with_no_prompt_a_late_closer_still_corrects_the_result():
    streamed = run_stream(Parser(), f"So {hermes()}</think>Hi")
    assert (len(streamed.attempts), streamed.result.attempts) == (1, [])
    assert streamed.result.content == "Hi"


def test_a_stream_is_used_once():
    stream = Parser().stream()
    with pytest.raises(ValueError, match="call finish"):
        _ = stream.result
    with pytest.raises(TypeError, match="chunk must be a str"):
        stream.feed(b"x")
    stream.finish()
    with pytest.raises(ValueError, match="finished"):
        stream.feed("x")
    assert (stream.finish(), stream.result) == ([], Parser().parse(""))
