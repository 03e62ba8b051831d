"""`score`: how many responses make the expected calls, and why the others do not."""

import json
from collections.abc import Iterable, Sequence
from typing import IO, Any
from unicodedata import normalize

from tool_call_parser._cli.counts import add_counts, ranked
from tool_call_parser._cli.inputs import Batch, Files, Inputs
from tool_call_parser._cli.statistics import wilson_interval
from tool_call_parser._cli.terminal import counted, inert, warn
from tool_call_parser._core import Join, Records


def read_partners(join: Join, files: Sequence[str], paths: Sequence[str | None]) -> int:
    """Fills `join`, and gives the number of bad records."""
    joined = Files(files, paths, needs_records=True)
    for batch, _ in joined.each(lambda _: None):
        join.add(batch.records)
    return joined.bad_records


def make_scores(inputs: Inputs, by: str | None, out: IO[bytes] | None) -> dict[str, Any]:
    """Most of what `--json` prints."""

    def score(batch: Batch) -> tuple[dict[str, Any], bytes]:
        # A file's name need not be valid Unicode.
        file = batch.file.encode(errors="backslashreplace").decode()
        usual_group = None if by is None else file if by == "file" else "null"
        counts, lines = inputs.reader.score(batch.records, file, usual_group, out is not None)
        return json.loads(counts), inert(lines)

    counts, _ = score(Batch("", Records()))
    examples = counts.pop("examples")
    for batch, (block, lines) in inputs.each(score):
        for reason, example in block.pop("examples").items():
            examples.setdefault(reason, {"reason": reason, "file": batch.file} | example)
        add_counts(counts, block)
        if out:
            out.write(lines)
    _warn_of_lookalikes(counts["groups"])
    if count := counts["conversations"]:
        wrong = counted(count, "wrong response")
        warn(f"More turns follow in {wrong}. For conversations, pass --turns.")
    reasons, places = ranked(counts["reasons"]), json.loads(inputs.reader.places())
    return {
        **_rates(**counts["all"]),
        "reasons": reasons,
        "tools": ranked(places["tools"]),
        "arguments": ranked(places["arguments"]),
        "groups": {name: _rates(**group) for name, group in sorted(counts["groups"].items())},
        "examples": [examples[reason] for reason in reasons if reason in examples],
        "missing": inputs.missing,
        "bad_records": inputs.bad_records,
    }


def _warn_of_lookalikes(groups: Iterable[str]) -> None:
    seen: dict[str, str] = {}
    for group in sorted(groups):
        other = seen.setdefault(normalize("NFKC", group).casefold().strip(" ."), group)
        if other != group:
            warn(f"The groups {other!a} and {group!a} look alike, but are counted apart.")
            return


def _rates(responses: int, correct: int, value: float) -> dict[str, Any]:
    return {
        "responses": responses,
        "correct": correct,
        "accuracy": correct / responses if responses else None,
        "interval": wilson_interval(correct, responses) if responses else None,
        "mean_value": value / responses if responses else None,
    }
