"""Validates personas, topics, people and messages, for the API, the command line and the dashboard alike."""

from datetime import datetime
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, Field, StringConstraints, model_validator

from ivy_heartbeat.blackboard.personas import MAX_ID_LENGTH
from ivy_heartbeat.model.clock import DAY, to_millis
from ivy_heartbeat.model.inputs import Fraction, Input, refuse_boolean
from ivy_heartbeat.model.persona import DEFAULT_DELAY, Role
from ivy_heartbeat.model.text import one_line, printable

MAX_NAME = 200
MAX_DESCRIPTION = 1000
MAX_CONTENT = 20_000
MAX_DELAY = 366 * DAY
MAX_TRAITS = 30  # also the limit on a persona's own topics
_EARLIEST = 10**11  # 1973; anything less is a time in seconds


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
