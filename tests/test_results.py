"""Parsers and results as values: exported, pickled, compared and printed."""

import base64
import copy
import json
import pickle

import pytest
from hypothesis import given
from hypothesis import strategies as st
from openai.types.chat import ChatCompletionMessage

from support import hermes, tagged, tool
from tool_call_parser import Parser, ParseResult, Status, ToolCall

TEXT = "<think>Hm.</think>Done → " + hermes(port="Brest") + tagged("{'name': 'x', 'arguments': 1}")
FLOATS = st.floats(allow_nan=False, allow_infinity=False)
SCALARS = st.none() | st.booleans() | st.integers() | st.text() | FLOATS


def test_to_openai_is_a_message_of_the_openai_package():
    message = ChatCompletionMessage.model_validate(Parser().parse(TEXT + hermes("b")).to_openai())
    assert (message.role, message.content, message.model_extra) == ("assistant", "Done →", {})
    assert [(c.id, c.function.name, c.function.arguments) for c in message.tool_calls] == [
        ("call_0", "tide", '{"port": "Brest"}'),
        ("call_1", "b", "{}"),
    ]
    assert Parser().parse("Hi").to_openai() == {"role": "assistant", "content": "Hi"}


def test_to_openai_keeps_the_models_id():
    result = Parser("mistral").parse("[TOOL_CALLS]f[CALL_ID]abc123XYZ[ARGS]{}")
    assert result.to_openai()["tool_calls"][0]["id"] == "abc123XYZ"


def test_a_made_up_id_differs_from_the_models():
    message = Parser().parse(hermes() + tagged('{"name": "f", "id": "call_0"}')).to_openai()
    assert [call["id"] for call in message["tool_calls"]] == ["call_1", "call_0"]


def test_openai_arguments_are_strict_json():
    text = tagged(r'{"name": "f", "arguments": {"a": [NaN, -1e999], "b": "é\ud800", "c": {1: 2}}}')
    arguments = Parser().parse(text).to_openai()["tool_calls"][0]["function"]["arguments"]
    assert arguments == r'{"a": ["NaN", "-Infinity"], "b": "é\ud800", "c": {"1": 2}}'


@given(st.recursive(SCALARS, lambda v: st.lists(v) | st.dictionaries(st.text(), v), max_leaves=8))
def test_openai_arguments_are_spelled_as_by_the_json_module(value):
    [call] = ParseResult([ToolCall("f", {"a": value})], "", "").to_openai()["tool_calls"]
    assert call["function"]["arguments"] == json.dumps({"a": value}, ensure_ascii=False)


def test_to_dict_has_the_server_if_there_is_one():
    assert ToolCall("f", {}, server="sea").to_dict()["server"] == "sea"


def test_an_export_copies_whatever_a_user_has_put_in_the_arguments():
    arguments = {"ports": {"Brest"}}
    arguments["self"] = [arguments, arguments]
    copied = ToolCall("f", arguments).to_dict()["arguments"]
    copied["ports"].clear()
    assert (arguments["ports"], copied["self"][1] is copied) == ({"Brest"}, True)


def test_to_dict_is_plain_values():
    exported = Parser().parse(TEXT).to_dict()
    assert ascii(json.loads(json.dumps(exported))) == ascii(exported)
    assert (exported["content"], exported["reasoning"]) == ("Done →", "Hm.")
    assert (exported["truncated"], Parser().parse("<think>").to_dict()["truncated"]) == (
        False,
        True,
    )
    assert exported["calls"] == exported["attempts"][:1]
    assert exported["attempts"][1] == {
        "name": "x",
        "arguments": {},
        "id": None,
        "status": "bad_arguments",
        "error": "The arguments of the call at position 98 are not an object.",
        "repairs": ["python_literal"],
        "span": [98, len(TEXT)],
        "raw": TEXT[98:],
    }


PARSER = Parser(tools=[tool("tide")], tags=["tool_call"], repairs=["python_literal"], validate=True)
OBJECTS = [PARSER, PARSER.parse(TEXT), *PARSER.parse(TEXT).attempts, *PARSER.stream().feed(TEXT)]


@pytest.mark.parametrize("protocol", range(pickle.HIGHEST_PROTOCOL + 1))
def test_everything_pickles_copies_and_compares(protocol):
    for index, value in enumerate(OBJECTS):
        assert pickle.loads(pickle.dumps(value, protocol)) == copy.deepcopy(value) == value
        assert [other for other in OBJECTS if other == value] == [OBJECTS[index]]
    assert pickle.loads(pickle.dumps(Status.OK, protocol)) is Status.OK


def test_parsers_differ_by_each_option():
    options = [{}, {"format": "glm"}, {"tools": ["a"]}, {"tags": ["a"]}, {"repairs": False}]
    assert len({Parser(**each) for each in options * 2}) == len(options)
    assert Parser("qwen25") == Parser.for_model("Qwen/Qwen3-8B")


