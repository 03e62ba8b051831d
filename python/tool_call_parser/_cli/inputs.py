"""Runs the work on each block of the input files, and reports the records that were left out."""

import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

from tool_call_parser._cli.blocks import Block, read_blocks
from tool_call_parser._cli.fields import FIELDS_TO_LOOK_AT, choose_field, field_of_calls
from tool_call_parser._cli.terminal import Failure, counted, progress, warn
from tool_call_parser._core import Reader, Records

# More threads than this only wait for the one that reads the file.
_THREADS = min(4, os.cpu_count() or 1)
_RECORDS_TO_LOOK_AT = 20
_MOST_HELD = 1000


class Place(NamedTuple):
    file: str
    line: int
    path: str


class Batch(NamedTuple):
    """The records of one block of a file."""

    file: str
    records: Records


class _Problems:
    """Those of one file. They wait for its first good record: with none, the file is at fault."""

    def __init__(self, file: str) -> None:
        self._file = file
        self._held: list[tuple[int, str]] | None = []
        self.count = 0

    def add(self, problems: list[tuple[int, str]], has_good_record: bool) -> None:
        if has_good_record:
            self._release()
        self.count += len(problems)
        if self._held is None:
            self._show(sorted(problems))
        else:
            self._held += sorted(problems)[: _MOST_HELD - len(self._held)]

    def finish(self, fields: Sequence[str]) -> None:
        if self._held and self.count > 1:
            line, problem = self._held[0]
            raise Failure(
                f"{self._file} has no record that can be used. Line {line}: {problem}."
                + _listing(fields)
            )
        self._release()

    def _release(self) -> None:
        if self._held:
            self._show(self._held)
            if more := self.count - len(self._held):
                warn(f"{self._file}: the next {counted(more, 'record')} could not be used either")
        self._held = None

    def _show(self, problems: list[tuple[int, str]]) -> None:
        for line, problem in problems:
            warn(f"{self._file}:{line}: {problem}")


@dataclass
class Files:
    """Files of records. `paths` are all that is read of them."""

    files: Sequence[str]
    paths: Sequence[str | None]
    shows_progress: bool = True
    needs_records: bool = False
    bad_records: int = 0
    _fields: Sequence[str] = field(default=(), init=False)

    def each[T](self, work: Callable[[Batch], T]) -> Iterator[tuple[Batch, T]]:
        """Every batch in order, with what `work` made of it on another thread."""
        with ThreadPoolExecutor(_THREADS) as pool:
            for file in self.files:
                problems, has_records = _Problems(file), False
                with progress(file, wanted=self.shows_progress) as show_progress:
                    for block, future in self._submit(file, pool, work):
                        batch, made = future.result()
                        yield batch, made
                        found = [block.problem] if block.problem else batch.records.problems
                        has_records |= self._has_good_record(batch.records)
                        problems.add(found, has_records)
                        show_progress(block.share_done)
                problems.finish(self._fields)
                if self.needs_records and not has_records:
                    raise Failure(f"{file} has no record that can be used.")
                self.bad_records += problems.count

    def _submit[T](
        self, file: str, pool: ThreadPoolExecutor, work: Callable[[Batch], T]
    ) -> Iterator[tuple[Block, Future[tuple[Batch, T]]]]:
        """Keeps just enough blocks in hand for the threads to stay busy."""

        def run(block: Block, prepare: Callable[[Records], None] | None) -> tuple[Batch, T]:
            batch = Batch(file, block.read())
            if prepare:
                prepare(batch.records)
            return batch, work(batch)

        prepare = None
        waiting: deque[tuple[Block, Future[tuple[Batch, T]]]] = deque()
        try:
            for block in read_blocks(file, [path for path in self._paths() if path is not None]):
                prepare = prepare or self._preparation(file, block)
                waiting.append((block, pool.submit(run, block, prepare)))
                if len(waiting) > _THREADS + 1:
                    yield waiting.popleft()
        except OSError as error:
            raise Failure(f"{file} cannot be read: {error.strerror or error}") from None
        yield from waiting

    def _has_good_record(self, records: Records) -> bool:
        return len(records) > 0

    def _paths(self) -> Sequence[str | None]:
        return self.paths

    def _preparation(self, file: str, block: Block) -> Callable[[Records], None] | None:
        """What to do first with the records of this block, and of the rest of its file."""
        return None


@dataclass(kw_only=True)
class Inputs(Files):
    """Files of records that have responses, at the path `responses_at` or in a usual field."""

    reader: Reader
    responses_at: str | None
    expected_at: str | None = None
    missing: int = 0

    def each[T](self, work: Callable[[Batch], T]) -> Iterator[tuple[Batch, T]]:
        responses = 0
        for batch, made in super().each(work):
            responses += batch.records.responses
            self.missing += batch.records.missing
            yield batch, made
        if not (responses or self.missing or self.bad_records):
            warn("No response was found.")

    def warn_of_missing(self) -> None:
        if self.missing:
            left_out = counted(self.missing, "missing response")
            warn(f"Left out: {left_out}, null or with no turn of the model's.")

    def _has_good_record(self, records: Records) -> bool:
        """Missing responses do not show that the file is of the right kind."""
        return records.responses > 0

    def _paths(self) -> Sequence[str | None]:
        wanted = FIELDS_TO_LOOK_AT if self.responses_at is None else [self.responses_at]
        return [*self.paths, *wanted]

    def _preparation(self, file: str, block: Block) -> Callable[[Records], None] | None:
        records = block.read()
        if not records:
            return None
        objects = [it for it in records.first(_RECORDS_TO_LOOK_AT) if isinstance(it, dict)]
        self._fields = block.columns or list({key: None for it in objects for key in it})
        try:
            return self._find_responses(records, objects)
        except LookupError as problem:
            advice = f"Say with --field where the responses are.{_listing(self._fields)}"
            raise Failure(f"{file} has {problem}. {advice}") from None

    def _find_responses(
        self, records: Records, objects: list[dict[str, object]]
    ) -> Callable[[Records], None]:
        is_chosen = self.responses_at is None
        path = choose_field(objects, self.expected_at) if is_chosen else self.responses_at or ""
        if not (is_chosen or records.have(path)):
            raise LookupError(f"no field {path!r}")
        is_encoded = records.have_encoded_messages(path)
        prepare = partial(self.reader.prepare, field=path, is_encoded=is_encoded)
        if is_chosen and path and (key := field_of_calls(objects, self.expected_at)):
            prepare(records)
            found = self.reader.results(records, [])
            if not any(turn.attempts for *_, turns in found for turn in turns):
                raise LookupError(f"calls in {key!r}, and none was found in {path!r}")
        return prepare


def _listing(fields: Sequence[str]) -> str:
    return f" Its fields are: {', '.join(fields[:50])}" if fields else ""
