"""Lists and edits personas, topics and people, for the API, the command line and the dashboard."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any, Generic, TypeVar

from ivy_heartbeat.blackboard.board import Blackboard
from ivy_heartbeat.blackboard.personas import Roster
from ivy_heartbeat.blackboard.records import Page, retry_on_conflict
from ivy_heartbeat.blackboard.table import MAX_WRITES_PER_COMMIT
from ivy_heartbeat.model.errors import Refused
from ivy_heartbeat.model.job import PERSONA_QUEUE
from ivy_heartbeat.model.persona import Person, Persona, Topic, Trait
from ivy_heartbeat.model.record import JsonObject, new_id
from ivy_heartbeat.model.structs import replace
from ivy_heartbeat.persona.gaps import topic_data
from ivy_heartbeat.persona.inputs import PersonaInput, TopicInput
from ivy_heartbeat.persona.names import name_key, refuse_repeated_names

R = TypeVar("R", bound=Persona | Topic)
T = TypeVar("T", bound=Topic)
Given = TypeVar("Given", bound=PersonaInput | TopicInput)


class Directory(Generic[R, Given]):
    """Lists, creates, changes and deletes one kind of record. A change touches only the fields it gives."""

    def __init__(self, board: Blackboard, roster: Roster[R]) -> None:
        self.board = board
        self.roster = roster

    def page(self, limit: int, cursor: str | None = None) -> Page[R]:
        return self.roster.page(limit, cursor)

    def get(self, id: str) -> R:
        return self.roster.get(id)

    def create(self, given: Given) -> R:
        if given.id and self.roster.find(given.id):
            raise Refused(f"there is already a {self.roster.noun} with the id {given.id!r}. Change that one")
        others, record = self.roster.all(), self.new(given)
        self.require_room(len(others) + 1)
        self._require_free_name(record, others)
        self._require_distinct_parts(record, None)
        return self.roster.save(record)

    def update(self, id: str, change: Given) -> R:
        def attempt() -> R:
            before = self.get(id)
            record = self.changed(before, change)
            if name_key(record.name) != name_key(before.name):
                self._require_free_name(record, self.roster.all())
            self._require_distinct_parts(record, before)
            return self.roster.save(record)

        return retry_on_conflict(attempt)

    def delete(self, id: str) -> None:
        retry_on_conflict(lambda: self.board.commit(self.roster.delete(self.get(id))))

    def require_room(self, count: int) -> None:
        """Raises `Refused` if `count` records would be over the limit."""
        if count > self.roster.max_count:
            raise Refused(
                f"the limit of {self.roster.max_count:,} {self.roster.noun} records is reached. Delete some"
            )

    def _require_free_name(self, record: R, others: Sequence[R]) -> None:
        key = name_key(record.name)
        if same := next((other for other in others if name_key(other.name) == key), None):
            advice = "add a surname or the like" if isinstance(record, Person) else "choose another name"
            raise Refused(
                f"there is already a {self.roster.noun} named {same.name!r}. Edit that one, or {advice}"
            )

    def _require_distinct_parts(self, record: R, before: R | None) -> None:
        """Raises `InvalidFields` if a list within the record has gained a repeated name."""

    def new(self, given: Given) -> R:
        raise NotImplementedError

    def changed(self, record: R, change: Given) -> R:
        raise NotImplementedError

    def json(self, record: R) -> JsonObject:
        raise NotImplementedError


class InterestDirectory(Directory[T, TopicInput]):
    """The human's topics, or the people in their life."""

    def new(self, given: TopicInput) -> T:
        return _new_topic(self.roster.model, given, self.board.clock())

    def changed(self, record: T, change: TopicInput) -> T:
        return _changed_topic(record, change, self.board.clock())

    def json(self, record: T) -> JsonObject:
        """The record as JSON, with its exposure as it has faded by now."""
        return dict(topic_data(record, self.board.clock()))


class PersonaDirectory(Directory[Persona, PersonaInput]):
    def new(self, given: PersonaInput) -> Persona:
        now = self.board.clock()
        return self.changed(Persona(id=given.id or new_id(now), name=given.name, created_at=now), given)

    def changed(self, record: Persona, change: PersonaInput) -> Persona:
        fields = change.given()
        if "traits" in fields:
            fields["traits"] = tuple(Trait(**trait.model_dump()) for trait in change.traits)
        if "topics" in fields:
            fields["topics"] = _own_topics(record.topics, change.topics, self.board.clock())
        return replace(record, **fields, damaged=False)

    def _require_distinct_parts(self, record: Persona, before: Persona | None) -> None:
        for field in ("traits", "topics"):
            names = [each.name for each in getattr(record, field)]
            refuse_repeated_names(field, names, (each.name for each in getattr(before, field, ())))

    def delete(self, id: str) -> None:
        """Deletes the persona after its messages and notes, so that an interrupted delete can be redone."""
        board, messages = self.board, self.board.messages

        def delete_some() -> bool:
            persona = self.get(id)
            if batch := messages.page(id, MAX_WRITES_PER_COMMIT).items:
                board.commit(*map(messages.delete, batch))
            elif notes := board.notes.of(id)[:MAX_WRITES_PER_COMMIT]:
                board.commit(*map(board.notes.delete, notes))
                return True
            else:
                jobs = board.jobs.in_queue(PERSONA_QUEUE + id)
                board.commit(self.roster.delete(persona), *map(board.jobs.delete, jobs))
            return bool(batch)

        while retry_on_conflict(delete_some):
            pass

    def json(self, record: Persona) -> JsonObject:
        return {
            "id": record.id,
            "name": record.name,
            "description": record.description,
            "traits": [asdict(trait) for trait in record.traits],
            "topics": [topic_data(topic, self.board.clock()) for topic in record.topics],
            "paused": record.paused,
            "heartbeat_delay_ms": record.heartbeat_delay_ms,
            "last_heartbeat": record.last_heartbeat,
        }


def personas(board: Blackboard) -> PersonaDirectory:
    return PersonaDirectory(board, board.personas)


def topics(board: Blackboard) -> InterestDirectory[Topic]:
    return InterestDirectory(board, board.topics)


def people(board: Blackboard) -> InterestDirectory[Person]:
    return InterestDirectory(board, board.people)


def _new_topic(model: type[T], given: TopicInput, now: int) -> T:
    return model(id=given.id or new_id(now), exposure_at=now, **given.given())


def _changed_topic(topic: T, change: TopicInput, now: int) -> T:
    fields: dict[str, Any] = change.given() | {"damaged": False}
    return replace(topic, **fields, exposure_at=now if "exposure_current" in fields else topic.exposure_at)


def _own_topics(known: Sequence[Topic], given: Sequence[TopicInput], now: int) -> tuple[Topic, ...]:
    """A persona's new list of topics. One that was in the old list keeps its id and its exposure."""
    unmatched, result = list(known), []
    for each in given:
        same = next(
            (old for old in unmatched if each.id == old.id or (not each.id and each.name == old.name)), None
        )
        if same:
            unmatched.remove(same)
        result.append(_changed_topic(same, each, now) if same else _new_topic(Topic, each, now))
    return tuple(result)
