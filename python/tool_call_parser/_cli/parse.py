"""`parse`: a line of JSON for each response."""

from collections.abc import Sequence
from typing import IO

from tool_call_parser._cli.inputs import Batch, Inputs, Place
from tool_call_parser._cli.terminal import json_line

# No field of these names can be kept. Any other takes the place of the output's key of its name.
OWN_KEYS = (*Place._fields, "calls", "attempts", "content", "reasoning")


def write_results(inputs: Inputs, keep: Sequence[str], by_turns: bool, out: IO[bytes]) -> None:
    def lines(batch: Batch) -> bytes:
        written = []
        for line, path, values, turns in inputs.reader.results(batch.records, keep):
            kept = dict(zip(keep, values, strict=True))
            record = Place(batch.file, line, path)._asdict() | kept
            for turn, result in enumerate(turns):
                number = {"turn": turn} if by_turns else {}
                written.append(json_line(record | number | result.to_dict() | kept))
        return b"".join(written)

    out.writelines(written for _, written in inputs.each(lines))
    inputs.warn_of_missing()
