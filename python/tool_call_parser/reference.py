"""The algorithm of Atropos's `tool_call_parser` in pure Python, its faults included.

This is the baseline for benchmarks, differential tests and `tool-call-parser compare`. It gives
the original's results and logs nothing. Nothing else in the package falls back on it.
"""

import json
import re
from typing import Any

__all__ = ["extract_tool_call", "parse_tool_call"]

_ERROR = "-ERROR-"


def extract_tool_call(text: str, preferred_tags: list[str] | None = None) -> str | None:
    """Return the stripped body of the first closed tag, trying `preferred_tags` in order."""
    for tag in preferred_tags or ["tool_call"]:
        # The tag is not escaped, and every match is collected, as in the original.
        bodies: list[str] = re.findall(f"<{tag}>(.*?)</{tag}>", text, re.DOTALL)
        if bodies:
            return bodies[0].strip()
    return None


def parse_tool_call(
    response: str,
    available_tools: list[dict[str, Any]] | None = None,
    preferred_tags: list[str] | None = None,
) -> tuple[str, dict[str, Any], bool]:
    """Return `(name, arguments, is_error)` for the first tool call in a response."""
    body = extract_tool_call(response, preferred_tags)
    if not body:
        return _ERROR, {}, True
    try:
        call = json.loads(body.replace("'", '"'), strict=False)
        name, arguments = call.get("name", ""), call.get("arguments", {})
        if available_tools:
            names = _tool_names(available_tools)
            if not name or name not in names:
                return _ERROR, arguments, True
    except Exception:
        return _ERROR, {}, True
    return name, arguments, False


def _tool_names(tools: list[dict[str, Any]]) -> set[str]:
    names = set()
    for tool in tools:
        if not isinstance(tool, dict):
            continue
        spec = tool if "name" in tool else tool.get("function", ())
        if "name" in spec:
            names.add(spec["name"])
    return names
