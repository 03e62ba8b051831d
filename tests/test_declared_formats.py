"""`Format`: the built-in declarations, and users' own."""

import copy
import json
import pickle

import pytest

from format_tables import ENTRIES, PAGE, current_page
from render import render
from support import calls, statuses
from tool_call_parser import FORMATS, Format, Parser

CALL = Format.json(
    "<call>", "</call>", name_key="tool", arguments_key="args", reasoning=("<why>", "</why>")
)


def test_the_tables_in_the_docs_are_current():
    assert PAGE.read_text("utf-8") == current_page(), "run tests/format_tables.py"


@pytest.mark.parametrize("name", ENTRIES)
def test_the_catalogs_example_needs_no_repair(name):
    entry = ENTRIES[name]
    result = Parser(name, repairs=False).parse(entry["example"])
    assert (calls(result), result.content) == ([("f", {"n": 1})], "")
    assert set(entry.get("outranks", [])) <= set(ENTRIES)


@pytest.mark.parametrize("name", ENTRIES)
def test_each_listed_family_gives_its_format(name):
    for family in ENTRIES[name].get("models", []) + ENTRIES[name].get("fine_tunes", []):
        assert Parser.for_model(family.removesuffix(".x")).format == name


@pytest.mark.parametrize("name", FORMATS)
def test_a_built_in_format_is_a_declaration_like_any_other(name):
    stored = json.loads(json.dumps(Format.named(name).to_dict()))
    assert Parser(Format.from_dict(stored)) == Parser(name)
    if name != "auto":
        parser = Parser(Format.from_dict(stored | {"name": "mine"}))
        assert parser.format == "mine"
        assert calls(parser.parse(render(name, [("f", {"n": 1})]))) == [("f", {"n": 1})]


def test_json_with_its_own_keys_and_reasoning():
    call = '<call>{"tool": "f", "args": {"n": 1}}</call>'
    result = Parser(CALL, repairs=False).parse(f"<why>{call}</why><think>{call}<|im_end|>")
    assert (calls(result), result.reasoning, result.content) == ([("f", {"n": 1})], call, "<think>")


@pytest.mark.parametrize("key", ["arguments", "parameters", "input"])
def test_a_second_set_of_arguments_is_not_dropped(key):
    body = json.dumps({"tool": "f", "args": {}, key: {"n": 1}})
    assert statuses(Parser(CALL).parse(f"<call>{body}</call>")) == ["bad_arguments"]


def test_python_between_fences():
    parser = Parser(Format.python("```tool_code", "```"), repairs=False)
    result = parser.parse("```python\nf(n=0)\n```\n```tool_code\nf(n=1)\ng()\n```")
    assert (calls(result), result.content) == (
        [("f", {"n": 1}), ("g", {})],
        "```python\nf(n=0)\n```",
    )


def test_tags_are_tools():
    parser = Parser(Format.tags({"search": "query", "answer": "text"}))
    result = parser.parse(
        "<think><search>no</search></think><search>1 < 2</search><answer>7</answer>"
    )
    assert calls(result) == [("search", {"query": "1 < 2"}), ("answer", {"text": "7"})]
    assert statuses(parser.parse("<search>tides at")) == ["truncated"]


def test_replace_takes_short_forms_and_leaves_the_original():
    full = CALL.replace(reasoning=[{"open": "a:", "close": [":a"]}], end_of_turn=["END"])
    assert full == CALL.replace(reasoning=("a:", ":a"), end_of_turn="END")
    assert full == CALL.replace(reasoning=[("a:", [":a"])], end_of_turn=("END",))
    assert "reasoning" not in CALL.replace(reasoning=None).to_dict()
    assert CALL.replace() == CALL != full


@pytest.mark.parametrize(
    "format", [CALL, Format.named("auto"), Format.named("glm").replace(reasoning=None)]
)
def test_formats_and_their_parsers_are_values(format):
    for value in format, Parser(format, ["f"]):
        for clone in pickle.loads(pickle.dumps(value)), copy.deepcopy(value):
            assert (clone, hash(clone)) == (value, hash(value))
    assert eval(repr(format)) == Parser(format).declaration == format
    assert eval(repr(Parser(format))) == Parser(format) != Parser("glm")


@pytest.mark.parametrize(
    ("format", "text"),
    [
        (
            Format.json("\n<call>\n", "\n</call>"),
            '<call>{"name": "f", "arguments": {"n": 1}}</call>',
        ),
        (Format.json("$$", "$$"), 'Hm. $${"name": "f", "arguments": {"n": 1}}$$'),
        (Format.json("{{", "}}"), '{{ {"name": "f", "arguments": {"n": 1}} }}'),
        (Format.json("CALL: "), 'Hm.\nCALL: {"name": "f", "arguments": {"n": 1}}\nDone.'),
        (Format.python("[[", "]]"), "[[f(n=1)]]"),
        (Format.python("BEGIN", "END"), "BEGIN\nf(n=1)\nEND"),
    ],
)
def test_markers_as_prompts_have_them(format, text):
    result = Parser(format, repairs=False).parse(f"{text}\n{text}")
    assert result.attempts == result.calls
    assert calls(result) == [("f", {"n": 1})] * 2


