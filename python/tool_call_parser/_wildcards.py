"""Expected values that stand for several. The scorer reads them by their JSON spellings."""

from enum import Enum
from typing import Any, Final, final


class Anything(Enum):
    """The type of `ANY`, which any value meets. As the whole ground truth, any call meets it."""

    ANY = "$any"

    def to_dict(self) -> dict[str, Any]:
        """Return the JSON spelling."""
        return {self.value: True}

    def __repr__(self) -> str:
        return self.name

    def __str__(self) -> str:
        return self.name


ANY: Final = Anything.ANY


@final
class OneOf:
    """An expected value that each of `values` meets. If `optional`, its key may be left out."""

    __module__ = "tool_call_parser"
    __slots__ = ("_optional", "_values")

    def __init__(self, *values: object, optional: bool = False) -> None:
        if not isinstance(optional, bool):
            raise TypeError(f"optional must be a bool, not {type(optional).__name__}")
        if not values and not optional:
            raise ValueError("OneOf needs a value: with none, no response could be right")
        self._values, self._optional = values, optional

    @property
    def values(self) -> tuple[Any, ...]:
        """The acceptable values."""
        return self._values

    @property
    def optional(self) -> bool:
        """Whether the key may be left out."""
        return self._optional

    def to_dict(self) -> dict[str, Any]:
        """Return the JSON spelling. Wildcards among the values stay as they are."""
        spelling: dict[str, Any] = {"$one_of": list(self._values)}
        return spelling | {"optional": True} if self._optional else spelling

    def __getstate__(self) -> tuple[tuple[object, ...], bool]:
        return self._values, self._optional

    def __setstate__(self, state: tuple[tuple[object, ...], bool]) -> None:
        self._values, self._optional = state

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, OneOf):
            return NotImplemented
        return self.__getstate__() == other.__getstate__()

    def __hash__(self) -> int:
        return hash(self.__getstate__())

    def __repr__(self) -> str:
        arguments = [*map(repr, self._values), *["optional=True"] * self._optional]
        return f"OneOf({', '.join(arguments)})"
