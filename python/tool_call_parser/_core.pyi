from collections.abc import Iterable, Mapping, Sequence
from os import PathLike
from typing import Any, Literal, Protocol, Self, TypedDict, Unpack, final, type_check_only

from tool_call_parser._reason import Reason
from tool_call_parser._status import Status

__all__ = [
    "FORMATS",
    "REPAIRS",
    "ArrowResults",
    "Diff",
    "Event",
    "Expected",
    "Format",
    "Framer",
    "Join",
    "ParseResult",
    "Parser",
    "Reader",
    "Records",
    "Score",
    "Scorer",
    "Segment",
    "Stream",
    "ToolCall",
    "__version__",
    "detect_format",
    "extract_tool_call",
    "parse_tool_call",
    "strict_json",
]

# Names, dicts, JSON text, and the objects of libraries that need not be installed.
type _Tools = Iterable[Any]
type _Extent = Literal["exact", "superset", "subset"]
type _SegmentKind = Literal["reasoning", "content", "attempt", "tool_response", "stray", "overrun"]
type _EventKind = Literal["reasoning", "content", "partial", "call"]

__version__: str
FORMATS: tuple[str, ...]
REPAIRS: tuple[str, ...]

def extract_tool_call(text: str, preferred_tags: Iterable[str] | None = None) -> str | None:
    """Return the stripped body of the first closed tag outside reasoning, or None."""

def parse_tool_call(
    response: str,
    available_tools: Iterable[Mapping[str, Any]] | None = None,
    preferred_tags: Iterable[str] | None = None,
) -> tuple[str, dict[str, Any], bool]:
    """Return `(name, arguments, is_error)` for the first tool call in a response."""

def detect_format(text: str) -> str | None:
    """Return the name of the format that a response is in, or None if nothing shows it."""

@final
class ToolCall:
    """One attempt at a tool call. It is a call if its status is "ok"."""

    def __new__(
        cls,
        name: str,
        arguments: dict[str, Any],
        status: str = "ok",
        error: str | None = None,
        error_position: int | None = None,
        repairs: Iterable[str] | None = None,
        start: int = 0,
        raw: str | None = None,
        id: str | None = None,
        server: str | None = None,
    ) -> Self: ...
    @property
    def name(self) -> str: ...
    @property
    def arguments(self) -> dict[str, Any]: ...
    @property
    def id(self) -> str | None: ...
    @property
    def server(self) -> str | None: ...
    @property
    def status(self) -> Status: ...
    @property
    def error(self) -> str | None: ...
    @property
    def error_position(self) -> int | None: ...
    @property
    def repairs(self) -> tuple[str, ...]: ...
    @property
    def span(self) -> tuple[int, int]: ...
    @property
    def raw(self) -> str: ...
    def to_dict(self) -> dict[str, Any]: ...
    def __eq__(self, other: object, /) -> bool: ...

@final
class Segment:
    """A part of a response: reasoning, content, an attempt, or what should not be there."""

    def __new__(
        cls,
        kind: _SegmentKind,
        text: str,
        start: int = 0,
        opened: bool = False,
        closed: bool = False,
    ) -> Self: ...
    @property
    def kind(self) -> _SegmentKind: ...
    @property
    def span(self) -> tuple[int, int]: ...
    @property
    def text(self) -> str: ...
    @property
    def opened(self) -> bool: ...
    @property
    def closed(self) -> bool: ...
    def __eq__(self, other: object, /) -> bool: ...

@final
class ParseResult:
    """Everything found in one response."""

    def __new__(
        cls,
        attempts: Sequence[ToolCall],
        content: str,
        reasoning: str,
        truncated: bool | None = None,
        segments: Sequence[Segment] | None = None,
        span: tuple[int, int] = ...,
    ) -> Self: ...
    @property
    def calls(self) -> list[ToolCall]: ...
    @property
    def attempts(self) -> list[ToolCall]: ...
    @property
    def content(self) -> str: ...
    @property
    def reasoning(self) -> str: ...
    @property
    def truncated(self) -> bool: ...
    @property
    def segments(self) -> list[Segment]: ...
    @property
    def span(self) -> tuple[int, int]: ...
    def to_message(self) -> dict[str, Any]: ...
    def to_openai(self) -> dict[str, Any]: ...
    def to_dict(self) -> dict[str, Any]: ...
    def __eq__(self, other: object, /) -> bool: ...

@final
class Event:
    """Something that a chunk made certain."""

    def __new__(
        cls, kind: _EventKind, text: str, name: str | None = None, call: ToolCall | None = None
    ) -> Self: ...
    @property
    def kind(self) -> _EventKind: ...
    @property
    def text(self) -> str: ...
    @property
    def name(self) -> str | None: ...
    @property
    def call(self) -> ToolCall | None: ...
    def __eq__(self, other: object, /) -> bool: ...

@final
class Stream:
    """One response that arrives in chunks."""

    def feed(self, chunk: str) -> list[Event]: ...
    def finish(self, finish_reason: str | None = None) -> list[Event]: ...
    @property
    def result(self) -> ParseResult: ...

