"""The two original functions: where they agree with the reference, and where they must not."""

import inspect
import itertools
import json
import logging
import pickle
import sys
from collections import OrderedDict
from types import MappingProxyType

import pytest
from hypothesis import given
from hypothesis import strategies as st

from strategies import texts
from support import WIDTHS, assert_identical, hermes, tagged
from tool_call_parser import extract_tool_call, parse_tool_call, reference

FAILURE = ("-ERROR-", {}, True)
CALL = hermes(port="Brest")
PARSED = ("tide", {"port": "Brest"}, False)


def with_arguments(arguments):
    return tagged(f'{{"name": "tide", "arguments": {arguments}}}')


def differs(response, ours, **options):
    """Our answer is `ours`, and the reference's is not."""
    assert_identical(parse_tool_call(response, **options), ours)
    assert reference.parse_tool_call(response, **options) != ours


class TestTableOfDifferences:
    @pytest.mark.parametrize("value", ["U'", "a', 'b", "it's the baker's"])
    def test_apostrophe_in_valid_json(self, value):
        differs(hermes(moves=[value]), ("tide", {"moves": [value]}, False))

    @pytest.mark.parametrize(
        ("literal", "value"),
        [
            (r"'it\'s'", "it's"),
            ('"o\'clock"', "o'clock"),
            ("[True, None, null, false]", [True, None, None, False]),
            ("(1, ('a',), ())", [1, ["a"], []]),
        ],
    )
    def test_python_literal(self, literal, value):
        differs(with_arguments(f"{{'x': {literal}}}"), ("tide", {"x": value}, False))

    def test_quotes_that_do_not_pair(self):
        differs(with_arguments("""{"x": "a'}"""), FAILURE)

    def test_closing_tag_inside_a_string(self):
        response = hermes(text="a </tool_call> b")
        differs(response, ("tide", {"text": "a </tool_call> b"}, False))
        assert json.loads(extract_tool_call(response))["arguments"]["text"] == "a </tool_call> b"

    @pytest.mark.parametrize("opener", ["<think>", ""])
    @pytest.mark.parametrize("thought", [hermes(port="Cork"), "use <tool_call> tags"])
    def test_call_drafted_or_tag_mentioned_in_reasoning(self, opener, thought):
        differs(f"{opener}{thought}</think>{CALL}", PARSED)

    def test_arguments_under_parameters(self):
        differs(CALL.replace("arguments", "parameters"), PARSED)

    def test_arguments_as_a_string_or_null(self):
        differs(with_arguments(json.dumps('{"port": "Brest"}')), PARSED)
        differs(with_arguments("null"), ("tide", {}, False))

    @pytest.mark.parametrize("rest", ['"arguments": [1]', '"arguments": "x"', '"port": "Brest"'])
    def test_other_arguments_or_other_keys(self, rest):
        differs(tagged(f'{{"name": "tide", {rest}}}'), FAILURE)

    @pytest.mark.parametrize("name", ["", '"name": "",', '"name": 7,', '"name": null,'])
    def test_name_missing_empty_or_no_string(self, name):
        differs(tagged(f'{{{name} "arguments": {{"a": 1}}}}'), ("-ERROR-", {"a": 1}, True))

    def test_tag_with_regex_characters_or_as_a_bare_string(self):
        differs(CALL.replace("tool_call", "a+b"), PARSED, preferred_tags=["a+b"])
        differs(CALL, FAILURE, preferred_tags=["tool.call"])
        differs(CALL, PARSED, preferred_tags="tool_call")

    def test_nesting_past_the_limit(self):
        def nested(levels):
            return with_arguments(f'{{"x": {"[" * (levels - 2)}{"]" * (levels - 2)}}}')

        assert parse_tool_call(nested(127)) == reference.parse_tool_call(nested(127))
        differs(nested(128), FAILURE)

    def test_logging(self, caplog):
        parse_tool_call("secret text")
        assert not caplog.records
        with caplog.at_level(logging.DEBUG, "tool_call_parser"):
            parse_tool_call(CALL)
            assert not caplog.records
            parse_tool_call(with_arguments('{"secret text" 1}'))
        [record] = caplog.records
        assert (record.name, record.levelno) == ("tool_call_parser", logging.DEBUG)
        assert record.getMessage() == "Expected ':' after the key at position 57."

    def test_logging_follows_the_root_logger_as_it_changes(self, caplog):
        for level, count in (logging.DEBUG, 1), (logging.INFO, 0), (logging.NOTSET, 1):
            caplog.clear()
            with caplog.at_level(level):
                parse_tool_call("no call")
            assert len(caplog.records) == count


