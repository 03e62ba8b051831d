"""Where `-o` writes. A file appears only once it is complete, and never in place of an input."""

import gzip
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path
from stat import S_ISREG
from typing import IO

from tool_call_parser._cli.terminal import Failure


def is_file(path: str | None) -> bool:
    """A pipe may end in this terminal, where lines and a progress bar would garble each other."""
    return path not in (None, "-") or S_ISREG(os.fstat(sys.stdout.fileno()).st_mode)


@contextmanager
def output(path: str | None, inputs: Sequence[str]) -> Iterator[IO[bytes]]:
    """Standard output, or a file that appears only once it is complete."""
    if path is None or path == "-":
        _refuse_inputs("standard output", os.fstat(sys.stdout.fileno()), inputs)
        yield sys.stdout.buffer
        return
    if path.endswith(os.sep):
        raise Failure(f"{path} is a folder. Name a file.")
    if Path(path).exists() and not Path(path).is_file():
        # A device or a pipe must not be replaced.
        with Path(path).open("wb") as device:
            yield device
        return
    target = Path(path).resolve()
    if target.exists():
        _refuse_inputs(path, target.stat(), inputs)
    partial = target.with_name(f".{os.urandom(4).hex()}.partial")
    try:
        with partial.open("xb") as file:
            if target.exists():
                partial.chmod(target.stat().st_mode)
            with (
                gzip.GzipFile(target, "wb", fileobj=file)
                if target.suffix == ".gz"
                else nullcontext(file) as out
            ):
                yield out  # type: ignore[misc]
        partial.replace(target)
    except OSError as error:
        raise Failure(f"{path} cannot be written: {error.strerror}") from None
    finally:
        partial.unlink(missing_ok=True)


def _refuse_inputs(name: str, written: os.stat_result, inputs: Sequence[str]) -> None:
    for path in inputs:
        read = os.fstat(sys.stdin.fileno()) if path == "-" else Path(path).stat()
        if S_ISREG(read.st_mode) and os.path.samestat(read, written):
            raise Failure(f"{name} is also an input. Write to another file.")
