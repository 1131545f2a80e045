"""Personas, their messages, and the human's topics and people."""

from collections.abc import Iterable
from typing import TypeVar

from ivy_heartbeat.blackboard.records import Page, Repository
from ivy_heartbeat.blackboard.table import Item, Key, Range
from ivy_heartbeat.model.errors import NotFound
from ivy_heartbeat.model.persona import ChatMessage, Note, Person, Persona, Topic
from ivy_heartbeat.model.record import JsonObject, time_key

R = TypeVar("R", bound=Persona | Topic)

MAX_ID_LENGTH = 64


class Roster(Repository[R]):
    """A kind of record that is limited in number, so that all of them can be read at once."""

    noun: str
    max_count: int

    def key(self, record: R) -> Key:
        return Key(self.noun, record.id)

    def stand_in(self, item: Item) -> JsonObject:
        """Keeps a damaged record in the lists, where it can be saved again or deleted."""
        return {"id": item.key.sort, "name": item.key.sort, "exposure_at": self._clock()}

    def find(self, id: str) -> R | None:
        possible = id.isascii() and 0 < len(id) <= MAX_ID_LENGTH
        return self._get(Key(self.noun, id)) if possible else None

    def get(self, id: str) -> R:
        if record := self.find(id):
            return record
        raise NotFound(f"there is no {self.noun} with the id {id[:MAX_ID_LENGTH]!r}")

    def get_many(self, ids: Iterable[str]) -> list[R]:
        return self._get_many(Key(self.noun, id) for id in ids)

    def all(self) -> list[R]:
        return self._all(Range(self.noun))

    def page(self, limit: int, cursor: str | None = None) -> Page[R]:
        return self._page(Range(self.noun), limit, cursor)


class Personas(Roster[Persona]):
    model = Persona
    noun = "persona"
    max_count = 200


class Topics(Roster[Topic]):
    model = Topic
    noun = "topic"
    max_count = 5000


class People(Roster[Person]):
    model = Person
    noun = "person"
    max_count = 5000


class Messages(Repository[ChatMessage]):
    model = ChatMessage

    def key(self, record: ChatMessage) -> Key:
        return Key(f"message#{record.persona_id}", record.id)

    def find(self, persona_id: str, id: str) -> ChatMessage | None:
        return self._get(Key(f"message#{persona_id}", id))

    def page(
        self, persona_id: str, limit: int, cursor: str | None = None, *, since: int = 0
    ) -> Page[ChatMessage]:
        """A page of the persona's messages, newest first."""
        return self._page(
            Range(f"message#{persona_id}", start=time_key(since), descending=True), limit, cursor
        )


class Notes(Repository[Note]):
    """A persona's notes. Those that the gate needs sort apart, since it reads them at every beat."""

    model = Note

    def key(self, record: Note) -> Key:
        return Key(
            f"note#{record.persona_id}", f"{'knowledge' if record.is_knowledge else 'gate'}-{record.id}"
        )

    def expires_at(self, record: Note) -> int | None:
        return record.until

    def of(self, persona_id: str, *, for_gate: bool = False) -> list[Note]:
        """Gives the persona's notes, oldest first."""
        notes = self._all(Range(f"note#{persona_id}", end="gate." if for_gate else None))
        return sorted(notes, key=lambda note: (note.said_at, note.message_id))
