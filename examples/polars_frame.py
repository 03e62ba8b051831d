"""Counts the calls to each tool with Polars. No Python object is made for any row.

Usage: python polars_frame.py ROLLOUTS.jsonl
"""

import sys

import polars as pl

from tool_call_parser import Parser

rollouts = pl.read_ndjson(sys.argv[1])
parsed = pl.DataFrame(Parser("hermes").parse_arrow(rollouts["response"]))
calls = parsed["calls"].explode().drop_nulls().struct.unnest()
print(calls["name"].value_counts(sort=True))
print(len(calls), "calls")
