"""The parse step of an Atropos-style environment, in which the model turns a cube."""

from tool_call_parser import parse_tool_call

TOOLS = [{"type": "function", "function": {"name": "apply_move"}}]
MOVES = {face + turn for face in "UDLRFB" for turn in ("", "'", "2")}


def parse_move(response: str) -> str | None:
    """The move that the model made, or None if it made no legal one."""
    _name, arguments, is_error = parse_tool_call(response, TOOLS, ["tool_call"])
    move = arguments.get("move")
    return move if not is_error and isinstance(move, str) and move in MOVES else None
