"""What all stored records have in common."""

import itertools
import os
import random
from operator import attrgetter
from typing import Any

from msgspec import StructMeta
from msgspec.structs import astuple

from ivy_heartbeat.model.structs import Frozen

JsonObject = dict[str, Any]

_sequence = itertools.count()
# Seeded once for each process. Asking the system for each token would release the GIL, and the caller
# would then wait behind every running check.
_random = random.Random()
os.register_at_fork(after_in_child=_random.seed)


class Record(Frozen, kw_only=True):
    """Fields at their default need not be stored, so changing a default changes the stored format.

    A field that is stored under an earlier name gives that as `field(name=...)`.
    """

    # Names the stored copy that this one was read from. None: not stored yet.
    revision: str | None = None
    # The stored copy could not be decoded, so some fields are stand-ins. It is stored until it is cleared.
    damaged: bool = False

    def __eq__(self, other: object) -> bool:
        """Compares all fields but the first, which is the revision."""
        return type(other) is type(self) and astuple(self)[1:] == astuple(other)[1:]

    def __hash__(self) -> int:
        return hash(astuple(self)[1:])


def new_token() -> str:
    """Gives a unique text. It can be guessed, so it must not be used as a secret."""
    return f"{_random.getrandbits(64):016x}"


def time_key(at: int) -> str:
    """A time as text that sorts in time order."""
    return f"{max(at, 0):013d}"


def new_id(now: int) -> str:
    """Makes an id that sorts by time. Within one millisecond, a process's ids sort as they were made."""
    return f"{time_key(now)}-{next(_sequence) % 16**6:06x}{_random.getrandbits(32):08x}"


def time_of_id(id: str) -> int:
    return int(id.partition("-")[0])


class AcceptsStoredNames(StructMeta):
    """A metaclass that lets callers also pass and read a field by the name under which it is stored.

    Programs written against an earlier release know the public records by those names.
    """

    def __init__(cls, *arguments: Any, **options: Any) -> None:
        names = zip(cls.__struct_encode_fields__, cls.__struct_fields__, strict=True)
        cls._present_names = {stored: present for stored, present in names if stored != present}
        for stored, present in cls._present_names.items():
            setattr(cls, stored, property(attrgetter(present)))

    def __call__(cls, **values: Any) -> Any:
        renamed = {
            present: values.pop(stored) for stored, present in cls._present_names.items() if stored in values
        }
        return super().__call__(**values | renamed)
