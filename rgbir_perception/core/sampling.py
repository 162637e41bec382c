"""Taking a few of many."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TypeVar

T = TypeVar("T")


def evenly_spread(items: Sequence[T], most: int) -> list[T]:
    """Up to `most` of them, in their order: the first of each equal stretch."""
    count = min(len(items), most)
    return [items[index * len(items) // count] for index in range(count)]
