"""`diff`: what changed between two files of scores."""

import json
from pathlib import Path
from typing import Any

from tool_call_parser._cli.counts import ranked
from tool_call_parser._cli.inputs import Files
from tool_call_parser._cli.statistics import mcnemar_p
from tool_call_parser._cli.terminal import Failure
from tool_call_parser._core import Diff

_READ = ("version", "key", "line", "group", "reason", "message")


def make_diff(first: str, second: str, scratch: Path) -> dict[str, Any]:
    """What `--json` prints."""
    diff, bad_records = Diff(scratch), 0
    for is_second, file in (False, first), (True, second):
        files = Files([file], _READ, needs_records=True)
        for batch, _ in files.each(lambda _: None):
            diff.add(batch.records, is_second)
        bad_records += files.bad_records
    counts = json.loads(diff.counts())
    pairs = counts["all"]["responses"]
    if not pairs:
        raise Failure(f"{first} and {second} have no key in common. See --key of score.")
    directions = {name: ranked(counts[name]["reasons"]) for name in ("fixed", "broken")}
    return {
        **_change(**counts["all"]),
        "reasons": directions,
        "groups": {name: _change(**group) for name, group in sorted(counts["groups"].items())},
        "examples": [
            {"change": name, "reason": reason} | counts[name]["examples"][reason]
            for name, reasons in directions.items()
            for reason in reasons
        ],
        "only_in_a": counts["responses"][0] - pairs,
        "only_in_b": counts["responses"][1] - pairs,
        "repeated_keys": counts["has_repeats"],
        "bad_records": bad_records,
    }


def _change(responses: int, correct_in_both: int, fixed: int, broken: int) -> dict[str, Any]:
    return {
        "responses": responses,
        "accuracy_a": (correct_in_both + broken) / responses,
        "accuracy_b": (correct_in_both + fixed) / responses,
        "fixed": fixed,
        "broken": broken,
        "p_value": mcnemar_p(fixed, broken),
    }
