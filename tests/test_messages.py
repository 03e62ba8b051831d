"""Messages in, and messages out: `parse_message`, `parse_turns` on lists, and `to_message`."""

import json
import pickle
import re
from dataclasses import dataclass
from functools import reduce
from types import MappingProxyType, SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from support import WIDTHS, calls, hermes, statuses, tagged, tool
from tool_call_parser import Format, Parser

parser = Parser("hermes")
BREST = {"port": "Brest"}
TIDE = {"name": "tide", "arguments": BREST}
TEXT = json.dumps(BREST)
THOUGHT = {"type": "reasoning", "id": "r", "summary": [{"type": "summary_text", "text": "Hm."}]}
SAID = {"type": "output_text", "text": "On it.", "annotations": []}
ITEMS = [
    THOUGHT,
    {"type": "message", "id": "m", "status": "completed", "role": "assistant", "content": [SAID]},
    {"type": "function_call", "call_id": "c", "name": "tide", "arguments": TEXT},
]


def assistant(content=None, **fields):
    return {"role": "assistant", "content": content, **fields}


def served(arguments=TEXT, name="tide", **fields):
    call = {"id": "c", "type": "function", "function": {"name": name, "arguments": arguments}}
    return assistant(**fields, tool_calls=[call])


def nested(depth):
    return reduce(lambda inner, _: [inner], range(depth), 0)


CHAT = served(content="On it.", reasoning_content="Hm.")
SHAPES = {
    "chat": CHAT,
    "completion": {"choices": [{"index": 0, "message": CHAT, "finish_reason": "tool_calls"}]},
    "legacy": assistant("On it.", reasoning="Hm.", function_call=TIDE | {"arguments": TEXT}),
    "text": assistant(f"<think>Hm.</think>On it.\n{hermes(**BREST)}"),
    "items": ITEMS,
    "response": {"status": "completed", "output": ITEMS},
    "anthropic": assistant(
        [
            {"type": "thinking", "thinking": "Hm.", "signature": "s"},
            {"type": "text", "text": "On it."},
            {"type": "tool_use", "id": "c", "name": "tide", "input": BREST},
        ]
    ),
    "trl": [served(BREST, content="On it.", reasoning_content="Hm.")],
    "sharegpt": [
        {"from": "gpt", "value": "<think>Hm.</think>On it."},
        {"from": "function_call", "value": json.dumps([TIDE])},
    ],
    "typed parts": assistant(
        [
            {"type": "reasoning", "value": "Hm."},
            {"type": "text", "value": "On it."},
            {"type": "tool_call", "value": json.dumps(TIDE)},
        ]
    ),
    "encoded calls": assistant("On it.", thinking="Hm.", tool_calls=json.dumps(CHAT["tool_calls"])),
}


def assert_is_the_turn(result):
    assert (calls(result), statuses(result)) == ([("tide", BREST)], ["ok"])
    assert (result.content, result.reasoning, result.calls[0].repairs) == ("On it.", "Hm.", ())


@pytest.mark.parametrize("shape", SHAPES)
def test_every_shape_gives_the_same_turn(shape):
    result = parser.parse_message(SHAPES[shape])
    assert_is_the_turn(result)
    assert pickle.loads(pickle.dumps(result)) == result


TEXTS = st.sampled_from([None, "", "Hm.", "é→", hermes("wind"), "<think>", "a</think>b", TEXT, "{"])
FUNCTIONS = st.fixed_dictionaries(
    {"name": st.sampled_from(["", "潮"]), "arguments": TEXTS | st.sampled_from([{}, BREST, [1]])}
)
CALLS = st.fixed_dictionaries({"function": FUNCTIONS}, optional={"id": TEXTS, "index": st.just(0)})
FIELDS = dict.fromkeys(["content", "reasoning", "reasoning_content", "refusal"], TEXTS)