@pytest.mark.parametrize(
    "response",
    [
        with_arguments('{"a": 1,}'),
        with_arguments("{'a': [1,]}"),
        with_arguments(r'{"a": "\d"}'),
        with_arguments(r'{"a": "C:\apps\1"}'),
        with_arguments(r'{"a": "C:\x64\release"}'),
        with_arguments('{"a": ["b" "c"]}'),
        with_arguments('{"a": 1/6}'),
        with_arguments('{"a": 007}'),
        with_arguments('{"a": %s}' % ("9" * 4301)),
        tagged('```json\n{"name": "tide"}\n```'),
        tagged('{"name": "tide"}{"name": "tide"}'),
        tagged('[{"name": "tide"}]'),
        tagged('{"name": "tide"} and more'),
        tagged('"tide"'),
        tagged(""),
        '<tool_call>{"name": "tide"}',
        '<tool_call>{"name": "tide"}\n' + CALL,
        "<tool_call>" + CALL,
        tagged("{broken}") + CALL,
        "",
    ],
)
def test_nothing_beyond_the_table_is_forgiven(response):
    assert parse_tool_call(response) == reference.parse_tool_call(response) == FAILURE
    assert extract_tool_call(response) == reference.extract_tool_call(response)


BODIES = [
    '{"name": "tide", "arguments": {"port": "Brest"}}',
    '{"arguments": {}, "name": "memo", "extra": [1]}',
    '{"name": "x", "name": "tide", "id": 1, "type": "function"}',
    '{"name": "tide", "arguments": {"a": 1}, "parameters": {"b": 2}}',
    '{"name": "tide", "arguments": {"a": 1}',
    "{",
    "[1]",
    "42",
]
TAGS = ["<tool_call>", "</tool_call>", "<act>", "</act>", "<|im_end|>"]
SPACES = ["\n", " ", "\x1c", "\xa0", "\u3000", "text", *WIDTHS]
TOOLS = [
    {"name": "tide"},
    {"name": "other", "function": {"name": "tide"}},
    {"function": {"name": "memo"}},
    {"function": MappingProxyType({"name": "tide"})},
    OrderedDict(name="tide"),
    {"function": None},
    {"function": "has a name in it"},
    {"name": ["unhashable"]},
    {"name": 7},
    {},
    "tide",
    None,
]
wrapped = st.builds(
    "<{0}>{1}{2}{1}</{0}>".format,
    st.sampled_from(["tool_call", "act"]),
    st.sampled_from(SPACES),
    st.sampled_from(BODIES),
)


@given(
    st.lists(wrapped | st.sampled_from(BODIES + TAGS + SPACES), max_size=6).map("".join),
    st.none() | st.lists(st.sampled_from(TOOLS), max_size=3),
    st.none() | st.lists(st.sampled_from(["tool_call", "act", "absent"]), max_size=3),
)
def test_outside_the_table_results_equal_the_reference(response, tools, tags):
    expected = reference.parse_tool_call(response, tools, tags)
    assert_identical(parse_tool_call(response, tools, tags), expected)
    assert extract_tool_call(response, tags) == reference.extract_tool_call(response, tags)


class Key(str):
    pass


