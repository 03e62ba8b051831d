"""Cuts an input file of any supported kind into blocks of whole records."""

import codecs
import gzip
import io
import os
import re
import shutil
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial
from itertools import chain
from tempfile import SpooledTemporaryFile, TemporaryFile
from typing import IO, cast

import click

from tool_call_parser._cli.terminal import Failure
from tool_call_parser._core import Framer, Records

MAX_RECORD = 256 << 20
_CHUNK = 1 << 20

# An array, or an object whose first line is only its brace, is not JSON Lines, unless the array
# ends with its line and another follows.
_SPANS_LINES = re.compile(rb'\s*(\[(?![^\n]*\][ \r]*\n\s*[\[{])\s*[\[\]{"]|\{\s*\n)')

# A header of names, with no record of JSON after it.
_TABLE = re.compile(rb'(?:[\w" .:-]*[,;\t])+[\w" .:-]*\r?\n(?!\s*[\[{])')

# A header of one name, and later a value in CSV's quotes: it doubles a quote or spans lines.
_COLUMN = re.compile(rb'"?[\w.-]+"?\r?(?=\n(?!\s*[\[{]))(?s:.*?)\n"(?:[^"\\\n]|\\.)*(?:""|\n)')

_UNSUPPORTED = {
    b"\x28\xb5\x2f\xfd": "compressed with zstd",
    b"\xfd7zXZ": "compressed with xz",
    b"BZh": "compressed with bzip2",
    b"PK\x03\x04": "a zip archive",
    b"ARROW1": "an Arrow file",
    b"\xff\xff\xff\xff": "an Arrow stream",
    b"PAR1": "gzipped Parquet",
    codecs.BOM_UTF16_LE: "UTF-16",
    codecs.BOM_UTF16_BE: "UTF-16",
}


@dataclass
class Block:
    """Whole records, or else the line of a problem and what it is."""

    read: Callable[[], Records] = Records
    problem: tuple[int, str] | None = None
    share_done: float | None = None
    columns: Sequence[str] = ()


def read_blocks(path: str, fields: Sequence[str]) -> Iterator[Block]:
    """The blocks of a file, or of standard input for "-". Its content says what kind it is.

    Of a Parquet file, only the columns that the paths in `fields` start in are read.
    """
    with click.open_file(path, "rb") as opened:
        file = cast(io.BufferedReader, opened)
        size = os.fstat(file.fileno()).st_size if file.seekable() else 0
        # A slow pipe may have less than this so far.
        head = file.peek(4)[:4]
        if head and b"PAR1".startswith(head):
            with nullcontext(file) if size else TemporaryFile() as seekable:
                if not size:
                    shutil.copyfileobj(file, seekable)
                yield from _parquet_blocks(path, seekable, fields)
            return
        is_gzip = head.startswith(b"\x1f")
        for block in _json_blocks(path, gzip.GzipFile(fileobj=file) if is_gzip else file):
            block.share_done = file.tell() / size if size else None
            yield block


class _Chunks:
    """The bytes of a file. A damaged gzip stream ends them, and leaves `problem`."""

    def __init__(self, file: io.BufferedIOBase) -> None:
        self._file = file
        self.problem: str | None = None

    def __iter__(self) -> Iterator[bytes]:
        parts, size = [], 0
        try:
            # `read` would lose what it had decompressed before the damage.
            while part := self._file.read1(_CHUNK):
                parts.append(part)
                size += len(part)
                if size >= _CHUNK:
                    yield b"".join(parts)
                    parts, size = [], 0
        except (EOFError, gzip.BadGzipFile, zlib.error) as error:
            self.problem = f"the gzip data is damaged or cut off: {error}"
        yield b"".join(parts)


class _Unfinished:
    """The start of a record. A long one waits on disk until it is known to fit the limit."""

    def __init__(self, spool: IO[bytes], by_lines: bool) -> None:
        self._spool, self._by_lines = spool, by_lines
        self._size = self._lines = 0
        self.line = 1

    def _fits(self) -> bool:
        return self._size <= MAX_RECORD + len(b"\r\n")

    def add(self, part: bytes) -> None:
        self._size += len(part)
        self._lines += part.count(b"\n")
        if self._fits():
            self._spool.write(part)

    def finish(
        self, chunk: bytes = b"", start: int = 0, end: int = 0, lines: int = 0
    ) -> Iterator[Block]:
        """Ends the record. The `lines` of `chunk[start:end]` have more records, which are whole."""
        record, line = b"", self.line
        self._spool.seek(0)
        if self._fits():
            record = self._spool.read(self._size)
            self._spool.seek(0)
        else:
            problem = f"the record is larger than the limit of {MAX_RECORD >> 20} MiB"
            yield Block(problem=(line, problem))
            line += self._lines
        self.line += self._lines + lines
        self._size = self._lines = 0
        yield Block(partial(Records.from_json, record, chunk, start, end, self._by_lines, line))


def _refuse_other_kinds(path: str, head: bytes) -> None:
    kinds = [kind for signature, kind in _UNSUPPORTED.items() if head.startswith(signature)]
    if b"\0" in head[:2] and head[2:4].strip(b"\0"):
        kinds.append("UTF-16")
    if any(pattern.match(head, 0, 1 << 16) for pattern in (_TABLE, _COLUMN)):
        kinds.append("CSV")
    if b"}\r{" in head and b"\n" not in head.rstrip():
        raise Failure(f"{path} ends its lines with CR alone. Save it with LF or CRLF.")
    if kinds:
        raise Failure(
            f"{path} is {kinds[0]}. Save it as JSON in UTF-8, gzipped or not, or Parquet."
        )


def _json_blocks(path: str, file: io.BufferedIOBase) -> Iterator[Block]:
    source = _Chunks(file)
    chunks = iter(source)
    head = next(chunks).removeprefix(codecs.BOM_UTF8)
    _refuse_other_kinds(path, head)
    by_lines = not _SPANS_LINES.match(head)
    framer = Framer(by_lines)
    with SpooledTemporaryFile(8 * _CHUNK) as spool:
        unfinished = _Unfinished(spool, by_lines)
        for chunk in chain([head], chunks):
            first, last, lines = framer.ends(chunk) or (0, 0, 0)
            if last:
                unfinished.add(chunk[:first])
                yield from unfinished.finish(chunk, first, last, lines)
            unfinished.add(chunk[last:])
        yield from unfinished.finish()
    if source.problem:
        yield Block(problem=(unfinished.line, source.problem))
    elif framer.is_inside_array:
        problem = (
            "the array never ends: the file is cut off, or a record that lacks a closing "
            "bracket has swallowed those after it"
        )
        yield Block(problem=(unfinished.line, problem))


def _parquet_blocks(path: str, file: IO[bytes], fields: Sequence[str]) -> Iterator[Block]:
    try:
        from tool_call_parser._cli import parquet
    except ImportError:
        raise Failure("Parquet needs pyarrow: install tool-call-parser[cli].") from None
    try:
        table, done = parquet.Table(file, _CHUNK), 0
        for rows in table.batches(fields):
            read = partial(Records.from_arrow, rows, done + 1)
            done += len(rows)
            yield Block(read, share_done=done / table.rows, columns=table.columns)
    except parquet.ERRORS as error:
        raise Failure(f"{path} cannot be read as Parquet: {error}") from None