@given(st.fixed_dictionaries({}, optional=FIELDS | {"tool_calls": st.lists(CALLS)}), st.booleans())
def test_a_plain_dict_is_read_as_any_other_mapping(fields, calls_in_reasoning):
    # Plain dicts have a shortcut of their own.
    parser = Parser(calls_in_reasoning=calls_in_reasoning)
    result = parser.parse_message(assistant(**fields))
    assert result == parser.parse_message(MappingProxyType(assistant(**fields)))
    talk = [{"role": "user", "content": "Hi"}, assistant(**fields), assistant(**fields)]
    for messages in talk, map(MappingProxyType, talk):
        assert parser.parse_turns(messages) == [result, result]
    assert pickle.loads(pickle.dumps(result)) == result
    kinds = [segment.kind for segment in result.segments]
    assert kinds.count("attempt") == len(result.attempts)
    for segment in result.segments:
        assert segment.text in (fields.get("content") or "") + (fields.get("refusal") or "")


def test_what_was_set_apart_has_segments_with_no_text():
    assert [(s.kind, s.span, s.text) for s in parser.parse_message(CHAT).segments] == [
        ("reasoning", (0, 0), ""),
        ("content", (0, 6), "On it."),
        ("attempt", (6, 6), ""),
    ]


def test_objects_are_read_as_their_dicts():
    @dataclass(slots=True)
    class Function:
        name: str
        arguments: str

    call = SimpleNamespace(id="c", function=Function("tide", TEXT))
    assert_is_the_turn(parser.parse_message(MappingProxyType(CHAT | {"tool_calls": (call,)})))


def test_the_objects_of_openais_sdk():
    types = pytest.importorskip("openai.types")
    labels = {"id": "1", "created": 0, "model": "m", "object": "chat.completion"}
    completion = types.chat.ChatCompletion(**labels, **SHAPES["completion"])
    response = pytest.importorskip("openai.types.responses").Response.construct(output=ITEMS)
    choice = completion.choices[0]
    for message in completion, choice, choice.message, response, response.output:
        assert_is_the_turn(parser.parse_message(message))


def test_rows_whose_absent_keys_are_filled():
    pa = pytest.importorskip("pyarrow")
    table = pa.table({"messages": [[{"role": "user", "content": "Hi"}, CHAT, assistant("Bye")]]})
    for messages in table.to_pylist()[0]["messages"], table.to_pandas()["messages"][0]:
        first, second = parser.parse_turns(messages)
        assert_is_the_turn(first)
        assert (second.attempts, second.content) == ([], "Bye")


@pytest.mark.parametrize("wide", WIDTHS)
def test_text_is_parsed_as_usual(wide):
    text = f"{wide}<think>x</think>\n{hermes(port=wide)}{tagged('{oops}')}</think>"
    result = parser.parse_message(assistant(text))
    assert result == parser.parse(text)
    assert result.segments == parser.parse(text).segments
    halves = [{"type": "text", "text": half} for half in (text[:30], text[30:])]
    assert parser.parse_message(assistant(halves)) == result


def test_a_served_call_follows_those_in_the_text_with_an_empty_span():
    text = hermes("wind")
    first, second = parser.parse_message(served(content=text)).attempts
    assert (first.name, first.span) == ("wind", (0, len(text)))
    assert (second.name, second.id, second.raw) == ("tide", "c", "")
    assert second.span[0] == second.span[1]


