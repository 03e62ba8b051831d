"""The reprs of the extension's classes, whose methods call these."""

from tool_call_parser._core import (
    FORMATS,
    REPAIRS,
    Event,
    Format,
    Parser,
    ParseResult,
    Segment,
    ToolCall,
)

_MAX_REPR = 400


def _brief(value: object) -> str:
    text = repr(value)
    return text if len(text) <= _MAX_REPR else f"{text[:_MAX_REPR]}…"


def _describe(owner: object, always: dict[str, object], **if_set: object) -> str:
    fields = always | {name: value for name, value in if_set.items() if value}
    listed = ", ".join(f"{name}={_brief(value)}" for name, value in fields.items())
    return f"{type(owner).__name__}({listed})"


def call_repr(call: ToolCall) -> str:
    always = {"name": call.name, "arguments": call.arguments, "status": call.status.value}
    labels = {"id": call.id, "server": call.server}
    return _describe(call, dict(always), error=call.error, repairs=call.repairs, **labels)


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
