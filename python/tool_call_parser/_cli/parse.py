"""`parse`: a line of JSON for each response."""

from collections.abc import Sequence
from typing import IO

import click

from tool_call_parser._cli.inputs import Batch, Inputs, Place
from tool_call_parser._cli.terminal import json_line
from tool_call_parser._core import Parser


def check_kept(keep: Sequence[str], by_turns: bool) -> None:
    own = {*Place._fields, *Parser().parse("").to_dict(), *["turn"] * by_turns}
    if clash := own.intersection(keep):
        raise click.UsageError(f"--keep {min(clash)} would replace a key of the output.")


def write_results(inputs: Inputs, keep: Sequence[str], by_turns: bool, out: IO[bytes]) -> None:
    def lines(batch: Batch) -> bytes:
        written = []
        for line, path, kept, turns in inputs.reader.results(batch.records, keep):
            record = Place(batch.file, line, path)._asdict() | dict(zip(keep, kept, strict=True))
            for turn, result in enumerate(turns):
                number = {"turn": turn} if by_turns else {}
                written.append(json_line(record | number | result.to_dict()))
        return b"".join(written)

    out.writelines(written for _, written in inputs.each(lines))
    inputs.warn_of_missing()