def test_a_word_in_a_head_ends_the_name_only_after_a_space():
    parser = Parser(form(head=["{name} with"], body=ARGUMENTS))
    assert calls(parser.parse('<a>withdraw with {"n": 1}</a>')) == [("withdraw", {"n": 1})]


def test_a_marker_that_starts_as_a_body_does_leaves_no_attempt_standing_still():
    parser = Parser(Format.named("granite").replace(end_of_turn="{"))
    assert calls(parser.parse('<|tool_call|>[{"name": "f", "arguments": {}}, {"name": (')) == [
        ("f", {})
    ]


ARGUMENTS = {"grammar": "arguments"}
TAGGED = {"grammar": "tagged", "key": {"open": "</a>>", "end": "=", "close": ";"}}
TWINS = [{"open": "<a>"}, {"open": "<a>", "body": {"grammar": "json", "name_key": "tool"}}]


def declared(**fields):
    return Format.from_dict({"version": 1, "calls": [{"open": "<a>", "close": "</a>"}]} | fields)


def form(**fields):
    return declared(calls=[{"open": "<a>", "close": "</a>"} | fields])


@pytest.mark.parametrize(
    ("make", "error", "message"),
    [
        (lambda: Format.json("<think>", "</think>"), ValueError, "reasoning"),
        (lambda: Format.json("<a>", "</think>"), ValueError, "reasoning"),
        (lambda: Format.json("<a>", "</a>", reasoning=("<r>", "<r>")), ValueError, "differ"),
        (lambda: Format.json("<a>", "</a>", reasoning=("<r>", "")), ValueError, "closing marker"),
        (lambda: Format.json("<a>", "</a>", reasoning="<r>"), ValueError, "reasoning"),
        (lambda: Format.json("<a>", "</a>", end_of_turn="<a>"), ValueError, "end_of_turn"),
        (lambda: Format.json("<a>", "</a>", end_of_turn=""), ValueError, "empty"),
        (lambda: Format.json("<a>", name_key="arguments"), ValueError, "different keys"),
        (lambda: Format.json("<a>", name_key=""), ValueError, "empty"),
        (lambda: Format.json(" ", "</a>"), ValueError, "white space"),
        (lambda: Format.json("", "</a>"), ValueError, "opening marker"),
        (lambda: Format.json("a" * 257), ValueError, "at most 256"),
        (lambda: Format.json("<a>", ignored=list(map(str, range(65)))), ValueError, "at most 64"),
        (lambda: Format.json("<a>", thinking=None), TypeError, "its fields are"),
        (lambda: Format.tags({}), ValueError, "at least one"),
        (lambda: Format.tags({"<search>": "q"}), ValueError, "without its brackets"),
        (lambda: Format.tags(["search"]), TypeError, "must map each tag"),
        (lambda: Format.named("auto").replace(name="a"), ValueError, "many formats"),
        (lambda: Format.from_dict("hermes"), TypeError, "must be a dict"),
        (lambda: Format.from_dict({"calls": []}), ValueError, 'add "version": 1'),
        (lambda: declared(version=2, novelty=1), ValueError, "upgrade"),
        (lambda: declared(line_markers=["<b>"]), ValueError, "line_markers"),
        (lambda: form(opne="<a>"), ValueError, r"calls\[0\].*opne.*expected one of"),
        (lambda: form(body={"grammar": "yaml"}), ValueError, r"calls\[0\]\.body.*yaml"),
        (lambda: form(body={"grammar": "arguments"}), ValueError, "put {name} in its head"),
        (lambda: form(head=["{nmae}>"]), ValueError, "{nmae}"),
        (lambda: form(head=["{id}{name}"]), ValueError, "between"),
        (lambda: form(customary=["typos"]), ValueError, "not the name of a repair"),
        (lambda: form(open="\n<a>"), ValueError, "starts with white space"),
        (lambda: form(head=["{name}go"], body=ARGUMENTS), ValueError, "cannot read its own call"),
        (lambda: declared(calls=TWINS), ValueError, r"calls\[1\]: .*cannot read its own call"),
        (lambda: form(head=["{name}:"], body=TAGGED), ValueError, "which ends a call"),
        (lambda: Parser(7), TypeError, "a str or a Format"),
        (lambda: Parser(CALL, tags=["a"]), ValueError, "tags apply"),
    ],
)
def test_a_declaration_that_cannot_work_says_why(make, error, message):
    with pytest.raises(error, match=message):
        make()


def test_a_json_body_keeps_the_id_in_its_head():
    declared = Format.named("kimi_k2").to_dict()
    declared["calls"][0]["body"] = {"grammar": "json"}
    head = "<|tool_call_begin|>functions.f:0<|tool_call_argument_begin|>"
    text = f'{head}{{"name": "f", "arguments": {{}}}}<|tool_call_end|>'
    assert [call.id for call in Parser(Format.from_dict(declared)).parse(text).calls] == [
        "functions.f:0"
    ]
