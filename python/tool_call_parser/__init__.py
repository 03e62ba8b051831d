"""Fast, exact parsing of tool calls in language model responses.

`parse_tool_call` and `extract_tool_call` replace the functions of the same names in Atropos.
`Parser` gives every call of a response, in every major format, whole, streamed or in batches.
`Scorer` compares those calls with the expected ones.
"""

from tool_call_parser._core import (
    FORMATS,
    REPAIRS,
    ArrowResults,
    Event,
    Expected,
    Format,
    Parser,
    ParseResult,
    Score,
    Scorer,
    Segment,
    Stream,
    ToolCall,
    __version__,
    detect_format,
    extract_tool_call,
    parse_tool_call,
)

__all__ = [
    "ANY",
    "FORMATS",
    "REPAIRS",
    "ArrowResults",
    "Event",
    "Expected",
    "Format",
    "OneOf",
    "ParseResult",
    "Parser",
    "Reason",
    "Score",
    "Scorer",
    "Segment",
    "Status",
    "Stream",
    "ToolCall",
    "__version__",
    "detect_format",
    "extract_tool_call",
    "parse_tool_call",
]

# Importing `typing` or `enum` takes longer than importing this whole package.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from tool_call_parser._reason import Reason
    from tool_call_parser._status import Status
    from tool_call_parser._wildcards import ANY, OneOf
else:
    _LAZY = {"ANY": "_wildcards", "OneOf": "_wildcards", "Reason": "_reason", "Status": "_status"}

    def __getattr__(name: str) -> object:
        if name not in _LAZY:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from importlib import import_module

        globals()[name] = value = getattr(import_module(f"{__name__}.{_LAZY[name]}"), name)
        return value

    def __dir__() -> list[str]:
        return sorted({*globals(), *_LAZY})
