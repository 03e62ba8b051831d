"""Finds the responses in the input files, and reports the records that have none."""

import json
import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

from tool_call_parser._cli.blocks import Block, read_blocks
from tool_call_parser._cli.terminal import Failure, counted, progress, warn
from tool_call_parser._core import Parser, Records

T = TypeVar("T")

USUAL_FIELDS = ("response", "completion", "output", "result", "messages")

# More threads than this only wait for the one that reads the file.
_THREADS = min(4, os.cpu_count() or 1)
_RECORDS_TO_LOOK_AT = 20


class Response(NamedTuple):
    file: str
    line: int
    path: str
    text: str


@dataclass
class Batch:
    """The responses of one block of a file."""

    file: str
    records: Records
    problems: list[tuple[int, str]]
    first_line: int = 1

    def response(self, index: int) -> Response:
        line, path, text = self.records.response(index)
        return Response(self.file, self.first_line + line, path, text)


@dataclass
class Parsers:
    """The parser for each response: the same, or one with the tools of its record."""

    parser: Parser
    tools_field: str | None = None
    prompt: str | None = None

    def for_batch(self, batch: Batch) -> list[Parser | None]:
        """A record whose tools are unusable is a problem, and its responses get `None`."""
        if self.tools_field is None:
            return [self.parser] * len(batch.records)
        parsers: list[Parser | None] = []
        for index in range(len(batch.records)):
            try:
                parsers.append(self._with_tools(batch.records.values(index, self.tools_field)))
            except (TypeError, ValueError, RecursionError) as error:
                line = batch.records.response(index)[0]
                batch.problems.append((line, f"--tools-field {self.tools_field}: {error}"))
                parsers.append(None)
        return parsers

    def _with_tools(self, found: list[Any]) -> Parser:
        if not found:
            raise ValueError("the record has no such field")
        tools = found if "*" in str(self.tools_field) else found[0]
        # Datasets often store a row's tools as JSON text.
        tools = json.loads(tools) if isinstance(tools, str) else tools
        base = self.parser
        return Parser(base.format, tools, tags=base.tags, repairs=base.repairs)


@dataclass
class Inputs:
    files: Sequence[str]
    field: str | None
    other_fields: Sequence[str | None] = ()
    shows_progress: bool = True
    bad_records: int = 0

    def each(self, work: Callable[[Batch], T]) -> Iterator[tuple[Batch, T]]:
        """Every batch in order, with what `work` made of it on another thread."""
        responses = textless = 0
        with ThreadPoolExecutor(_THREADS) as pool:
            for file in self.files:
                first_line = 1
                with progress(file, wanted=self.shows_progress) as show_progress:
                    for block, future in self._submit(file, pool, work):
                        batch, made = future.result()
                        batch.first_line = first_line
                        first_line += block.lines + batch.records.lines
                        self._report_problems(batch)
                        show_progress(block.share_done)
                        responses += len(batch.records)
                        textless += batch.records.textless
                        yield batch, made
        if textless:
            warn(
                f"Left out: {counted(textless, 'message')} of the model with no text under "
                '"content". Calls that a server has already parsed are not read.'
            )
        elif not responses and not self.bad_records:
            warn("No response was found. Messages count if their role is assistant or agent.")

    def _submit(
        self, file: str, pool: ThreadPoolExecutor, work: Callable[[Batch], T]
    ) -> Iterator[tuple[Block, Future[tuple[Batch, T]]]]:
        """Keeps just enough blocks in hand for the threads to stay busy."""

        def read(block: Block, path: str | None) -> tuple[Batch, T]:
            records = Records(block.data, block.by_lines, path)
            batch = Batch(
                file, records, [(0, block.problem)] if block.problem else records.problems
            )
            return batch, work(batch)

        path = None
        fields = [
            *(USUAL_FIELDS if self.field is None else [self.field]),
            *filter(None, self.other_fields),
        ]
        waiting: deque[tuple[Block, Future[tuple[Batch, T]]]] = deque()
        try:
            for block in read_blocks(file, fields):
                path = _choose_field(file, block, self.field) if path is None else path
                waiting.append((block, pool.submit(read, block, path)))
                if len(waiting) > _THREADS + 1:
                    yield waiting.popleft()
        except OSError as error:
            raise Failure(f"{file} cannot be read: {error.strerror or error}") from None
        yield from waiting

    def _report_problems(self, batch: Batch) -> None:
        for line, problem in sorted(set(batch.problems)):
            self.bad_records += 1
            warn(f"{batch.file}:{batch.first_line + line}: {problem}")


def _choose_field(file: str, block: Block, given: str | None) -> str | None:
    """The path to read, going by the first records. `None` if the block has no record."""
    records = Records(block.data, block.by_lines, None)
    if not records:
        return None
    if given is not None and any(records.values(index, given) for index in range(len(records))):
        return given
    count = min(len(records), _RECORDS_TO_LOOK_AT)
    samples = [records.values(index, "")[0] for index in range(count)]
    objects = [sample for sample in samples if isinstance(sample, dict)]
    usual = [
        name
        for name in USUAL_FIELDS
        if any(isinstance(record.get(name), str | list | dict) for record in objects)
    ]
    if given is not None:
        problem = f"no field {given!r}"
    elif len(usual) > 1:
        problem = f"several usual fields ({', '.join(usual)})"
    elif usual or not objects:
        return "".join(usual)
    else:
        problem = "none of the usual fields"
    fields = list(dict.fromkeys(key for record in objects for key in record))
    raise Failure(
        f"{file} has {problem}. Say with --field where the responses are. "
        f"Its fields are: {', '.join(fields[:50])}"
    )
