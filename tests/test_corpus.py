"""Real responses. These tests are skipped where the corpus is absent."""

import ast
import importlib.util
import json
import logging
import re
from collections import Counter

import pytest

from support import HERMES_FILES, SHARED, assert_identical, calls, corpus, needs_corpus
from tool_call_parser import Parser, detect_format, parse_tool_call, reference
from tool_call_parser._cli.compare import difference

pytestmark = needs_corpus
FORMAT_OF = dict.fromkeys(HERMES_FILES, "hermes") | {
    "bfclv3-pythonic": "pythonic",
    "bfclv3-llama3_json": "llama3_json",
    "bfclv3-xlam_json": "json",
}


def responses(*names):
    return [row["response"] for name in names for row in corpus(name)]


def test_the_reference_equals_the_original():
    path = SHARED / "original" / "tool_call_parser.py"
    spec = importlib.util.spec_from_file_location("original", path)
    original = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(original)
    logging.getLogger("original").disabled = True
    for row in (row for name in FORMAT_OF for row in corpus(name)):
        text = row["response"]
        assert reference.extract_tool_call(text) == original.extract_tool_call(text)
        for tools in None, row["tools"]:
            expected = original.parse_tool_call(text, tools)
            assert_identical(reference.parse_tool_call(text, tools), expected)


def test_every_difference_from_the_original_is_in_the_table():
    differences = [difference(text) for text in responses(*FORMAT_OF)]
    assert Counter(found.cause for found in differences if found) == {
        "parameters_key": 170,
        "apostrophe": 92,
        "reasoning": 6,
        "python_literal": 1,
        "arguments_string": 1,
    }


def test_no_valid_first_call_fails():
    valid = failed_by_reference = 0
    for text in responses(*set(HERMES_FILES) - {"toolrl-sft"}):
        try:
            call = json.loads(reference.extract_tool_call(text) or "")
        except ValueError:
            continue
        valid += 1
        failed_by_reference += reference.parse_tool_call(text)[2]
        name, _, is_error = parse_tool_call(text)
        assert not is_error
        assert name == call["name"] or difference(text).cause == "reasoning"
    assert (valid, failed_by_reference) == (5449, 92)


def test_toolrl_gives_all_its_calls():
    bearing = [text for text in responses("toolrl-sft") if "<tool_call>" in text]
    assert len(bearing) == 334
    for text in bearing:
        [body] = re.findall("<tool_call>(.*?)</tool_call>", text.partition("</think>")[2], re.S)
        written = [json.loads(line) for line in body.strip().split("\n")]
        assert_identical(calls(Parser().parse(text)), [tuple(call.values()) for call in written])


def test_the_two_failed_hermes_attempts_are_really_wrong():
    results = Parser().parse_batch(responses(*HERMES_FILES))
    broken, late = [a for result in results for a in result.attempts if a.status != "ok"]
    assert '"vqa_pipeline": <output_of_load_model>' in broken.raw
    assert (late.name, late.status) == ("apply_move", "out_of_turn")


def python_calls(text):
    """What Python's own compiler and `literal_eval` make of a list of calls."""
    tree = ast.parse(text.strip(), mode="eval")
    compile(tree, "", "eval")
    for call in getattr(tree.body, "elts", [tree.body]):
        if not isinstance(call, ast.Call) or call.args:
            raise ValueError(call)
        arguments = {keyword.arg: ast.literal_eval(keyword.value) for keyword in call.keywords}
        yield ast.unparse(call.func), arguments


def with_one_value_a_key(members):
    if any(dict(members)[key] != value for key, value in members):
        raise ValueError(members)
    return dict(members)


def json_calls(text):
    value = json.loads(text, object_pairs_hook=with_one_value_a_key)
    for call in value if isinstance(value, list) else [value]:
        yield call["name"], dict(call["arguments" if "arguments" in call else "parameters"])


@pytest.mark.filterwarnings("ignore::SyntaxWarning", "ignore::DeprecationWarning")
@pytest.mark.parametrize(
    ("name", "read"),
    [
        ("bfclv3-pythonic", python_calls),
        ("bfclv3-llama3_json", json_calls),
        ("bfclv3-xlam_json", json_calls),
    ],
)
def test_what_python_reads_as_literal_calls_gives_the_same_calls(name, read):
    parser, checked = Parser(FORMAT_OF[name]), 0
    for text in responses(name):
        try:
            expected = json.dumps(list(read(text)))
        except (SyntaxError, ValueError, TypeError, KeyError):
            continue
        assert json.dumps(calls(parser.parse(text))) == expected
        checked += 1
    assert checked > 1000


def test_auto_gives_the_calls_of_the_format_that_was_written():
    verdicts = Counter()
    for name, format in FORMAT_OF.items():
        for text in responses(name):
            detected, own = detect_format(text), calls(Parser(format).parse(text))
            found = calls(Parser("auto").parse(text))
            if own:
                assert (found, detected) == (own, format)
            verdicts["own" if own else f"{format} as {detected}" if found else "none"] += 1
    assert verdicts == {
        "own": 12055,
        "none": 2627,
        "hermes as json": 2,
        "hermes as llama3_json": 1,
        "hermes as pythonic": 139,
        "json as pythonic": 376,
    }
