"""Opens the objects that messages come as: those of SDKs, dataclasses, and rows of tables."""

from collections.abc import Mapping
from dataclasses import fields, is_dataclass

from tool_call_parser._tools import _opened


def to_data(value: object) -> object:
    """What `value` holds, one level deep. The extension asks again about what is inside."""
    if isinstance(value, Mapping):
        return dict(value)
    if (inside := _opened(value)) is not value:
        return inside
    if is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in fields(value)}
    attributes = {} if callable(value) else getattr(value, "__dict__", {})
    if public := {name: held for name, held in attributes.items() if not name.startswith("_")}:
        return public
    raise TypeError(
        f"a message holds JSON's types, or objects with fields, not {type(value).__name__}"
    )
