"""The bases of the program's values, and how to copy one with changes.

They are msgspec's structs and not dataclasses, because a beat loads some eighty classes and makes dozens of
values for each result. A struct does both many times faster, and msgspec also reads and writes it as JSON.

`replace` takes only structs, although mypy lets a dataclass pass.
"""

import dataclasses
import functools
from typing import TYPE_CHECKING, Any, dataclass_transform

import msgspec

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
