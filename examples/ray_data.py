"""Parses a run with Ray Data, and scores it if there are answers.

Usage: python ray_data.py ROLLOUTS.jsonl [ADDRESS] [--answers ANSWERS.jsonl]

With no address, Ray starts on this machine. A cluster needs the package on each of its nodes.
"""

import argparse
import json
from collections import Counter
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import ray

from tool_call_parser import Parser, Scorer


def add_calls(batch: pa.Table, parser: Parser) -> pa.Table:
    # Ray gives each task one core.
    calls = pa.table(parser.parse_arrow(batch["response"], threads=1))["calls"]
    return batch.append_column("calls", calls).append_column("count", pc.list_value_length(calls))


def add_reason(batch: pa.Table, scorer: Scorer, answers: dict[object, str]) -> pa.Table:
    # If the run has its ground truth in a column, pass that column.
    expected = [answers[key] for key in batch["id"].to_pylist()]
    scores = pa.table(scorer.score_arrow(batch["response"], expected, threads=1))
    return batch.append_column("reason", scores["reason"])


if __name__ == "__main__":
    command = argparse.ArgumentParser(description=__doc__)
    command.add_argument("rollouts")
    command.add_argument("address", nargs="?")
    command.add_argument("--answers", type=Path, help="lines with an id and its right calls")
    given, parser = command.parse_args(), Parser("hermes")
    ray.init(given.address)
    run = ray.data.read_json(given.rollouts)
    run = run.map_batches(add_calls, batch_format="pyarrow", fn_kwargs={"parser": parser})
    if given.answers:
        rows = map(json.loads, given.answers.read_bytes().splitlines())
        answers = {row["id"]: json.dumps(row["calls"]) for row in rows}
        options = {"scorer": Scorer(parser), "answers": answers}
        run = run.map_batches(add_reason, batch_format="pyarrow", fn_kwargs=options)
    count, reasons = 0, Counter[str]()
    for batch in run.iter_batches(batch_format="pyarrow"):
        count += pc.sum(batch["count"]).as_py()
        reasons.update(batch["reason"].to_pylist() if given.answers else [])
    print(count, "calls")
    for reason, responses in reasons.most_common():
        print(responses, reason)
