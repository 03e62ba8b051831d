"""Small responses of the kinds that break other parsers. Model-written and model-labelled."""

import json
from pathlib import Path

import pytest

from support import assert_identical, calls, chunkings, run_stream
from tool_call_parser import Parser

CASES = [
    json.loads(line) for line in Path(__file__).with_name("cases.jsonl").read_bytes().splitlines()
]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_case(case):
    expected = [(call["name"], call["arguments"]) for call in case["calls"]]
    for format in case["format"], "auto":
        parser = Parser(format, case["tools"])
        result = parser.parse(case["response"])
        assert_identical(calls(result), expected)
        for chunks in chunkings(case["response"]).values():
            assert run_stream(parser, chunks).result == result