@pytest.mark.parametrize(
    ("message", "status"),
    [
        (served(""), "ok"),
        (served(None), "ok"),
        (served('{"port": Brest}'), "malformed"),
        (served('{"port": "Brest", "port": "Cork"}'), "malformed"),
        (served('{"port": "Brest"} {"port": "Cork"}'), "malformed"),
        (served('{"port": "Bre'), "truncated"),
        (served("[1]"), "bad_arguments"),
        (served([1]), "bad_arguments"),
        (served(name=""), "missing_name"),
        (served(name="wind"), "unknown_tool"),
        (served('{"a": ' + "[" * 200 + "]" * 200 + "}"), "too_deep"),
        (served({"a": nested(125)}), "ok"),
        (served({"a": nested(126)}), "too_deep"),
        (served({"a": nested(900)}), "too_deep"),
        (served({1: "a", "1": "b"}), "malformed"),
        ({"from": "function_call", "value": '{"name": "tide", "port": "Brest"}'}, "bad_arguments"),
        ({"from": "function_call", "value": f"<think>Hm.</think>{hermes()}"}, "ok"),
        ({"from": "function_call", "value": "I would rather not."}, "malformed"),
        ({"from": "function_call", "value": '{"arguments": {}}'}, "missing_name"),
    ],
)
def test_served_calls_are_checked_as_any_other(message, status):
    [attempt] = parser.parse_message(message, ["tide"]).attempts
    assert (attempt.status, attempt.error is None) == (status, status == "ok")


def test_served_calls_get_the_parsers_repairs_and_validation():
    message = served("{'port': 1}")
    assert parser.parse_message(message).calls[0].repairs == ("python_literal",)
    assert statuses(Parser(repairs=False).parse_message(message)) == ["malformed"]
    pytest.importorskip("jsonschema_rs")
    strict = Parser(tools=[tool("tide", port={"type": "string"})], validate=True)
    assert statuses(strict.parse_message(message)) == ["schema_error"]
    assert statuses(strict.parse_message(served())) == ["ok"]


def test_free_text_for_a_custom_tool_is_its_input():
    call = {"id": "c", "type": "custom", "custom": {"name": "sh", "input": "ls {"}}
    assert calls(parser.parse_message(assistant(tool_calls=[call]))) == [("sh", {"input": "ls {"})]


@pytest.mark.parametrize(
    "reason",
    ["stop", "end_turn", "length", "abort", "repetition", "error", "model_context_window_exceeded"],
)
@pytest.mark.parametrize("message", [served('{"port": "Bre'), assistant("<tool_call>{")])
def test_why_a_message_ended(message, reason):
    status = "malformed" if reason in ("stop", "end_turn") else "truncated"
    told = parser.parse_message(message, finish_reason=reason)
    assert (statuses(told), told.truncated) == ([status], status == "truncated")
    assert parser.parse_message({"message": message, "finish_reason": reason}) == told
    whole = {"message": assistant("Half a sent"), "finish_reason": reason}
    assert parser.parse_message(whole).truncated == told.truncated


@pytest.mark.parametrize(
    ("kind", "key"),
    [("function_call", "namespace"), ("mcp_call", "server_label"), ("mcp_tool_use", "server_name")],
)
def test_a_call_keeps_its_namespace_or_server(kind, key):
    part = {"type": kind, "name": "tide", "arguments": "{}", key: "sea"}
    [call] = parser.parse_message(assistant([part])).calls
    assert (call.name, call.server) == ("tide", "sea")


@pytest.mark.parametrize("before", [[], [{"type": "text", "text": "On it."}]])
def test_blocks_need_no_message_around_them(before):
    blocks = [*before, {"type": "tool_use", "name": "tide", "input": {}}]
    assert parser.parse_message(blocks) == parser.parse_message(assistant(blocks))


def test_what_pandas_fills_in_is_absent():
    gaps = dict.fromkeys(["content", "refusal", "reasoning", "function_call"], float("nan"))
    message = served('{"port": "Brest"}')
    assert parser.parse_message(message | gaps) == parser.parse_message(message)


@pytest.mark.parametrize("role", ["function-call", "tool-call", "tool_calls", "function_calls"])
def test_other_spellings_of_a_turn_of_calls(role):
    call = """{"name": "tide", "arguments": '{"port": "Brest"}'}"""
    texts = {"human": "When?", role: call, "function-response": "06:12", "chatbot": "At six."}
    turns = parser.parse_turns([{"from": who, "value": text} for who, text in texts.items()])
    assert [calls(turn) for turn in turns] == [[("tide", {"port": "Brest"})], []]


