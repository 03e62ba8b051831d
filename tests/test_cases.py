"""Small responses of the kinds that break parsers. Model-written and model-labelled."""

import json
from pathlib import Path

import pyarrow as pa
import pytest

from support import assert_identical, calls, chunkings, run_stream, statuses
from tool_call_parser import Parser


def each_case(file):
    cases = map(json.loads, Path(__file__).with_name(file).read_bytes().splitlines())
    return pytest.mark.parametrize("case", list(cases), ids=lambda case: case["id"])


@each_case("cases.jsonl")
def test_case(case):
    expected = [(call["name"], call["arguments"]) for call in case["calls"]]
    for format in case["format"], "auto":
        parser = Parser(format, case["tools"])
        result = parser.parse(case["response"])
        assert_identical(calls(result), expected)
        for chunks in chunkings(case["response"]).values():
            assert run_stream(parser, chunks).result == result


@each_case("damaged.jsonl")
def test_damaged_case(case):
    parser = Parser(case["format"], case.get("tools"))
    text = case["response"]
    options = {key: case.get(key) for key in ("prompt", "finish_reason")}
    result = parser.parse(text, **options)
    expected = [(call["name"], call["arguments"]) for call in case["calls"]]
    if case.get("or_reported") and len(result.attempts) > len(result.calls):
        assert all(call in expected for call in calls(result))
    else:
        assert_identical(calls(result), expected)
        assert statuses(result) == case.get("statuses", statuses(result))
        assert result.content == case.get("content", result.content)

    for chunks in chunkings(text).values():
        assert run_stream(parser, chunks, **options).result == result
    assert parser.parse_batch([text], **options) == [result]
    [row] = pa.table(parser.parse_arrow(pa.array([text]), **options)).to_pylist()
    assert [attempt["status"] for attempt in row["attempts"]] == statuses(result)
    assert [(call["name"], json.loads(call["arguments"])) for call in row["calls"]] == calls(result)
    assert (row["content"], row["truncated"]) == (result.content, result.truncated)