@final
class ArrowResults:
    """A table with a row for each response, for `pyarrow.table` or `polars.DataFrame`."""

    def __arrow_c_stream__(self, requested_schema: object | None = None) -> object: ...
    def __len__(self) -> int: ...

type _Markers = str | Sequence[str] | None
type _Pairs = tuple[str, str] | Sequence[Sequence[str]] | None
type _Reasoning = tuple[str, str | Sequence[str]] | Mapping[str, Any]

@type_check_only
class _FormatFields(TypedDict, total=False):
    name: str
    calls: Mapping[str, Any] | Sequence[Mapping[str, Any]]
    sections: _Pairs
    reasoning: _Reasoning | Sequence[_Reasoning] | None
    message: Mapping[str, Any] | None
    tool_responses: _Pairs
    end_of_turn: _Markers
    weak_end_of_turn: _Markers
    turns: Mapping[str, Sequence[str]] | None
    ignored: _Markers
    ignored_at_start: _Markers
    line_markers: _Markers
    suffixes: _Markers
    pads_calls: bool

@final
class Format:
    """A way to write tool calls. It is immutable, and `Parser` takes it in place of a name."""

    @staticmethod
    def json(
        open: str,
        close: str = "",
        *,
        name_key: str = "name",
        arguments_key: str = "arguments",
        **fields: Unpack[_FormatFields],
    ) -> Format: ...
    @staticmethod
    def python(open: str, close: str = "", **fields: Unpack[_FormatFields]) -> Format: ...
    @staticmethod
    def tags(tags: Mapping[str, str], **fields: Unpack[_FormatFields]) -> Format: ...
    @staticmethod
    def named(name: str) -> Format: ...
    @staticmethod
    def from_dict(declaration: Mapping[str, Any]) -> Format: ...
    def to_dict(self) -> dict[str, Any]: ...
    def replace(self, **fields: Unpack[_FormatFields]) -> Format: ...
    @property
    def has_raw_values(self) -> bool: ...
    @property
    def name(self) -> str: ...
    def __eq__(self, other: object, /) -> bool: ...
    def __hash__(self) -> int: ...

# A tokenizer or processor of transformers, which need not be installed.
@type_check_only
class _Tokenizer(Protocol):
    @property
    def chat_template(self) -> object: ...

@final
class Parser:
    """Parses the tool calls of one format. It is immutable, so threads can share it."""

    def __new__(
        cls,
        format: str | Format = "hermes",
        tools: _Tools | None = None,
        *,
        tags: Iterable[str] | None = None,
        repairs: bool | Iterable[str] = True,
        validate: bool = False,
        calls_in_reasoning: bool = False,
    ) -> Self: ...
    @classmethod
    def for_model(
        cls, model: str | PathLike[str] | _Tokenizer, tools: _Tools | None = None, **options: Any
    ) -> Self: ...
    @classmethod
    def for_template(
        cls,
        chat_template: str | Mapping[str, str] | Sequence[Mapping[str, str]],
        tools: _Tools | None = None,
        **options: Any,
    ) -> Self: ...
    @property
    def declaration(self) -> Format: ...
    @property
    def format(self) -> str: ...
    @property
    def tools(self) -> list[Mapping[str, Any] | str] | None: ...
    @property
    def tags(self) -> tuple[str, ...] | None: ...
    @property
    def repairs(self) -> tuple[str, ...]: ...
    @property
    def validate(self) -> bool: ...
    @property
    def calls_in_reasoning(self) -> bool: ...
    def parse(
        self,
        text: str,
        tools: _Tools | None = None,
        *,
        prompt: str | None = None,
        finish_reason: str | None = None,
    ) -> ParseResult: ...
    def parse_message(
        self,
        message: object,
        tools: _Tools | None = None,
        *,
        prompt: str | None = None,
        finish_reason: str | None = None,
    ) -> ParseResult: ...
    def parse_turns(
        self,
        conversation: str | Iterable[object],
        tools: _Tools | None = None,
        *,
        prompt: str | None = None,
        finish_reason: str | None = None,
    ) -> list[ParseResult]: ...
    def stream(self, tools: _Tools | None = None, *, prompt: str | None = None) -> Stream: ...
    def parse_batch(
        self,
        texts: Iterable[str | None],
        tools: _Tools | Iterable[_Tools | None] | None = None,
        *,
        prompt: str | Iterable[str | None] | None = None,
        finish_reason: str | Iterable[str | None] | None = None,
        threads: int | None = None,
    ) -> list[ParseResult | Any]: ...
    def parse_arrow(
        self,
        column: object,
        tools: _Tools | Iterable[_Tools | None] | None = None,
        *,
        prompt: str | Iterable[str | None] | None = None,
        finish_reason: str | Iterable[str | None] | None = None,
        threads: int | None = None,
    ) -> ArrowResults: ...
    def __eq__(self, other: object, /) -> bool: ...
    def __hash__(self) -> int: ...

