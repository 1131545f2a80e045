"""The bases of the program's values and stored records, and how to make their ids."""

import os
import random
from collections.abc import Iterable, Iterator
from itertools import count, islice
from typing import TYPE_CHECKING, Any, TypeVar, dataclass_transform

import msgspec
from msgspec.structs import astuple

# Values are msgspec's structs, since a beat makes dozens for each result and dataclasses are much slower.
# `replace` takes only structs, although mypy lets a dataclass pass.
if TYPE_CHECKING:
    from dataclasses import replace as replace  # of this one, mypy checks the names and types of the changes
else:
    from msgspec.structs import replace as replace

T = TypeVar("T")
JsonObject = dict[str, Any]

_sequence = count()
# Seeded once for each process. Asking the system for each token would release the GIL, and the caller
# would then wait behind every running check.
_random = random.Random()
os.register_at_fork(after_in_child=_random.seed)


@dataclass_transform(frozen_default=True, field_specifiers=(msgspec.field,))
class Frozen(msgspec.Struct, frozen=True, omit_defaults=True):
    """A value whose fields cannot be changed. Its JSON leaves out fields that were left at their default."""


def as_dict(value: msgspec.Struct) -> dict[str, Any]:
    """Gives all of a value's fields by name, and the same for the values inside it."""

    def plain(inner: Any) -> Any:
        if isinstance(inner, dict):
            return {key: plain(each) for key, each in inner.items()}
        if type(inner) in (list, tuple):
            return [plain(each) for each in inner]
        return as_dict(inner) if isinstance(inner, msgspec.Struct) else inner

    return {name: plain(getattr(value, name)) for name in value.__struct_fields__}


class Confidential(Frozen):
    """A value that may hold a secret, so its `repr` shows no field."""

    def __repr__(self) -> str:
        return f"<{type(self).__name__}>"


def batches(values: Iterable[T], size: int) -> Iterator[list[T]]:
    remaining = iter(values)
    while batch := list(islice(remaining, size)):
        yield batch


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
