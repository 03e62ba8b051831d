"""Turns results into plain values, OpenAI messages and text. The classes' methods call these."""

import json
from itertools import count
from typing import Any

from tool_call_parser._core import FORMATS, REPAIRS, Event, Format, Parser, ParseResult, Segment, ToolCall

_strict = json.JSONEncoder(ensure_ascii=False, allow_nan=False).encode

_MAX_REPR = 400


def strict_json(value: object) -> str:
    """JSON that every reader accepts: non-finite numbers as strings, lone surrogates escaped."""
    try:
        text = _strict(value)
    except ValueError:
        text = _strict(json.loads(json.dumps(value), parse_constant=str))
    return text if text.isascii() else text.encode("utf-8", "backslashreplace").decode()


def call_to_dict(call: ToolCall) -> dict[str, Any]:
    return {
        "name": call.name,
        "arguments": call.arguments,
        "id": call.id,
        "status": call.status.value,
        "error": call.error,
        "repairs": list(call.repairs),
        "span": list(call.span),
        "raw": call.raw,
    }


def result_to_dict(result: ParseResult) -> dict[str, Any]:
    return {
        "calls": [call_to_dict(call) for call in result.calls],
        "attempts": [call_to_dict(attempt) for attempt in result.attempts],
        "content": result.content,
        "reasoning": result.reasoning,
    }


def result_to_openai(result: ParseResult) -> dict[str, Any]:
    if not result.calls:
        return {"role": "assistant", "content": result.content}
    written = {call.id for call in result.calls}
    unused = (id for id in map("call_{}".format, count()) if id not in written)
    tool_calls = [
        {
            "id": call.id or next(unused),
            "type": "function",
            "function": {"name": call.name, "arguments": strict_json(call.arguments)},
        }
        for call in result.calls
    ]
    return {"role": "assistant", "content": result.content or None, "tool_calls": tool_calls}


def _brief(value: object) -> str:
    text = repr(value)
    return text if len(text) <= _MAX_REPR else f"{text[:_MAX_REPR]}…"


def _describe(owner: object, always: dict[str, object], **if_set: object) -> str:
    fields = always | {name: value for name, value in if_set.items() if value}
    listed = ", ".join(f"{name}={_brief(value)}" for name, value in fields.items())
    return f"{type(owner).__name__}({listed})"


def call_repr(call: ToolCall) -> str:
    always = {"name": call.name, "arguments": call.arguments, "status": call.status.value}
    return _describe(call, dict(always), error=call.error, repairs=call.repairs, id=call.id)


def result_repr(result: ParseResult) -> str:
    always: dict[str, object] = {"attempts": result.attempts}
    return _describe(result, always, content=result.content, reasoning=result.reasoning)


def segment_repr(segment: Segment) -> str:
    always = {"kind": segment.kind, "span": segment.span, "text": segment.text}
    return _describe(segment, dict(always), opened=segment.opened, closed=segment.closed)


def event_repr(event: Event) -> str:
    return _describe(event, {"kind": event.kind}, name=event.name, text=event.text, call=event.call)


def parser_repr(parser: Parser) -> str:
    format = parser.declaration
    is_named = parser.tags or (format.name in FORMATS and format == Format.named(format.name))
    options = [repr(format.name if is_named else format)]
    if parser.tools:
        options.append(f"tools=<{len(parser.tools)}>")
    if parser.tags:
        options.append(f"tags={parser.tags!r}")
    if parser.repairs != REPAIRS:
        options.append(f"repairs={parser.repairs or False!r}")
    if parser.validate:
        options.append("validate=True")
    if parser.calls_in_reasoning:
        options.append("calls_in_reasoning=True")
    return f"Parser({', '.join(options)})"
