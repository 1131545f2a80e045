"""Copies a frozen dataclass with some fields changed."""

import dataclasses
from typing import Any, TypeVar

T = TypeVar("T")


def replace(original: T, /, **changes: Any) -> T:
    """As `dataclasses.replace`, but ten times as fast for a class with many fields.

    It is for the code that runs for every result, which copies a task's state several times.
    """
    kind: Any = type(original)
    values = original.__dict__ | changes
    # An unknown name, a cached property and `__post_init__` all need the constructor.
    if len(values) != len(kind.__dataclass_fields__) or hasattr(kind, "__post_init__"):
        return dataclasses.replace(original, **changes)  # type: ignore[type-var]
    copy: T = object.__new__(kind)
    object.__setattr__(copy, "__dict__", values)
    return copy
