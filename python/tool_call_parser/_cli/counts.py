"""Adds up the counts that the extension gives for each block."""

from collections.abc import Mapping
from typing import Any


def add_counts(total: dict[str, Any], block: Mapping[str, Any]) -> None:
    """Both map names to numbers, or to more such maps."""
    for name, count in block.items():
        if isinstance(count, dict):
            add_counts(total.setdefault(name, {}), count)
        else:
            total[name] = total.get(name, 0) + count


def ranked(counts: Mapping[str, int]) -> dict[str, int]:
    """The largest count first, and equal ones by name, so that every run gives the same order."""
    return dict(sorted(counts.items(), key=lambda item: (-item[1], item[0])))
