"""The subcommands. Each returns the number of bad records that it left out."""

import io
import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import click

from tool_call_parser import __version__
from tool_call_parser._cli import options
from tool_call_parser._cli.compare import make_comparison
from tool_call_parser._cli.diff import make_diff
from tool_call_parser._cli.options import INPUT_FILE, Source
from tool_call_parser._cli.output import is_file, output
from tool_call_parser._cli.parse import OWN_KEYS, write_results
from tool_call_parser._cli.report import make_report
from tool_call_parser._cli.score import make_scores, read_partners
from tool_call_parser._cli.terminal import Failure, json_line
from tool_call_parser._core import Join

_SCORER_OPTIONS = "preset underscores order calls arguments tolerance normalize".split()


class _Group(click.Group):
    def invoke(self, context: click.Context) -> None:
        """Runs a subcommand, and turns what happened into a status."""
        if sys.stdout is None:
            raise Failure("Standard output is closed.")
        # As for Ctrl-C, unfinished output is removed on the way out.
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        sys.stdin = sys.stdin or Path(os.devnull).open()  # noqa: SIM115 - for the process's life
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")
        try:
            bad_records = super().invoke(context)
            sys.stdout.flush()
        except BrokenPipeError:
            raise  # click ends quietly on this one.
        except OSError as error:
            raise Failure(str(error)) from None
        context.exit(1 if bad_records else 0)


@contextmanager
def _scratch_file() -> Iterator[Path]:
    with TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        yield Path(folder, "records")


@click.group(cls=_Group, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__)
def command() -> None:
    """Find, explain and score the tool calls in files of model responses.

    A FILE is JSON Lines or a JSON array, gzipped or not, or Parquet. "-" is standard input.

    The exit status is 1 if bad records were left out, and 2 if the command could not run.
    """


@command.command()
@options.input_options
@options.parser_options
@click.option("--keep", metavar="PATH", multiple=True, help="An input field to carry along.")
@click.option("-o", "--output", "out", metavar="OUT", help="Write to this file, once complete.")
def parse(keep: tuple[str, ...], out: str | None, **given: Any) -> int:
    """Write a line of JSON for each response."""
    if clash := set(keep).intersection(OWN_KEYS):
        raise click.UsageError(f"--keep {min(clash)} would replace a key of the output.")
    source = Source(**given)
    inputs = source.inputs(keep=keep)
    inputs.shows_progress = is_file(out)
    with output(out, source.read_files) as file:
        write_results(inputs, keep, source.turns, file)
    return inputs.bad_records


@command.command()
@options.input_options
@options.parser_options
@options.json_option
def report(as_json: bool, **given: Any) -> int:
    """Show what calls were made, and why others failed."""
    source = Source(**given)
    inputs = source.inputs()
    made = make_report(inputs, source.parser.format)
    if as_json:
        sys.stdout.buffer.write(json_line(made))
    else:
        # rich takes longer to import than a small file takes to read.
        from tool_call_parser._cli.screens import show_report

        show_report(made)
    return inputs.bad_records


@command.command()
@options.input_options
@click.option("--expected", metavar="PATH", required=True, help="Where a record has its answer.")
@click.option(
    "--join", "joined", type=INPUT_FILE, multiple=True, help="A file with more of each record."
)
@click.option("--key", metavar="PATH", help="What records are known by. [default: id]")
@click.option("--by", metavar="PATH", help='Count in groups: by a field, or by "file".')
@options.scorer_options
@options.parser_options
@click.option("-o", "--output", "out", metavar="OUT", help="Write each score, for diff.")
@options.json_option
def score(
    expected: str,
    joined: tuple[str, ...],
    key: str | None,
    by: str | None,
    out: str | None,
    as_json: bool,
    **given: Any,
) -> int:
    """Score responses against the expected calls, and show why others failed."""
    if out == "-" and as_json:
        raise click.UsageError("Give -o - or --json, not both.")
    rules = {name: given.pop(name) for name in _SCORER_OPTIONS}
    if rules["preset"] == "bfcl" and not given["tools"]:
        given["tools_field"] = given["tools_field"] or "function"
    source = Source(**given)
    scorer = options.make_scorer(source.parser, **rules)
    sides = source.sides(key or "id", expected, by)
    optional = [*["id"] * (key is None), *["file"] * (by == "file")]
    writing = output(out, [*source.read_files, *joined]) if out else nullcontext()
    with writing as file, _scratch_file() if joined else nullcontext() as scratch:
        join = Join(sides, scratch) if scratch else None
        inputs = source.inputs(sides, scorer=scorer, join=join, optional=optional)
        inputs.expected_at, inputs.shows_progress = expected, out is None or is_file(out)
        inputs.bad_records = read_partners(join, joined, sides) if join else 0
        made = make_scores(inputs, by, file)
        made["unanswered"] = join.unused if join else 0
    made = {"format": source.parser.format, "preset": rules["preset"]} | made
    if as_json:
        sys.stdout.buffer.write(json_line(made))
    elif out != "-":
        from tool_call_parser._cli.screens import show_scores

        show_scores(made, by)
    return inputs.bad_records


@command.command()
@click.argument("first", metavar="A", type=INPUT_FILE)
@click.argument("second", metavar="B", type=INPUT_FILE)
@options.json_option
def diff(first: str, second: str, as_json: bool) -> int:
    """Show what B fixed and broke. Both are files that score -o wrote."""
    with _scratch_file() as scratch:
        made = make_diff(first, second, scratch)
    if as_json:
        sys.stdout.buffer.write(json_line(made))
    else:
        from tool_call_parser._cli.screens import show_diff

        show_diff(made)
    return int(made["bad_records"])


@command.command()
@options.input_options
@click.option("--tag", metavar="NAME", default="tool_call", help="Replaces tool_call.")
@options.json_option
def compare(files: tuple[str, ...], field: str | None, tag: str, as_json: bool) -> int:
    """Show what changes on switching from Atropos's parse_tool_call."""
    inputs = Source(files, field, tags=[tag]).inputs()
    made = make_comparison(inputs, tag)
    if as_json:
        sys.stdout.buffer.write(json_line(made.to_dict()))
    else:
        from tool_call_parser._cli.screens import show_comparison

        show_comparison(made)
    return inputs.bad_records
