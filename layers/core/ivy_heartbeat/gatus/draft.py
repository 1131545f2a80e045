"""A task on its way from an endpoint to the checklist."""

import contextlib
from collections.abc import Iterator
from typing import Literal, NamedTuple

from msgspec import Struct, field

from ivy_heartbeat.gatus.source import Table, Unportable


class Note(NamedTuple):
    """Something that was not ported, or with `remark` something that works a little differently."""

    kind: Literal["condition", "option", "remark"]
    what: str  # a condition as it was typed, or a key; never the value of a key, which may be secret
    why: str


class Draft(Struct):
    name: str = ""
    group: str = ""
    check: Table = field(default_factory=dict)  # `type` and its config
    keys: Table = field(default_factory=dict)  # those that every task has
    conditions: list[str] = field(default_factory=list)  # as they were typed
    notes: list[Note] = field(default_factory=list)
    held_back: bool = False  # it is disabled, since what was not ported would make its results wrong

    @property
    def losses(self) -> list[Note]:
        return [note for note in self.notes if note.kind != "remark"]

    @property
    def has_all_conditions(self) -> bool:
        return not self.held_back and all(note.kind != "condition" for note in self.notes)

    @contextlib.contextmanager
    def porting(self, key: str, *, is_vital: bool = False) -> Iterator[None]:
        """Turns `Unportable` into a note on this key. Without a vital key, the task is held back."""
        try:
            yield
        except Unportable as reason:
            self.notes.append(Note("option", key, str(reason)))
            self.held_back |= is_vital

    def remark(self, what: str, why: str) -> None:
        self.notes.append(Note("remark", what, why))

    def give_up(self, what: str, why: str) -> None:
        """Makes it a disabled `custom` task with no command, whose notes list the conditions."""
        self.check, self.held_back = {"type": "custom"}, True
        self.notes = [note for note in self.losses if note.kind == "option"]
        self.notes.append(Note("option", what, why))
        self.notes += [Note("condition", each, "the task checks nothing yet") for each in self.conditions]
