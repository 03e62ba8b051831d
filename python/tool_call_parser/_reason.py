"""The reasons for a score."""

from enum import StrEnum


class Reason(StrEnum):
    """Why a response got its score. Each member equals, and prints as, its value.

    Of several that apply, a score has the first.
    """

    __module__ = "tool_call_parser"

    CORRECT = "correct"
    NO_CALL = "no_call"
    UNWANTED_CALL = "unwanted_call"
    FAILED_ATTEMPT = "failed_attempt"
    WRONG_TOOL = "wrong_tool"
    MISSING_CALL = "missing_call"
    EXTRA_CALL = "extra_call"
    MISSING_ARGUMENT = "missing_argument"
    EXTRA_ARGUMENT = "extra_argument"
    WRONG_TYPE = "wrong_type"
    WRONG_VALUE = "wrong_value"
    WRONG_ORDER = "wrong_order"