def test_a_call_that_is_both_a_block_and_listed_counts_once():
    blocks = [{"type": "tool_use", "id": id, "name": "tide", "input": {}} for id in "ab"]
    listed = [{"id": id, "name": name, "args": {}} for id, name in [("b", "tide"), ("a", "wind")]]
    result = Parser().parse_message({"role": "assistant", "content": blocks, "tool_calls": listed})
    assert [(it.id, it.name) for it in result.calls] == [
        ("a", "tide"),
        ("b", "tide"),
        ("a", "wind"),
    ]


def test_calls_that_are_repeated_one_level_down_are_read_once():
    again, block = {"tool_calls": [TIDE]}, {"type": "tool_use", "name": "tide", "input": BREST}
    for message in (
        assistant(**again, additional_kwargs=again),
        assistant([block], additional_kwargs=again),
        {"message": assistant(**again), **again},
    ):
        assert statuses(parser.parse_message(message)) == ["ok"]


@pytest.mark.parametrize("format", ["hermes", "qwen3_xml", "auto"])
@pytest.mark.parametrize("opener", ["<think>\n", ""])
def test_a_turn_of_calls_may_start_with_reasoning(format, opener):
    turn = {"from": "function_call", "value": f"{opener}Hm.\n</think>\n\n{json.dumps(TIDE)}"}
    result = Parser(format).parse_message(turn)
    assert (calls(result), result.reasoning) == ([tuple(TIDE.values())], "Hm.")


def test_a_declared_parameter_beside_the_arguments_is_not_dropped():
    tools, call = [tool("f", a={}, output={})], {"name": "f", "arguments": {"a": 1}, "output": "x"}
    for message in (
        assistant(tool_calls=[call]),
        assistant(tool_calls=[call | {"type": "function"}]),
        assistant(tool_calls=[{"type": "function", "function": call}]),
        {"from": "function_call", "value": json.dumps(call)},
    ):
        assert statuses(parser.parse_message(message, tools)) == ["bad_arguments"]
        assert statuses(parser.parse_message(message, [tool("f", a={})])) == ["ok"]
    assert statuses(parser.parse_message(call | {"type": "mcp_call"}, tools)) == ["ok"]


@pytest.mark.parametrize("arguments", [TIDE["arguments"], json.dumps(TIDE["arguments"])])
@pytest.mark.parametrize(("text", "reasoning"), [("Sure.", ""), ("Hm.</think>Sure.", "Hm.")])
def test_reasoning_has_ended_before_a_call_that_a_server_parsed(arguments, text, reasoning):
    call = {"name": "tide", "arguments": arguments}
    for message in (
        assistant(text, tool_calls=[call]),
        assistant(text, tool_calls=[{"function": call}]),
    ):
        result = parser.parse_message(message, prompt="<think>\n")
        assert (result.content, result.reasoning, result.truncated) == ("Sure.", reasoning, False)


def test_reasoning_that_was_set_apart_is_not_searched_for_calls():
    message = assistant("No.", reasoning_content=f"Perhaps {hermes()}")
    assert parser.parse_message(message).attempts == []
    interleaved = Parser(calls_in_reasoning=True).parse_message(message)
    assert (calls(interleaved), interleaved.content) == ([("tide", {})], "No.")


@pytest.mark.parametrize(
    ("message", "words"),
    [
        ({"role": "user", "content": "Hi"}, "not a message of the assistant's"),
        ({"response": "Hi"}, 'an object with "response", not a message'),
        ({"role": "model", "parts": [{"functionCall": TIDE}]}, '"parts", which is not understood'),
        (assistant([{"type": "call", **TIDE}]), 'content.0 has the unknown type "call"'),
        ([CHAT, CHAT], "2 turns"),
        (assistant("", additional_kwargs={"tool_calls": [TIDE]}), '"additional_kwargs", which'),
        ({"text": "Hi", "finish_reason": "stop", "tool_calls": [TIDE]}, 'in no "message"'),
    ],
)
def test_a_shape_that_is_not_understood_raises(message, words):
    with pytest.raises(ValueError, match=words):
        parser.parse_message(message)


