"""The command's `report` and `score`, each against a script that does the core of its job."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from workloads import ground_truth, rollouts

COPIES = 10


def program(*arguments):
    return lambda path: json.loads(subprocess.check_output([sys.executable, *arguments, path]))


@pytest.mark.parametrize("kind", ["real", "generated"])
@pytest.mark.parametrize(
    ("subcommand", "options", "figure", "target"),
    [("report", [], "calls", 2), ("score", ["--expected", "expected"], "correct", 5)],
    ids=["report", "score"],
)
def test_command(race, request, tmp_path, kind, subcommand, options, figure, target):
    texts = request.getfixturevalue("real_responses") * 6 if kind == "real" else rollouts(48_000)
    records = [{"id": index, "response": text} for index, text in enumerate(texts)]
    if subcommand == "score":
        for record, expected in zip(records, ground_truth(texts), strict=True):
            record["expected"] = expected
    path = tmp_path / "rollouts.jsonl"
    with path.open("w") as file:
        file.writelines(["".join(json.dumps(record) + "\n" for record in records)] * COPIES)

    ours = program("-m", "tool_call_parser", subcommand, "--json", *options)
    by_hand = program(Path(__file__).with_name(f"{subcommand}_by_hand.py"))
    assert ours(path)[figure] == pytest.approx(by_hand(path)[figure], rel=0.1)
    workload = f"{path.stat().st_size / 1e9:.1f} GB of {kind} responses"
    peer, count = "hand-written", len(texts) * COPIES
    race(subcommand, workload, ours, {peer: by_hand}, lambda: path, count, {peer: target}, rounds=3)
    path.unlink()
