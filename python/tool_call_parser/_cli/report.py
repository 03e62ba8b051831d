"""`report`: counts of what the model did, and an example of each way in which it failed."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from tool_call_parser._cli.responses import Batch, Inputs, Parsers, Response
from tool_call_parser._core import Parser, ToolCall

Tally = dict[str, list[tuple[str, int]]]

# A few responses look like another format by chance. This share of them does not.
_WARNING_SHARE = 0.05


def ranked(counts: Counter[str]) -> list[tuple[str, int]]:
    """The largest count first, and equal ones by name, so that every run gives the same order."""
    return sorted(counts.items(), key=lambda item: (-item[1], item[0]))


@dataclass
class Report:
    format: str
    by_calls: Counter[str] = field(default_factory=Counter)
    statuses: Counter[str] = field(default_factory=Counter)
    repairs: Counter[str] = field(default_factory=Counter)
    tools: Counter[str] = field(default_factory=Counter)
    other_formats: Counter[str] = field(default_factory=Counter)
    examples: dict[str, tuple[Response, ToolCall]] = field(default_factory=dict)
    bad_records: int = 0

    @property
    def warning(self) -> str | None:
        for other, count in ranked(self.other_formats)[:1]:
            if count > self.by_calls["one"] + self.by_calls["several"] or (
                count >= _WARNING_SHARE * self.by_calls.total()
            ):
                return (
                    f"{count:,} of the responses with no {self.format} call look like the "
                    f"format {other}. Try --format {other}, or --format auto."
                )
        return None

    def to_dict(self) -> dict[str, Any]:
        examples = [
            {"file": response.file, "line": response.line, "path": response.path} | call.to_dict()
            for response, call in self.examples.values()
        ]
        return {
            "format": self.format,
            "responses": self.by_calls.total(),
            "calls": self.statuses["ok"],
            "attempts": self.statuses.total(),
            "responses_by_calls": self.by_calls,
            "statuses": self.statuses,
            "repairs": dict(ranked(self.repairs)),
            "tools": dict(ranked(self.tools)),
            "other_formats": dict(ranked(self.other_formats)),
            "warning": self.warning,
            "examples": examples,
            "bad_records": self.bad_records,
        }


def make_report(inputs: Inputs, parsers: Parsers) -> Report:
    def count(batch: Batch) -> tuple[list[Parser | None], Tally]:
        each = parsers.for_batch(batch)
        return each, batch.records.tally(each, parsers.prompt)

    report = Report(parsers.parser.format)
    for batch, (parser_of_each, tally) in inputs.each(count):
        for name in "by_calls", "statuses", "repairs", "tools", "other_formats":
            counter = getattr(report, name)
            for key, number in tally[name]:
                counter[key] += number
        for status, index in tally["examples"]:
            if status != "ok" and status not in report.examples:
                response, parser = batch.response(index), parser_of_each[index]
                attempts = (
                    parser.parse(response.text, prompt=parsers.prompt).attempts if parser else []
                )
                report.examples[status] = response, next(a for a in attempts if a.status == status)
    report.bad_records = inputs.bad_records
    return report
