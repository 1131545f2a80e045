"""What all stored records have in common."""

import functools
import itertools
import os
import random
from dataclasses import dataclass, field, fields
from operator import attrgetter
from typing import Any, TypeVar

JsonObject = dict[str, Any]
R = TypeVar("R", bound="Record")

_sequence = itertools.count()
# Seeded once for each process. Asking the system for each token would release the GIL, and the caller
# would then wait behind every running check.
_random = random.Random()
os.register_at_fork(after_in_child=_random.seed)


@dataclass(frozen=True, kw_only=True)
class Record:
    """Fields at their default are not stored, so changing a default changes the stored format."""

    # Names the stored copy that this one was read from. None: not stored yet.
    revision: str | None = field(default=None, compare=False, repr=False)
    # The stored copy could not be decoded, so some fields are stand-ins. It is stored until it is cleared.
    damaged: bool = field(default=False, repr=False)


def new_token() -> str:
    """Gives a unique text. It can be guessed, so it must not be used as a secret."""
    return _random.randbytes(8).hex()


def time_key(at: int) -> str:
    """A time as text that sorts in time order."""
    return f"{max(at, 0):013d}"


def new_id(now: int) -> str:
    """Makes an id that sorts by time. Within one millisecond, a process's ids sort as they were made."""
    return f"{time_key(now)}-{next(_sequence) % 16**6:06x}{_random.randbytes(4).hex()}"


def time_of_id(id: str) -> int:
    return int(id.partition("-")[0])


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
