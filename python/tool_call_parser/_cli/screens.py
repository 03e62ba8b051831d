"""Draws a report or a comparison. All text goes in as `Text`, which rich never reads as markup."""

import reprlib
import textwrap
from collections.abc import Iterable
from itertools import takewhile

from rich.cells import cell_len, set_cell_size
from rich.console import Console
from rich.table import Table
from rich.text import Text

from tool_call_parser._cli.compare import CAUSES, Comparison
from tool_call_parser._cli.report import Report, ranked
from tool_call_parser._cli.responses import Response
from tool_call_parser._cli.terminal import counted, printable
from tool_call_parser._core import ToolCall

_BAR_WIDTH = 24
_MOST_ROWS = 4
_INDENT = "  "

# Only depth is limited, as the original accepts nesting that `repr` cannot print.
_whole = reprlib.Repr()
_whole.maxstring = _whole.maxdict = _whole.maxlist = _whole.maxlong = 10_000


class _Screen:
    def __init__(self) -> None:
        self.console = Console(highlight=False)
        self.rows = 0
        self._bars = Table.grid(padding=(0, 2))
        self._bars.add_column(style="bold", no_wrap=True)
        self._bars.add_column(no_wrap=True, max_width=max(10, self.console.width - 56))
        self._bars.add_column(justify="right", no_wrap=True)
        self._bars.add_column(justify="right", no_wrap=True, style="dim")
        self._bars.add_column(no_wrap=True)

    def line(self, *parts: str | tuple[str, str], wraps: bool = True) -> None:
        styled = [(part, "") if isinstance(part, str) else part for part in parts]
        text = Text.assemble(*((printable(text), style) for text, style in styled))
        self.rows += 1 + wraps * (text.cell_len // self.console.width)
        self.console.print(text, no_wrap=not wraps, overflow="fold" if wraps else "ellipsis")

    def add_bars(self, title: str, rows: Iterable[tuple[str, int]], total: int, style: str) -> None:
        block = "#" if self.console.options.ascii_only else "█"
        for label, count in rows:
            share = count / max(total, 1)
            bar = block * max(round(share * _BAR_WIDTH), count > 0)
            percent = "<1%" if 0 < share < 0.01 else f"{share:.0%}"
            self._bars.add_row(
                title, Text(printable(label)), f"{count:,}", percent, Text(bar, style)
            )
            title = ""

    def show_bars(self) -> None:
        self.line()
        self.console.print(self._bars)
        self.rows += self._bars.row_count

    def show_spot(self, response: Response, attempt: ToolCall) -> None:
        """The text around the fault, with a caret under it."""
        at, room = attempt.error_position or 0, max(20, self.console.width - len(_INDENT) - 1)
        before = printable(response.text[max(attempt.span[0], at - room) : at])
        while cell_len(before) > room * 3 // 4:
            before = before[1:]
        after = printable(response.text[at : min(attempt.span[1], at + room)])
        after = set_cell_size(after, room - cell_len(before)).rstrip()
        self.line(_INDENT + before, (after[:1], "reverse red"), after[1:], wraps=False)
        self.line(_INDENT + " " * cell_len(before), ("^", "bold red"))

    def place(self, response: Response, taken: int) -> str:
        """Where a response is, cut from the left to fit beside `taken` characters."""
        inner_path = f" ({response.path})" if "." in response.path else ""
        place, room = (
            f"{response.file}:{response.line}{inner_path}",
            max(self.console.width - taken, 20),
        )
        return place if len(place) <= room else f"...{place[3 - room :]}"

    def note_bad_records(self, count: int) -> None:
        if count:
            self.line((f"{counted(count, 'bad record')} left out.", "yellow"))


def _top(counts: list[tuple[str, int]], noun: str) -> list[tuple[str, int]]:
    shown, rest = counts[: _MOST_ROWS - 1], counts[_MOST_ROWS - 1 :]
    if len(rest) <= 1:
        return counts
    return [*shown, (f"{len(rest):,} other {noun}", sum(count for _, count in rest))]


def show_report(report: Report) -> None:
    screen = _Screen()
    responses, attempts, calls = (
        report.by_calls.total(),
        report.statuses.total(),
        report.tools.total(),
    )
    screen.line(
        (counted(responses, "response"), "bold"),
        f" read as {report.format}: {counted(calls, 'call')}, ",
        f"{counted(attempts - calls, 'failed attempt')}.",
    )
    screen.note_bad_records(report.bad_records)
    if report.warning:
        screen.line((f"Warning: {report.warning}", "bold yellow"))
    labels = {"none": "no call", "one": "one call", "several": "several calls"}
    by_calls = [(label, report.by_calls[key]) for key, label in labels.items()]
    statuses = (+report.statuses).most_common()
    screen.add_bars("Responses", by_calls, responses, "blue")
    screen.add_bars("Attempts", [row for row in statuses if row[0] == "ok"], attempts, "green")
    failures = [row for row in statuses if row[0] != "ok"]
    screen.add_bars("" if calls else "Attempts", failures, attempts, "red")
    screen.add_bars("Repairs", _top(ranked(report.repairs), "repairs"), attempts, "yellow")
    screen.add_bars("Tools", _top(ranked(report.tools), "tools"), calls, "cyan")
    screen.show_bars()
    if failures:
        screen.line()
    for index, (status, _) in enumerate(failures[:_MOST_ROWS]):
        response, attempt = report.examples[status]
        error = textwrap.wrap(
            str(attempt.error), max(screen.console.width - len(_INDENT), 20), max_lines=2
        )
        if (
            index
            and screen.console.is_terminal
            and screen.rows + len(error) + 3 >= screen.console.height
        ):
            break
        screen.line(
            (status, "bold red"), f" at {screen.place(response, len(status) + 4)}", wraps=False
        )
        for part in error:
            screen.line(_INDENT + part, wraps=False)
        screen.show_spot(response, attempt)


def show_comparison(comparison: Comparison) -> None:
    screen, effects = _Screen(), comparison.effects
    screen.line(
        (f"Changed: {effects.total():,} of {counted(comparison.responses, 'response')}", "bold"),
    )
    screen.line(
        f"Now a call: {effects['now_succeeds']:,}. Now an error: {effects['now_fails']:,}. ",
        f"Another value: {effects['other_value']:,}.",
    )
    screen.note_bad_records(comparison.bad_records)
    if comparison.responses and not comparison.with_tag:
        screen.line(("Warning: no response has the tag. See --tag, or report.", "bold yellow"))
    for cause, count in comparison.causes.most_common():
        response, found = comparison.examples[cause]
        screen.line()
        screen.line((f"{counted(count, 'response')}: {CAUSES[cause]}", "bold"))
        screen.line(f"{_INDENT}first at {screen.place(response, 11)}", wraps=False)
        answers = [_whole.repr(found.original), _whole.repr(found.ours)]
        # Long answers are shown from shortly before their first difference.
        same = takewhile(lambda pair: pair[0] == pair[1], zip(*answers, strict=False))
        skipped = len(list(same)) - screen.console.width // 2
        for label, answer in zip(["original", "now     "], answers, strict=True):
            screen.line(
                f"{_INDENT}{label} {answer if skipped <= 3 else '...' + answer[skipped:]}",
                wraps=False,
            )
    if effects.total():
        screen.line()
        screen.line(("--json lists every response that changes.", "dim"))
