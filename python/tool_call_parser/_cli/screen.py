"""What screens are made of. All text goes in as `Text`, which rich never reads as markup."""

import textwrap
from collections.abc import Iterable, Mapping, Sequence

from rich.cells import cell_len, set_cell_size
from rich.console import Console
from rich.table import Table
from rich.text import Text

from tool_call_parser._cli.inputs import Place
from tool_call_parser._cli.terminal import counted, printable

# Text, perhaps with its style.
Part = str | tuple[str, str]

INDENT = "  "
_BAR_WIDTH = 24
_MOST_ROWS = 4
_MOST_GROUPS = 30


def top(counts: Mapping[str, int], noun: str) -> list[tuple[str, int]]:
    """The first few of ranked counts, and the sum of the rest."""
    rows = list(counts.items())
    shown, rest = rows[: _MOST_ROWS - 1], rows[_MOST_ROWS - 1 :]
    if len(rest) <= 1:
        return rows
    return [*shown, (f"{len(rest):,} other {noun}", sum(count for _, count in rest))]


class Screen:
    def __init__(self) -> None:
        self.console = Console(highlight=False)
        self.rows = 0
        self._headline: Sequence[Part] = ()
        self._bars: list[tuple[str, str, int, float, str]] = []

    def fits(self, rows: int) -> bool:
        """Whether the first line is still in sight after this many more."""
        return not self.console.is_terminal or self.rows + rows < self.console.height

    def line(self, *parts: Part, wraps: bool = True) -> None:
        styled = [(part, "") if isinstance(part, str) else part for part in parts]
        text = Text.assemble(*((printable(text), style) for text, style in styled))
        self.rows += 1 + wraps * (max(text.cell_len - 1, 0) // self.console.width)
        self.console.print(text, no_wrap=not wraps, overflow="fold" if wraps else "ellipsis")

    def start(self, *headline: Part) -> None:
        self._headline = headline
        self.line(*headline)

    def finish(self) -> None:
        """Repeats the headline if it has scrolled out of sight."""
        if not self.fits(0):
            self.line()
            self.line(*self._headline)

    def note(self, count: int, noun: str, what: str) -> None:
        if count:
            self.line((f"{counted(count, noun)} {what}.", "yellow"))

    def warn(self, warning: str) -> None:
        self.line((f"Warning: {warning}", "bold yellow"))

    def paragraph(self, text: str) -> None:
        """Up to three indented lines."""
        width = max(self.console.width - len(INDENT), 20)
        for part in textwrap.wrap(printable(text), width, max_lines=3):
            self.line(INDENT + part, wraps=False)

    def add_bars(self, title: str, rows: Iterable[tuple[str, int]], total: int, style: str) -> None:
        for label, count in rows:
            self._bars.append((title, printable(label), count, count / max(total, 1), style))
            title = ""

    def show_bars(self) -> None:
        if not self._bars:
            return
        # Labels come before bars, down to half the bars' width.
        numbers = max(len(f"{count:,}") for _, _, count, _, _ in self._bars)
        room = self.console.width - len("Responses  " + "  " + "  100%  ") - numbers
        labels = min(max(cell_len(row[1]) for row in self._bars), max(room - _BAR_WIDTH // 2, 10))
        width = max(min(room - labels, _BAR_WIDTH), 1)
        table = Table.grid(padding=(0, 2))
        table.add_column(style="bold", no_wrap=True)
        table.add_column(no_wrap=True, max_width=labels)
        table.add_column(justify="right", no_wrap=True)
        table.add_column(justify="right", no_wrap=True, style="dim")
        table.add_column(no_wrap=True)
        block = "#" if self.console.options.ascii_only else "█"
        for title, label, count, share, style in self._bars:
            bar = Text(block * max(round(share * width), count > 0), style)
            percent = "<1%" if 0 < share < 0.01 else f"{share:.0%}"
            table.add_row(title, Text(label), f"{count:,}", percent, bar)
        self._show(table)

    def show_groups(self, headings: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
        """A table with a name and some figures in each row."""
        if not rows:
            return
        shown = [[printable(cell) for cell in row] for row in [headings, *rows[:_MOST_GROUPS]]]
        figures = sum(max(map(len, column)) + 2 for column in list(zip(*shown, strict=True))[1:])
        room = max(self.console.width - figures, 10)
        table = Table.grid(padding=(0, 2))
        for index in range(len(headings)):
            table.add_column(justify="right" if index else "left", no_wrap=True)
        for index, (name, *cells) in enumerate(shown):
            table.add_row(*map(Text, [_tail(name, room), *cells]), style="" if index else "bold")
        self._show(table)
        if more := len(rows[_MOST_GROUPS:]):
            self.line((f"--json has {counted(more, 'more group')}.", "dim"))

    def _show(self, table: Table) -> None:
        self.line()
        self.console.print(table)
        self.rows += table.row_count

    def heading(self, title: tuple[str, str], joint: str, place: Place) -> None:
        """Says where an example is. The place is cut from the left to fit."""
        inner_path = f" ({place.path})" if "." in place.path else ""
        room = max(self.console.width - len(title[0] + joint), 20)
        self.line(title, joint, _tail(f"{place.file}:{place.line}{inner_path}", room), wraps=False)

    def show_spot(self, text: str, at: int) -> None:
        """The text around a fault, with a caret under it."""
        room = max(20, self.console.width - len(INDENT) - 1)
        before = printable(text[max(0, at - room) : at])
        while cell_len(before) > room * 3 // 4:
            before = before[1:]
        after = set_cell_size(printable(text[at : at + room]), room - cell_len(before)).rstrip()
        self.line(INDENT + before, (after[:1], "reverse red"), after[1:], wraps=False)
        self.line(INDENT + " " * cell_len(before), ("^", "bold red"))

    def show_pair(self, texts: Mapping[str, str], skipped: int = 0) -> None:
        """Two labelled texts, one above the other, without their first `skipped` characters."""
        width = max(map(len, texts))
        for label, text in texts.items():
            shown = text if skipped <= 3 else f"...{text[skipped:]}"
            self.line((f"{INDENT}{label:{width}} ", "dim"), shown[:1000], wraps=False)


def _tail(text: str, room: int) -> str:
    return text if len(text) <= room else f"...{text[3 - room :]}"
