"""The three subcommands and their options."""

import io
import json
import os
import signal
import sys
from collections.abc import Callable
from pathlib import Path
from stat import S_ISREG
from typing import Any, TypeVar

import click

from tool_call_parser import Parser, __version__
from tool_call_parser._cli.compare import make_comparison
from tool_call_parser._cli.parse import OWN_KEYS, output, write_results
from tool_call_parser._cli.report import make_report
from tool_call_parser._cli.responses import USUAL_FIELDS, Inputs, Parsers
from tool_call_parser._cli.terminal import Failure, json_line

F = TypeVar("F", bound=Callable[..., Any])


def _all_of(*decorators: Callable[[F], F]) -> Callable[[F], F]:
    def decorate(function: F) -> F:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return decorate


_input_options = _all_of(
    click.argument(
        "files",
        metavar="FILE...",
        nargs=-1,
        required=True,
        type=click.Path(exists=True, dir_okay=False, allow_dash=True),
    ),
    click.option(
        "--field",
        metavar="PATH",
        help="Where a record has its text or messages, such as choices.*.message. "
        f"By default, the one of {', '.join(USUAL_FIELDS)} that it has.",
    ),
)
_parser_options = _all_of(
    click.option(
        "--format", metavar="F", help="The format of the calls, or auto. [default: hermes]"
    ),
    click.option("--model", metavar="M", help="A model's name, in place of --format."),
    click.option(
        "--tools",
        type=click.Path(exists=True, dir_okay=False),
        help="A JSON file with the list of tools.",
    ),
    click.option("--tools-field", metavar="PATH", help="Where each record has its own tools."),
    click.option("--tag", "tags", metavar="NAME", multiple=True, help="Replaces tool_call."),
    click.option("--prompt", metavar="TEXT", help="How the prompts ended, such as <think>."),
    click.option("--no-repairs", is_flag=True, help="Forgive no deviation from the format."),
)
_json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")


def _parsers(
    format: str | None = None,
    model: str | None = None,
    tools: str | None = None,
    tools_field: str | None = None,
    tags: tuple[str, ...] = (),
    prompt: str | None = None,
    no_repairs: bool = False,
) -> Parsers:
    if format and model:
        raise click.UsageError("Give --format or --model, not both.")
    if tools and tools_field:
        raise click.UsageError("Give --tools or --tools-field, not both.")
    try:
        listed = json.loads(Path(tools).read_bytes()) if tools else None
    except (ValueError, RecursionError) as error:
        raise Failure(f"{tools} is not valid JSON: {error}") from None
    # A saved request, or an MCP listing, has the list under this key.
    listed = listed.get("tools", listed) if isinstance(listed, dict) else listed
    try:
        name = Parser.for_model(model).format if model else format or "hermes"
        return Parsers(Parser(name, listed, tags=tags, repairs=not no_repairs), tools_field, prompt)
    except (TypeError, ValueError) as error:
        raise Failure(str(error)) from None


class _Group(click.Group):
    def invoke(self, context: click.Context) -> None:
        """Runs a subcommand, which returns its inputs, and turns what happened into a status."""
        if sys.stdout is None:
            raise Failure("Standard output is closed.")
        # As for Ctrl-C, unfinished output is removed on the way out.
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        sys.stdin = sys.stdin or Path(os.devnull).open()  # noqa: SIM115 - for the process's life
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")
        try:
            inputs: Inputs = super().invoke(context)
            sys.stdout.flush()
        except BrokenPipeError:
            raise  # click ends quietly on this one.
        except OSError as error:
            raise Failure(str(error)) from None
        context.exit(1 if inputs.bad_records else 0)


@click.group(cls=_Group, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__)
def command() -> None:
    """Find and explain the tool calls in files of model responses.

    A FILE is JSON Lines or a JSON array, gzipped or not, or Parquet. "-" is standard input.

    The exit status is 1 if bad records were left out, and 2 if the command could not run.
    """


@command.command()
@_input_options
@_parser_options
@click.option("--keep", metavar="PATH", multiple=True, help="An input field to carry along.")
@click.option("-o", "--output", "out", metavar="OUT", help="Write to this file, once complete.")
def parse(
    files: tuple[str, ...],
    field: str | None,
    keep: tuple[str, ...],
    out: str | None,
    **options: Any,
) -> Inputs:
    """Write a line of JSON for each response."""
    if clash := set(keep).intersection(OWN_KEYS):
        raise click.UsageError(f"--keep {min(clash)} would replace a key of the output.")
    parsers = _parsers(**options)
    # A pipe may end in this terminal, where lines and a progress bar would garble each other.
    writes_file = out not in (None, "-") or S_ISREG(os.fstat(sys.stdout.fileno()).st_mode)
    inputs = Inputs(files, field, [*keep, parsers.tools_field], shows_progress=writes_file)
    with output(out, [*files, *filter(None, [options["tools"]])]) as file:
        write_results(inputs, parsers, keep, file)
    return inputs


@command.command()
@_input_options
@_parser_options
@_json_option
def report(files: tuple[str, ...], field: str | None, as_json: bool, **options: Any) -> Inputs:
    """Show what calls were made, and why others failed."""
    parsers = _parsers(**options)
    inputs = Inputs(files, field, [parsers.tools_field])
    made = make_report(inputs, parsers)
    if as_json:
        sys.stdout.buffer.write(json_line(made.to_dict()))
    else:
        # rich takes longer to import than a small file takes to read.
        from tool_call_parser._cli.screens import show_report

        show_report(made)
    return inputs


@command.command()
@_input_options
@click.option("--tag", metavar="NAME", default="tool_call", help="Replaces tool_call.")
@_json_option
def compare(files: tuple[str, ...], field: str | None, tag: str, as_json: bool) -> Inputs:
    """Show what changes on switching from Atropos's parse_tool_call."""
    inputs = Inputs(files, field)
    _parsers(tags=(tag,))  # Refuses a bad tag.
    made = make_comparison(inputs, tag)
    if as_json:
        sys.stdout.buffer.write(json_line(made.to_dict()))
    else:
        from tool_call_parser._cli.screens import show_comparison

        show_comparison(made)
    return inputs
