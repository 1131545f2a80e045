"""Lists and edits personas, topics and people, for the API, the command line and the dashboard."""

import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Annotated, Any, Generic, Self, TypeVar

from pydantic import AfterValidator, BeforeValidator, Field, StringConstraints, model_validator

from ivy_heartbeat.blackboard.board import Blackboard
from ivy_heartbeat.blackboard.personas import (
    DEFAULT_DELAY,
    MAX_ID_LENGTH,
    Note,
    Person,
    Persona,
    Role,
    Roster,
    Topic,
    Trait,
)
from ivy_heartbeat.blackboard.records import Page, retry_on_conflict
from ivy_heartbeat.blackboard.table import MAX_WRITES_PER_COMMIT, Write
from ivy_heartbeat.model.clock import DAY, to_millis
from ivy_heartbeat.model.config import Fraction, Input, refuse_boolean
from ivy_heartbeat.model.errors import FieldProblem, InvalidFields, NotFound, Refused
from ivy_heartbeat.model.job import PERSONA_QUEUE
from ivy_heartbeat.model.record import JsonObject, as_dict, new_id, replace
from ivy_heartbeat.model.text import one_line, printable
from ivy_heartbeat.model.times import full_time
from ivy_heartbeat.persona.data import topic_data
from ivy_heartbeat.persona.gate import in_force, wish_in_words
from ivy_heartbeat.timed.reminders import event_of

MAX_NAME = 200
MAX_DESCRIPTION = 1000
MAX_CONTENT = 20_000
MAX_DELAY = 366 * DAY
MAX_TRAITS = 30  # also the limit on a persona's own topics
_EARLIEST = 10**11  # 1973; anything less is a time in seconds


def name_key(name: str) -> str:
    """Equal for names that differ only in letter case, spacing or how an accent is encoded.

    Commands, tasks and the model all go by name, so a new duplicate is refused. A stored one can be edited.
    """
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def refuse_repeated_names(field: str, names: Sequence[str], stored: Iterable[str]) -> None:
    """Raises `InvalidFields` if a persona's list of traits or topics gains a second entry with one name."""
    before = Counter(map(name_key, stored))
    seen: Counter[str] = Counter()
    for row, name in enumerate(names):
        key = name_key(name)
        seen[key] += 1
        if seen[key] > max(1, before[key]):
            message = f"{name!r} is listed twice. Keep one"
            raise InvalidFields(
                f"{field}.{row}.name: {message}", [FieldProblem((field, row, "name"), message)]
            )


def _not_empty(text: str) -> str:
    if not text:
        raise ValueError("is empty. Give some text")
    return text


def _parse_time(value: Any) -> Any:
    if not isinstance(value, str) or value.isdecimal():
        return refuse_boolean(value)
    try:
        moment = datetime.fromisoformat(value)
    except ValueError:
        moment = None
    if moment is None or moment.tzinfo is None:
        raise ValueError("should be epoch milliseconds, or a time with its zone like 2026-02-03T09:00:00Z")
    return to_millis(moment)


def _in_milliseconds(at: int) -> int:
    if at < _EARLIEST:
        raise ValueError("should be epoch milliseconds, not seconds")
    return at


_sanitized = AfterValidator(lambda text: printable(text).strip())
_Line = Annotated[str, Field(max_length=MAX_NAME), AfterValidator(lambda text: one_line(text, MAX_NAME))]
Id = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]*$", max_length=MAX_ID_LENGTH)]
Name = Annotated[_Line, AfterValidator(_not_empty)]
Description = Annotated[str, Field(max_length=MAX_DESCRIPTION), _sanitized]
Delay = Annotated[int, Field(ge=1, le=MAX_DELAY), BeforeValidator(refuse_boolean)]


class _Entry(Input):
    """A persona, a topic or a person."""

    def given(self) -> dict[str, Any]:
        """Returns the fields that were sent, without the read-only ones."""
        return {key: getattr(self, key) for key in self.model_fields_set - {"id", "last_heartbeat"}}


class _Change(_Entry):
    @model_validator(mode="after")
    def _changes_something(self) -> Self:
        if not self.given():
            raise ValueError("nothing to change. Give a field, like name or description")
        return self


class TraitInput(Input):
    name: Name
    description: Description = ""


class TopicInput(_Entry):
    id: Id | None = None
    name: Name
    description: Description = ""
    exposure_current: Fraction = 0.0
    exposure_desired: Fraction = 0.5


class PersonInput(TopicInput):
    relationship: _Line = ""


class PersonaInput(_Entry):
    id: Id | None = None
    name: Name
    description: Description = ""
    traits: list[TraitInput] = Field(default_factory=list, max_length=MAX_TRAITS)
    topics: list[TopicInput] = Field(default_factory=list, max_length=MAX_TRAITS)
    paused: bool = False
    heartbeat_delay_ms: Delay = DEFAULT_DELAY
    last_heartbeat: int | None = Field(default=None, description="Ignored. A GET's result may include it.")


