"""`report`: counts of what the model did, and an example of each way in which it failed."""

import json
from collections.abc import Iterator
from typing import Any

from tool_call_parser._cli.counts import add_counts, ranked
from tool_call_parser._cli.inputs import Inputs, Place
from tool_call_parser._core import Records

# A few responses look suspect by chance. This share of them does not.
_WARNING_SHARE = 0.05


def make_report(inputs: Inputs, format: str) -> dict[str, Any]:
    """What `--json` prints."""
    counts = json.loads(inputs.reader.tally(Records()))
    examples: dict[str, dict[str, Any]] = counts.pop("examples")
    for batch, tally in inputs.each(lambda batch: json.loads(inputs.reader.tally(batch.records))):
        if lines := [at for status, at in tally.pop("examples").items() if status not in examples]:
            for line, path, _, turns in inputs.reader.results(batch.records, (), lines):
                for attempt in (attempt for turn in turns for attempt in turn.attempts):
                    if attempt.error and attempt.status not in examples:
                        about = Place(batch.file, line, path)._asdict() | attempt.to_dict()
                        examples[attempt.status] = about | {"position": attempt.error_position}
        add_counts(counts, tally)
    return {
        "format": format,
        "responses": sum(counts["by_calls"].values()),
        "calls": counts["statuses"]["ok"],
        "attempts": sum(counts["statuses"].values()),
        "responses_by_calls": counts["by_calls"],
        "cut_off": counts["cut_off"],
        "statuses": counts["statuses"],
        **{name: ranked(counts[name]) for name in ("repairs", "tools", "layouts", "other_formats")},
        "stripped": counts["stripped"],
        "warning": " ".join(_warnings(counts, format)) or None,
        "examples": list(examples.values()),
        "missing": inputs.missing,
        "bad_records": inputs.bad_records,
    }


def _warnings(counts: dict[str, Any], format: str) -> Iterator[str]:
    none, one, several = counts["by_calls"].values()

    def stands_out(count: int) -> bool:
        return count > 0 and count >= min(
            one + several + 1, _WARNING_SHARE * (none + one + several)
        )

    for other, count in list(ranked(counts["other_formats"]).items())[:1]:
        if stands_out(count):
            yield (
                f"{count:,} of the responses with no {format} call look like the format {other}. "
                f"Try --format {other}, or --format auto."
            )
    if stands_out(count := counts["stripped"]):
        yield (
            f"{count:,} of the responses with no call end in what looks like one whose special "
            "tokens were stripped. Decode with skip_special_tokens=False."
        )
    if stands_out(count := counts["conversations"]):
        yield f"{count:,} of the responses go on with more turns. For conversations, pass --turns."