@pytest.mark.parametrize("value", ["Hi", None, 7, b"{}"])
def test_what_is_no_message_raises(value):
    with pytest.raises(TypeError, match="message"):
        parser.parse_message(value)


def test_a_message_that_contains_itself_raises():
    message = assistant([])
    message["content"].append(message)
    with pytest.raises(ValueError, match="contains itself"):
        parser.parse_message(message)


def test_a_conversation_gives_the_assistants_turns_alone():
    picture = {"type": "image", "image": object()}
    turns = parser.parse_turns(
        [
            {"role": "system", "content": f"Write {hermes('example')}"},
            {"role": "user", "content": [picture]},
            *ITEMS,
            {"type": "function_call_output", "call_id": "c", "output": hermes("quoted")},
            assistant(hermes("wind")),
            {"role": "tool", "content": hermes("quoted")},
            assistant("<tool_call>{"),
        ],
        finish_reason="length",
    )
    assert [calls(turn) for turn in turns] == [[("tide", BREST)], [("wind", {})], []]
    assert [turn.truncated for turn in turns] == [False, False, True]
    assert parser.parse_turns([]) == []
    with pytest.raises(ValueError, match="1 is text, not a message"):
        parser.parse_turns([CHAT, "Hi"])


def test_to_message():
    text = f"<think>Hm.</think>On it.{hermes(**BREST) * 2}{tagged('{oops}')}"
    message = parser.parse(text).to_message()
    assert message == parser.parse(text).to_message()
    assert calls(parser.parse_message(message)) == [("tide", BREST)] * 2
    ids = {call.pop("id") for call in message["tool_calls"]}
    assert len(ids) == 2
    assert all(re.fullmatch("[A-Za-z0-9]{9}", id) for id in ids)
    written = [{"type": "function", "function": TIDE}] * 2
    assert message == assistant("On it.", reasoning_content="Hm.", tool_calls=written)
    assert parser.parse("").to_message() == assistant("")
    assert parser.parse_message(served()).to_message() == served(BREST, content="")


def test_made_up_ids_differ_from_turn_to_turn():
    turns = [parser.parse(hermes(port=port)) for port in ("Brest", "Cork")]
    turns += [
        parser.parse_message(assistant(tool_calls=[TIDE | {"arguments": {"n": n}}])) for n in (1, 2)
    ]
    assert len({turn.to_message()["tool_calls"][0]["id"] for turn in turns}) == 4


def test_nothing_mutable_is_shared():
    given = served({"ports": ["Brest"]})
    result = parser.parse_message(given)
    given["tool_calls"][0]["function"]["arguments"]["ports"].clear()
    result.to_message()["tool_calls"][0]["function"]["arguments"]["ports"].clear()
    result.to_dict()["calls"][0]["arguments"]["ports"].clear()
    result.calls[0].to_dict()["arguments"]["ports"].clear()
    assert calls(result) == [("tide", {"ports": ["Brest"]})]


def test_a_turn_holds_a_call_that_was_cut_off_in_white_space():
    [turn] = Parser().parse_turns("<tool_call>\n")
    assert turn.span == turn.attempts[0].span == (0, 12)


def test_a_header_that_holds_an_opener_ends_an_empty_turn_once():
    format = Format.json("user", "</call>", turns={"other": ["\nuser"], "assistant": ["<me>"]})
    turns = Parser(format).parse_turns("<me>\nuser Hi<me>Yes")
    assert [turn.content for turn in turns] == ["", "Yes"]