PICKLE_0_1 = (
    b"\x80\x04\x95\x0f\x01\x00\x00\x00\x00\x00\x00\x8c\x10tool_call_parser\x94"
    b"\x8c\x06Parser\x94\x93\x94\x8c\x03glm\x94]\x94\x8c\x01f\x94a\x86\x94}\x94(\x8c"
    b"\x04tags\x94N\x8c\x07repairs\x94\x88\x8c\x08validate\x94\x89"
    b"u\x92\x94\x8c\x10tool_call_parser\x94\x8c\x0bParseR"
    b"esult\x94\x93\x94]\x94\x8c\x10tool_call_parser\x94\x8c"
    b"\x08ToolCall\x94\x93\x94(\x8c\x00\x94}\x94\x8c\ttruncated\x94"
    b"\x8c:The text ends at position 22"
    b", before the call is complete."
    b"\x94K\x16)K\n\x8c\x0c<tool_call>f\x94Nt\x94R\x94a\x8c\x01b"
    b"\x94\x8c\x01a\x94\x87\x94R\x94\x86\x94."
)


def test_a_pickle_of_release_0_1_opens():
    parser, result = pickle.loads(PICKLE_0_1)
    assert (parser, result) == (Parser("glm", ["f"]), parser.parse("a</think>b<tool_call>f"))


# Written by release 0.2.0, at commit 90b3b39.
PICKLE_0_2 = """
gASVCgMAAAAAAAAojBB0b29sX2NhbGxfcGFyc2VylIwGUGFyc2VylJOUjAZoZXJtZXOUXZR9lCiMBG5hbWWUjAR0aWRllIwK
cGFyYW1ldGVyc5R9lIwKcHJvcGVydGllc5R9lIwEcG9ydJR9lIwEdHlwZZSMBnN0cmluZ5Rzc3N1YYaUfZQojAR0YWdzlIwE
Y2FsbJSFlIwHcmVwYWlyc5SMDnB5dGhvbl9saXRlcmFslIWUjAh2YWxpZGF0ZZSIdZKUaAKMBGF1dG+UToaUfZQojAR0YWdz
lE6MB3JlcGFpcnOUiIwIdmFsaWRhdGWUiXWSlIwQdG9vbF9jYWxsX3BhcnNlcpSMC1BhcnNlUmVzdWx0lJOUXZQojBB0b29s
X2NhbGxfcGFyc2VylIwIVG9vbENhbGyUk5QojAR0aWRllH2UjARwb3J0lIwEQ29ya5RzjAJva5ROTowOcHl0aG9uX2xpdGVy
YWyUhZRLFIxIPGNhbGw+eyduYW1lJzogJ3RpZGUnLCAnaWQnOiAnYTEnLCAnYXJndW1lbnRzJzogeydwb3J0JzogJ0Nvcmsn
fX08L2NhbGw+lIwCYTGUdJRSlGgnKIwAlH2UjAl0cnVuY2F0ZWSUjDpUaGUgdGV4dCBlbmRzIGF0IHBvc2l0aW9uIDk5LCBi
ZWZvcmUgdGhlIGNhbGwgaXMgY29tcGxldGUulEtjKUtcjAc8Y2FsbD57lE50lFKUZYwCw6mUjANIbS6Uh5RSlIwQdG9vbF9j
YWxsX3BhcnNlcpSMBUV2ZW50lJOUKIwEY2FsbJRoM4wEdGlkZZRoJyhoKH2UaCqMBENvcmuUc4wCb2uUTk6MDnB5dGhvbl9s
aXRlcmFslIWUSxSMSDxjYWxsPnsnbmFtZSc6ICd0aWRlJywgJ2lkJzogJ2ExJywgJ2FyZ3VtZW50cyc6IHsncG9ydCc6ICdD
b3JrJ319PC9jYWxsPpSMAmExlHSUUpR0lFKUjBB0b29sX2NhbGxfcGFyc2VylIwGU3RhdHVzlJOUjAJva5SFlFKUdJQu
"""


def test_a_pickle_of_release_0_2_opens():
    parser, auto, result, event, status = pickle.loads(base64.b64decode(PICKLE_0_2))
    tools = [{"name": "tide", "parameters": {"properties": {"port": {"type": "string"}}}}]
    assert parser == Parser(tools=tools, tags=["call"], repairs=["python_literal"], validate=True)
    text = "<think>Hm.</think>é " + "".join(attempt.raw for attempt in result.attempts)
    assert (auto, result, status) == (Parser("auto"), parser.parse(text), Status.OK)
    assert (event.call, event.call.id, event.call.arguments) == (
        result.calls[0],
        "a1",
        {"port": "Cork"},
    )
    assert (result.truncated, [part.kind for part in result.segments]) == (True, ["attempt"] * 2)
    assert pickle.loads(pickle.dumps(result)) == result


def test_repr_shows_what_matters():
    assert repr(Parser("qwen25")) == "Parser('hermes')"
    assert repr(Parser(tools=["a"], repairs=False)) == "Parser('hermes', tools=<1>, repairs=False)"
    assert repr(Parser().parse("Hi" + hermes(a=1))) == (
        "ParseResult(attempts=[ToolCall(name='tide', arguments={'a': 1}, status='ok')], "
        "content='Hi')"
    )
    assert len(repr(Parser().parse(hermes(text="x" * 100_000)))) < 1000
