"""Cuts a list that is already in memory into numbered pages."""

from collections.abc import Sequence
from typing import Generic, TypeVar

from ivy_heartbeat.model.structs import Frozen

T = TypeVar("T")


class Numbered(Frozen, Generic[T]):
    items: Sequence[T]
    number: int
    first: int  # counted from 1
    last: int
    total: int


def numbered(everything: Sequence[T], number: int, size: int) -> Numbered[T]:
    """The page with that number, or the last one: a list may shrink while a browser shows its end."""
    number = max(1, min(number, -(-len(everything) // size)))
    start = (number - 1) * size
    items = everything[start : start + size]
    return Numbered(items, number, start + 1, start + len(items), len(everything))
