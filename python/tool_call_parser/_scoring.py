"""The parts of scoring that are simplest in Python. The classes' methods call these."""

from typing import Any, Literal

from tool_call_parser import _objects
from tool_call_parser._core import Parser, ParseResult, Score, Scorer, ToolCall
from tool_call_parser._export import _brief, _describe
from tool_call_parser._wildcards import Anything, OneOf


def to_data(value: object) -> object:
    """An object in a response or in ground truth, as one of JSON's types."""
    if isinstance(value, ParseResult):
        # A bare `[]` would say that the model chose to make no call.
        return value.to_dict() if value.truncated and not value.attempts else value.attempts
    if isinstance(value, ToolCall):
        return {"name": value.name, "arguments": value.arguments, "status": value.status}
    if isinstance(value, Anything | OneOf):
        return value.to_dict()
    try:
        return _objects.to_data(value)
    except TypeError:
        problem = f"a value must be of one of JSON's types, not {type(value).__name__}"
        raise TypeError(problem) from None


def without_filling(column: object, rows: list[object]) -> list[object]:
    """The `rows` of a column. A struct of Arrow or Polars has the keys of every row, with nulls."""

    def given(value: object) -> object:
        if isinstance(value, dict):
            return {key: given(inner) for key, inner in value.items() if inner is not None}
        return list(map(given, value)) if isinstance(value, list) else value

    # A column of pandas has the interface too, but can hold Python's own dicts.
    is_arrow = hasattr(column, "__arrow_c_stream__") or hasattr(column, "__arrow_c_array__")
    return list(map(given, rows)) if is_arrow and not hasattr(column, "iloc") else rows


def preset(name: Literal["bfcl", "toolrl"], parser: Parser, underscores: bool) -> Scorer:
    """What the pickle of a preset calls."""
    return Scorer.preset(name, parser, underscores)


def score_to_dict(score: Score) -> dict[str, Any]:
    return {
        "ok": score.ok,
        "value": score.value,
        "precision": score.precision,
        "recall": score.recall,
        "f1": score.f1,
        "reason": score.reason.value,
        "message": score.message,
        "pairs": [list(pair) for pair in score.pairs],
    }


def score_repr(score: Score) -> str:
    always = {"ok": score.ok, "value": score.value, "reason": score.reason.value}
    return _describe(score, always, message=score.message)


def scorer_repr(name: str | None, parser: Parser, options: dict[str, object]) -> str:
    listed = ", ".join([repr(parser), *(f"{key}={value!r}" for key, value in options.items())])
    return f"Scorer.preset({name!r}, {listed})" if name else f"Scorer({listed})"


def expected_repr(calls: object, tools: list[object] | None) -> str:
    return f"<Expected {_brief(calls)}{f', tools=<{len(tools)}>' if tools else ''}>"
