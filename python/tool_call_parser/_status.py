"""The verdicts on an attempt."""

from enum import StrEnum


class Status(StrEnum):
    """What came of an attempt. Each member equals, and prints as, its value."""

    __module__ = "tool_call_parser"

    OK = "ok"
    TRUNCATED = "truncated"
    MALFORMED = "malformed"
    MISSING_NAME = "missing_name"
    BAD_ARGUMENTS = "bad_arguments"
    UNKNOWN_TOOL = "unknown_tool"
    SCHEMA_ERROR = "schema_error"
    TOO_DEEP = "too_deep"
    OUT_OF_TURN = "out_of_turn"
