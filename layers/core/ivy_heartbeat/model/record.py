"""The bases of the program's values and stored records, and how to make their ids."""

import dataclasses
import functools
import itertools
import os
import random
from collections.abc import Iterable, Iterator
from itertools import islice
from operator import attrgetter
from typing import TYPE_CHECKING, Any, TypeVar, dataclass_transform

import msgspec
from msgspec import StructMeta
from msgspec.structs import astuple

# The bases of the program's values, and how to copy one with changes. They are msgspec's structs and not
# dataclasses, because a beat loads some eighty classes and makes dozens of values for each result. A struct
# does both many times faster, and msgspec also reads and writes it as JSON. `replace` takes only structs,
# although mypy lets a dataclass pass.


if TYPE_CHECKING:
    from dataclasses import replace as replace  # of this one, mypy checks the names and types of the changes
else:
    from msgspec.structs import replace as replace


class _AsOfDataclass:
    """A class attribute that has the value which it has in a dataclass with the same fields."""

    def __set_name__(self, _owner: type, name: str) -> None:
        self._name = name

    def __get__(self, _value: object, owner: type[msgspec.Struct]) -> Any:
        return getattr(_matching_dataclass(owner), self._name)


@functools.cache
def _matching_dataclass(struct: type[msgspec.Struct]) -> type:
    fields = []
    for each in msgspec.structs.fields(struct):
        defaults: dict[str, Any] = {"default": each.default, "default_factory": each.default_factory}
        given = {key: value for key, value in defaults.items() if value is not msgspec.NODEFAULT}
        fields.append((each.name, each.type, dataclasses.field(**given)))
    return dataclasses.make_dataclass(struct.__name__, fields, frozen=True, kw_only=True)


@dataclass_transform(frozen_default=True, field_specifiers=(msgspec.field,))
class Frozen(msgspec.Struct, frozen=True, omit_defaults=True):
    """A value whose fields cannot be changed. Its JSON leaves out the fields that were left at their default.

    The functions of `dataclasses`, such as `asdict`, work on it. Users of the public API rely on that.
    """

    if not TYPE_CHECKING:
        __dataclass_fields__ = _AsOfDataclass()
        __dataclass_params__ = _AsOfDataclass()


class Confidential(Frozen):
    """A value that may hold a secret, so its `repr` shows no field."""

    def __repr__(self) -> str:
        return f"<{type(self).__name__}>"


T = TypeVar("T")


def batches(values: Iterable[T], size: int) -> Iterator[list[T]]:
    remaining = iter(values)
    while batch := list(islice(remaining, size)):
        yield batch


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