@pytest.mark.parametrize("spell", [sys.intern, lambda key: "".join(list(key)), Key])
@pytest.mark.parametrize("name", ["tide", "潮汐"])
def test_tools_are_read_alike_in_every_order_of_keys(name, spell):
    response = tagged(json.dumps({"name": name, "arguments": {"a": 1}}))
    entries = [("type", "function"), ("慮敭xx", name), ("function", None), ("name", [])]
    for listed in name, "tidy", "潮水", Key(name):
        entries += [("name", listed), ("function", {spell("name"): listed})]
    entries += [("function", {"description": "", "name": name}), ("function", {"function": name})]
    for count in 1, 2, 3:
        for chosen in itertools.permutations(entries, count):
            tools = [{spell(key): value for key, value in chosen}]
            assert parse_tool_call(response, tools) == reference.parse_tool_call(response, tools)


@given(texts(TAGS + BODIES + ["<think>", "</think>"], surrogates=True))
def test_any_text_gives_a_well_formed_answer(response):
    name, arguments, is_error = parse_tool_call(response)
    assert (type(name), type(arguments)) == (str, dict)
    assert is_error == (name == "-ERROR-")


@pytest.mark.parametrize(
    ("text", "tags", "body"),
    [
        ("<answer>42</answer>", ["answer"], "42"),
        ("<answer> it's {\"odd </answer>", ["answer"], "it's {\"odd"),
        ("<answer>the </think> tag</answer>", ["answer"], "the </think> tag"),
        ("<think>no <answer>1</answer></think><answer>2</answer>", ["answer"], "2"),
        ("<think>so <answer>42</answer>", ["answer"], "42"),
        (f"<think> a {CALL} b </think>", ["think"], f"a {CALL} b"),
        (f"<think>{CALL}</think>", ["tool_call", "think"], CALL),
        ("<b>1</b><a>2</a>", ("a", "b"), "2"),
        ("<a>1<b>2</b>", ["a", "b"], "2"),
        ("<7>x</7>", [7], "x"),
        ("<答>x</答>", ["答"], "x"),
    ],
)
def test_extract_is_a_general_tag_reader(text, tags, body):
    assert extract_tool_call(text, tags) == body


def test_a_call_counts_in_unclosed_reasoning_only_if_it_ends_the_text():
    assert parse_tool_call(f"<think>Now: {CALL}\n<|im_end|>") == PARSED
    assert parse_tool_call(f"<think>Now: {CALL} or not") == FAILURE


def test_each_failure_has_a_new_dict():
    parse_tool_call("")[1]["polluted"] = True
    assert parse_tool_call("") == FAILURE


@pytest.mark.parametrize("response", [CALL, tagged('{"arguments": {"a": 1}}')])
def test_an_error_in_the_tools_is_a_failure_but_an_interrupt_is_raised(response):
    def tools(error):
        yield {"name": "tide"}
        raise error

    assert parse_tool_call(response, tools(ValueError)) == FAILURE
    with pytest.raises(KeyboardInterrupt):
        parse_tool_call(response, tools(KeyboardInterrupt))


def test_a_changed_tool_list_is_seen():
    tools = [{"name": "memo"}]
    assert parse_tool_call(CALL, tools) == ("-ERROR-", {"port": "Brest"}, True)
    tools[0]["name"] = "tide"
    assert parse_tool_call(CALL, tools) == parse_tool_call(CALL, iter(tools)) == PARSED


@pytest.mark.parametrize("function", [parse_tool_call, extract_tool_call])
def test_the_functions_are_called_like_the_originals(function):
    def shape(function):
        return [
            (p.name, p.kind, p.default) for p in inspect.signature(function).parameters.values()
        ]

    assert shape(function) == shape(getattr(reference, function.__name__))
    assert pickle.loads(pickle.dumps(function)) is function
    for not_text in None, CALL.encode(), 7:
        with pytest.raises(TypeError, match="must be a str"):
            function(not_text)
