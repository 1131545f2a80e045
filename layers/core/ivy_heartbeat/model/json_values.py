"""Walks JSON values: text, numbers, lists and objects."""

from collections.abc import Callable, Iterator
from typing import Any


def map_texts(value: Any, change: Callable[[str], object]) -> Any:
    """Gives the same shape with `change` applied to each text. Keys stay as they are."""
    if isinstance(value, str):
        return change(value)
    if isinstance(value, dict):
        return {key: map_texts(inner, change) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return [map_texts(inner, change) for inner in value]
    return value


def walk(value: Any) -> Iterator[tuple[int, Any]]:
    """Gives the value and everything inside it, each with the number of lists and objects around it.

    It does not recurse, so it is safe on input of any depth.
    """
    level, depth = [value], 0
    while level:
        inside: list[Any] = []
        for each in level:
            yield depth, each
            if isinstance(each, dict):
                inside += each.values()
            elif isinstance(each, list | tuple):
                inside += each
        level, depth = inside, depth + 1


def texts(value: Any, *, keys: bool = False) -> list[str]:
    """Gives each text in the value, and with `keys` also the keys of its objects. It does not recurse."""
    found, values = [], [value]
    for each in values:  # the list grows as it is read
        if isinstance(each, str):
            found.append(each)
        elif isinstance(each, dict):
            values += [*each, *each.values()] if keys else each.values()
        elif isinstance(each, (list, tuple)):
            values += each
    return found


def is_nested_past(value: Any, limit: int) -> bool:
    """True if lists and objects are nested more than `limit` deep."""
    return any(depth >= limit and isinstance(each, dict | list | tuple) for depth, each in walk(value))