@final
class Score:
    """How a response's calls compare with the expected ones."""

    def __new__(
        cls,
        value: float,
        precision: float,
        recall: float,
        f1: float,
        reason: str,
        message: str,
        pairs: Sequence[tuple[int, int]],
    ) -> Self: ...
    @property
    def ok(self) -> bool: ...
    @property
    def value(self) -> float: ...
    @property
    def precision(self) -> float: ...
    @property
    def recall(self) -> float: ...
    @property
    def f1(self) -> float: ...
    @property
    def reason(self) -> Reason: ...
    @property
    def message(self) -> str: ...
    @property
    def pairs(self) -> list[tuple[int, int]]: ...
    def to_dict(self) -> dict[str, Any]: ...
    def __bool__(self) -> bool: ...
    def __eq__(self, other: object, /) -> bool: ...

@final
class Expected:
    """Ground truth that `Scorer.prepare` has read. It passes as `expected`."""

@final
class Scorer:
    """Scores responses against the expected calls. It is immutable, so threads can share it."""

    def __new__(
        cls,
        parser: Parser | None = None,
        *,
        order: Literal["any", "exact"] = "any",
        calls: _Extent = "exact",
        arguments: _Extent | Literal["ignore"] = "exact",
        tolerance: float = 0.0,
        normalize: Literal["case"] | None = None,
    ) -> Self: ...
    @staticmethod
    def preset(
        name: Literal["bfcl", "toolrl"], parser: Parser | None = None, underscores: bool = False
    ) -> Scorer: ...
    @property
    def parser(self) -> Parser: ...
    @property
    def order(self) -> Literal["any", "exact"] | None: ...
    @property
    def calls(self) -> _Extent | None: ...
    @property
    def arguments(self) -> _Extent | Literal["ignore"] | None: ...
    @property
    def tolerance(self) -> float | None: ...
    @property
    def normalize(self) -> Literal["case"] | None: ...
    def score(
        self,
        response: object,
        expected: object,
        tools: _Tools | None = None,
        *,
        prompt: str | None = None,
        finish_reason: str | None = None,
    ) -> Score: ...
    def prepare(self, expected: object, tools: _Tools | None = None) -> Expected: ...
    def score_batch(
        self,
        responses: Iterable[object],
        expected: Iterable[object],
        tools: _Tools | Iterable[_Tools | None] | None = None,
        *,
        prompt: str | Iterable[str | None] | None = None,
        finish_reason: str | Iterable[str | None] | None = None,
        threads: int | None = None,
    ) -> list[Score | Any]: ...
    def score_arrow(
        self,
        responses: object,
        expected: Iterable[object],
        tools: _Tools | Iterable[_Tools | None] | None = None,
        *,
        prompt: str | Iterable[str | None] | None = None,
        finish_reason: str | Iterable[str | None] | None = None,
        threads: int | None = None,
    ) -> ArrowResults: ...
    def __eq__(self, other: object, /) -> bool: ...
    def __hash__(self) -> int: ...

# The rest serves this package's own modules only.

def strict_json(value: object) -> str: ...

@final
class Framer:
    def __new__(cls, by_lines: bool) -> Self: ...
    def ends(self, chunk: bytes) -> tuple[int, int, int] | None: ...
    @property
    def is_inside_array(self) -> bool: ...

@final
class Records:
    def __new__(cls) -> Self: ...
    @staticmethod
    def from_json(
        head: bytes, chunk: bytes, start: int, end: int, by_lines: bool, line: int
    ) -> Records: ...
    @staticmethod
    def from_arrow(rows: object, line: int) -> Records: ...
    def __len__(self) -> int: ...
    @property
    def problems(self) -> list[tuple[int, str]]: ...
    @property
    def responses(self) -> int: ...
    @property
    def missing(self) -> int: ...
    def first(self, count: int) -> list[Any]: ...
    def have_encoded_messages(self, path: str) -> bool: ...
    def have(self, path: str) -> bool: ...

@final
class Join:
    def __new__(cls, sides: Sequence[str | None], scratch: PathLike[str]) -> Self: ...
    def add(self, records: Records) -> None: ...
    @property
    def unused(self) -> int: ...

@final
class Diff:
    def __new__(cls, scratch: PathLike[str]) -> Self: ...
    def add(self, records: Records, is_second: bool) -> None: ...
    def counts(self) -> str: ...

@final
class Reader:
    def __new__(
        cls,
        judge: Parser | Scorer,
        sides: Sequence[str | None],
        needed: Sequence[str | None],
        join: Join | None,
        prompt: str | None,
        finish_reason: str | None,
        by_turns: bool,
    ) -> Self: ...
    def prepare(self, records: Records, field: str, is_encoded: bool) -> None: ...
    def tally(self, records: Records) -> str: ...
    def score(
        self, records: Records, file: str, usual_group: str | None, writes_lines: bool
    ) -> tuple[str, bytes]: ...
    def places(self) -> str: ...
    def results(
        self, records: Records, keep: Sequence[str], lines: Sequence[int] | None = None
    ) -> list[tuple[int, str, list[Any], list[ParseResult]]]: ...
    @staticmethod
    def texts(records: Records) -> list[tuple[int, str, str | None]]: ...
