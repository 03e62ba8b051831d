"""Parses a run with Ray Data.

Usage: python ray_data.py ROLLOUTS.jsonl [ADDRESS]

With no address, Ray starts on this machine. A cluster needs the package on each of its nodes.
"""

import sys

import pyarrow as pa
import pyarrow.compute as pc
import ray

from tool_call_parser import Parser


def add_calls(batch: pa.Table, parser: Parser) -> pa.Table:
    # Ray gives each task one core.
    calls = pa.table(parser.parse_arrow(batch["response"], threads=1))["calls"]
    return batch.append_column("calls", calls).append_column("count", pc.list_value_length(calls))


if __name__ == "__main__":
    path, *address = sys.argv[1:]
    ray.init(*address)
    parsed = ray.data.read_json(path).map_batches(
        add_calls, batch_format="pyarrow", fn_kwargs={"parser": Parser("hermes")}
    )
    print(
        sum(pc.sum(b["count"]).as_py() for b in parsed.iter_batches(batch_format="pyarrow")),
        "calls",
    )