class TopicChange(TopicInput, _Change):
    name: Name = ""


class PersonChange(PersonInput, _Change):
    name: Name = ""


class PersonaChange(PersonaInput, _Change):
    name: Name = ""


class MessageInput(Input):
    role: Role
    content: Annotated[str, Field(max_length=MAX_CONTENT), _sanitized, AfterValidator(_not_empty)]
    timestamp: Annotated[int, BeforeValidator(_parse_time), AfterValidator(_in_milliseconds)] | None = None
    reply: bool = False

    @model_validator(mode="after")
    def _only_humans_get_replies(self) -> Self:
        if self.reply and self.role != "human":
            raise ValueError("reply: only a message with the role human can be answered")
        return self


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
        return _new_topic(self.roster.record_type, given, self.board.clock())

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
        """Deletes the persona last, after its reminders, so that an interrupted delete can be redone."""
        board = self.board

        def delete_some() -> bool:
            persona, notes = self.get(id), board.notes.of(id)
            if reminder := next((note for note in notes if note.kind == "reminder"), None):
                board.commit(*undo_note(board, reminder, "persona"))
            elif notes:
                board.commit(*map(board.notes.delete, notes[:MAX_WRITES_PER_COMMIT]))
            elif messages := board.messages.page(id, MAX_WRITES_PER_COMMIT).items:
                board.commit(*map(board.messages.delete, messages))
            else:
                jobs = board.jobs.in_queue(PERSONA_QUEUE + id)
                board.commit(self.roster.delete(persona), *map(board.jobs.delete, jobs))
                return False
            return True

        while retry_on_conflict(delete_some):
            pass

    def json(self, record: Persona) -> JsonObject:
        return {
            "id": record.id,
            "name": record.name,
            "description": record.description,
            "traits": [as_dict(trait) for trait in record.traits],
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


def _new_topic(record_type: type[T], given: TopicInput, now: int) -> T:
    return record_type(id=given.id or new_id(now), exposure_at=now, **given.given())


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


def list_notes(board: Blackboard, persona_id: str) -> list[Note]:
    """Gives the persona's notes that still hold, newest first."""
    persona = board.personas.get(persona_id)
    notes = in_force(board.notes.of(persona_id), persona, board.clock())
    waiting = board.reminders.get_many([note.made_id for note in notes if note.kind == "reminder"])
    ids = {reminder.id for reminder in waiting}
    return [note for note in reversed(notes) if note.kind != "reminder" or note.made_id in ids]


def forget_note(board: Blackboard, note_id: str, *, persona_id: str | None = None, actor: str) -> Note:
    """Deletes a note, with the reminder, topic or person that was stored for it. Raises `NotFound`."""

    def attempt() -> Note:
        owners = [board.personas.get(persona_id)] if persona_id else board.personas.all()
        for note in (note for persona in owners for note in board.notes.of(persona.id)):
            if note.id == note_id.strip().lower():
                board.commit(*undo_note(board, note, actor))
                return note
        raise NotFound(
            f"there is no note with the id {one_line(note_id, 40)!r}. See `ivy-heartbeat persona notes`"
        )

    return retry_on_conflict(attempt)


def note_json(note: Note, timezone: str) -> JsonObject:
    return {
        "id": note.id,
        "persona_id": note.persona_id,
        "kind": note.kind,
        "summary": note_summary(note, timezone),
        "quote": note.quote,
        "about": note.about,
        "said_at": note.said_at,
        "at": note.at,
        "until": note.until,
    }


def note_summary(note: Note, timezone: str) -> str:
    """Says in a few words what the note does, with its dates."""
    at = full_time(note.at, timezone) if note.at else ""
    match note.kind:
        case "quiet" | "less_often":
            return wish_in_words(note, timezone)
        case "reminder":
            return f"reminder on {at}: {note.about}"
        case "follow_up":
            return f"follow up on {at}" + (f": {note.about}" if note.about else "")
        case "avoid":
            return f"avoid {note.about}" + (f" until {full_time(note.until, timezone)}" if note.until else "")
    return f"{note.kind}: {note.about}" if note.about else note.kind


def undo_note(board: Blackboard, note: Note, actor: str) -> list[Write]:
    """The writes that delete a note, with the reminder, topic or person that was stored for it."""
    ids = [note.made_id] if note.made_id else []
    writes: list[Write] = [board.notes.delete(note)]
    if note.kind == "topic":
        writes += map(board.topics.delete, board.topics.get_many(ids))
    elif note.kind == "person":
        writes += map(board.people.delete, board.people.get_many(ids))
    elif waiting := board.reminders.get_many(ids):
        writes += [board.reminders.delete(waiting[0]), event_of(board, waiting[0], "cancelled", actor)]
    return writes
