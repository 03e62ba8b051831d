"""The options that subcommands share, and the parser and scorer that they describe."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import click

from tool_call_parser import Format, Parser, Scorer
from tool_call_parser._cli.fields import USUAL_FIELDS
from tool_call_parser._cli.inputs import Inputs
from tool_call_parser._cli.terminal import Failure
from tool_call_parser._core import Join, Reader

INPUT_FILE = click.Path(exists=True, dir_okay=False, allow_dash=True)
_EXTENTS = ["exact", "superset", "subset"]
_FINISH_OPTIONS = ("finish_reason", "finish_reason_field")


def _all_of[F: Callable[..., Any]](*decorators: Callable[[F], F]) -> Callable[[F], F]:
    def decorate(function: F) -> F:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return decorate


input_options = _all_of(
    click.argument("files", metavar="FILE...", nargs=-1, required=True, type=INPUT_FILE),
    click.option(
        "--field",
        metavar="PATH",
        help="Where a record has its text or messages, such as choices.*.message. "
        f"By default, the one of {', '.join(USUAL_FIELDS)} that it has.",
    ),
)
parser_options = _all_of(
    click.option(
        "--format", metavar="F", help="A format's name or JSON file, or auto. [default: hermes]"
    ),
    click.option("--model", metavar="M", help="A model's name or folder, in place of --format."),
    click.option(
        "--tools",
        type=click.Path(exists=True, dir_okay=False),
        help="A JSON file with the list of tools.",
    ),
    click.option("--tools-field", metavar="PATH", help="Where each record has its own tools."),
    click.option("--validate", is_flag=True, help="Check arguments against the tools' schemas."),
    click.option("--tag", "tags", metavar="NAME", multiple=True, help="Replaces tool_call."),
    click.option("--prompt", metavar="TEXT", help="How the prompts ended, such as <think>."),
    click.option("--finish-reason", metavar="R", help="Why all responses ended: stop or length."),
    click.option("--finish-reason-field", metavar="PATH", help="Where each record says why."),
    click.option("--turns", is_flag=True, help="Each response is a whole conversation."),
    click.option("--calls-in-reasoning", is_flag=True, help="Count calls inside reasoning."),
    click.option("--no-repairs", is_flag=True, help="Forgive no deviation from the format."),
)
scorer_options = _all_of(
    click.option("--preset", type=click.Choice(["bfcl", "toolrl"]), help="Score as that does."),
    click.option("--underscores", is_flag=True, help="For bfcl: the model saw a.b as a_b."),
    click.option("--order", type=click.Choice(["any", "exact"]), help="Whether order counts."),
    click.option(
        "--calls", type=click.Choice(_EXTENTS), help="Let extra calls pass, or missing ones."
    ),
    click.option(
        "--arguments", type=click.Choice([*_EXTENTS, "ignore"]), help="The same for arguments."
    ),
    click.option("--tolerance", type=float, help="The greatest difference between numbers."),
    click.option(
        "--normalize", type=click.Choice(["case"]), help="Ignore case and outer white space."
    ),
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")


def _read_json(path: str) -> Any:
    try:
        return json.loads(Path(path).read_bytes())
    except (ValueError, RecursionError) as error:
        raise Failure(f"{path} is not valid JSON: {error}") from None


def _format(name: str) -> Format:
    """A built-in format, or else the one that a file declares."""
    try:
        return Format.named(name)
    except ValueError:
        if not (name.lower().endswith(".json") or Path(name).exists()):
            raise
    try:
        return Format.from_dict(_read_json(name))
    except (TypeError, ValueError) as error:
        raise Failure(f"{name} does not declare a format: {error}") from None


@dataclass
class Source:
    """The input options and the parser options."""

    files: Sequence[str]
    field: str | None = None
    format: str | None = None
    model: str | None = None
    tools: str | None = None
    tools_field: str | None = None
    validate: bool = False
    tags: Sequence[str] = ()
    prompt: str | None = None
    finish_reason: str | None = None
    finish_reason_field: str | None = None
    turns: bool = False
    calls_in_reasoning: bool = False
    no_repairs: bool = False

    def __post_init__(self) -> None:
        for names in ("format", "model"), ("tools", "tools_field"), _FINISH_OPTIONS:
            if all(getattr(self, name) for name in names):
                one, other = (name.replace("_", "-") for name in names)
                raise click.UsageError(f"Give --{one} or --{other}, not both.")
        if self.validate and not (self.tools or self.tools_field):
            raise click.UsageError("--validate needs --tools or --tools-field.")
        tools = _read_json(self.tools) if self.tools else None
        # A saved request, or an MCP listing, has the list under this key.
        tools = tools.get("tools", tools) if isinstance(tools, dict) else tools
        options: dict[str, Any] = {
            "tags": self.tags,
            "repairs": not self.no_repairs,
            "validate": self.validate,
            "calls_in_reasoning": self.calls_in_reasoning,
        }
        try:
            if self.model:
                self.parser = Parser.for_model(self.model, tools, **options)
            else:
                self.parser = Parser(_format(self.format or "hermes"), tools, **options)
        except (ImportError, TypeError, ValueError) as error:
            raise Failure(str(error)) from None

    @property
    def read_files(self) -> list[str]:
        """Every file that is read, and so must not be written."""
        named = filter(None, [self.tools, self.format, self.model])
        return [*self.files, *(path for path in named if Path(path).is_file())]

    def sides(
        self, key: str | None = None, expected: str | None = None, group: str | None = None
    ) -> list[str | None]:
        """The paths of the fields beside the responses, in the extension's order."""
        return [key, self.tools_field, self.finish_reason_field, expected, group]

    def inputs(
        self,
        sides: Sequence[str | None] = (),
        keep: Sequence[str] = (),
        scorer: Scorer | None = None,
        join: Join | None = None,
        optional: Sequence[str] = (),
    ) -> Inputs:
        """A record that lacks one of its `sides` is bad, unless that one's path is `optional`."""
        sides = sides or self.sides()
        needed = [None if path in optional else path for path in sides]
        try:
            ending = self.prompt, self.finish_reason
            reader = Reader(scorer or self.parser, sides, needed, join, *ending, self.turns)
        except ValueError as error:
            raise Failure(str(error)) from None
        return Inputs(self.files, [*sides, *keep], reader=reader, responses_at=self.field)


def make_scorer(
    parser: Parser, preset: Literal["bfcl", "toolrl"] | None, underscores: bool, **rules: Any
) -> Scorer:
    rules = {name: value for name, value in rules.items() if value is not None}
    if preset and rules:
        raise click.UsageError(f"A preset has its own rules: leave out --{min(rules)}.")
    if underscores and preset != "bfcl":
        raise click.UsageError("--underscores is for --preset bfcl.")
    try:
        return Scorer.preset(preset, parser, underscores) if preset else Scorer(parser, **rules)
    except ValueError as error:
        raise Failure(str(error)) from None
