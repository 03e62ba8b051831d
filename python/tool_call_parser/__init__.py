"""Fast, exact parsing of tool calls in language model responses.

`parse_tool_call` and `extract_tool_call` replace the functions of the same names in Atropos.
`Parser` gives every call of a response, in every major format, whole, streamed or in batches.
"""

from tool_call_parser._core import (
    FORMATS,
    REPAIRS,
    ArrowResults,
    Event,
    Format,
    Parser,
    ParseResult,
    Segment,
    Stream,
    ToolCall,
    __version__,
    detect_format,
    extract_tool_call,
    parse_tool_call,
)

__all__ = [
    "FORMATS",
    "REPAIRS",
    "ArrowResults",
    "Event",
    "Format",
    "ParseResult",
    "Parser",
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
    from tool_call_parser._status import Status
else:

    def __getattr__(name: str) -> object:
        if name != "Status":
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from tool_call_parser._status import Status

        globals()[name] = Status
        return Status
