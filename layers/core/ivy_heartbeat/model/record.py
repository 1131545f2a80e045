"""What all stored records have in common."""

import functools
import itertools
import random
from dataclasses import dataclass, field, fields
from operator import attrgetter
from typing import Any, TypeVar

JsonObject = dict[str, Any]
R = TypeVar("R", bound="Record")

_sequence = itertools.count()
# Seeded by the system once. Asking it each time would give up Python's lock, to wait behind every check.
_random = random.Random()


@dataclass(frozen=True, kw_only=True)
class Record:
    """Fields at their default are not stored, so changing a default changes the stored format."""

    # Names the stored copy that this one was read from. None: not stored yet.
    revision: str | None = field(default=None, compare=False, repr=False)
    # The stored copy could not be decoded, so some fields are stand-ins. It is stored until it is cleared.
    damaged: bool = field(default=False, repr=False)


def new_token() -> str:
    """Unique, but no secret."""
    return _random.randbytes(8).hex()


def time_key(at: int) -> str:
    """A time as text that sorts in time order."""
    return f"{max(at, 0):013d}"


def new_id(now: int) -> str:
    """Sorts by time, and within one millisecond of one process by order of creation."""
    return f"{time_key(now)}-{next(_sequence) % 16**6:06x}{_random.randbytes(4).hex()}"


def stored_as(name: str) -> dict[str, str]:
    """The metadata of a field that keeps an earlier name in stored records."""
    return {"alias": name}


def accepts_earlier_names(cls: type[R]) -> type[R]:
    """Lets callers also pass and read each `stored_as` field by its stored name.

    Programs written against an earlier release know the public records by those names.
    """
    present_names = {each.metadata["alias"]: each.name for each in fields(cls) if "alias" in each.metadata}
    initialize = cls.__init__

    @functools.wraps(initialize)
    def with_present_names(self: R, **values: Any) -> None:
        renamed = {present_names[name]: values.pop(name) for name in present_names if name in values}
        initialize(self, **values | renamed)

    cls.__init__ = with_present_names  # type: ignore[assignment,method-assign]
    for earlier, present in present_names.items():
        setattr(cls, earlier, property(attrgetter(present)))
    return cls
