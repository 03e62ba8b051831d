"""What the command writes. Users' text passes through here, so that it stays text."""

import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import click

from tool_call_parser._core import strict_json

# What JSON leaves unescaped but a terminal or a line reader acts on: DEL, C1 controls, line
# separators and changes of text direction.
_ACTIVE = re.compile("[\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


class Failure(click.ClickException):
    """Something that stops the command, as opposed to one bad record."""

    exit_code = 2

    def __init__(self, message: str) -> None:
        super().__init__(printable(message))


def printable(text: str) -> str:
    """`text` on one line, with everything that is not a visible character spelled out."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def warn(message: str) -> None:
    print(printable(message), file=sys.stderr)


def inert(json: bytes) -> bytes:
    """The same JSON, with nothing in it that a terminal acts on."""
    if json.isascii() and b"\x7f" not in json:
        return json
    return _ACTIVE.sub(lambda match: f"\\u{ord(match[0]):04x}", json.decode()).encode()


def json_line(value: object) -> bytes:
    return inert(f"{strict_json(value)}\n".encode())


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


@contextmanager
def progress(name: str, *, wanted: bool) -> Iterator[Callable[[float | None], None]]:
    """Gives a function to call with the share of a file that is done, if that is known."""
    if not (wanted and sys.stderr.isatty()):
        yield lambda _share: None
        return
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bars:
        task = bars.add_task(escape(printable(Path(name).name)[-30:]), total=None)
        yield lambda share: bars.update(task, total=share and 1, completed=share)
