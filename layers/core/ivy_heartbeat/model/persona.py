"""Personas, their conversations, and what they know of their human."""

from dataclasses import dataclass, field
from typing import Literal

from ivy_heartbeat.model.clock import MINUTE
from ivy_heartbeat.model.record import Record, accepts_earlier_names, stored_as

Role = Literal["human", "persona"]

DEFAULT_DELAY = 30 * MINUTE


@dataclass(frozen=True, kw_only=True)
class Trait:
    name: str
    description: str = ""


@dataclass(frozen=True, kw_only=True)
class Topic(Record):
    id: str
    name: str
    description: str = ""
    exposure_current: float = 0.0  # as it was at `exposure_at`; it fades from then on
    exposure_desired: float = 0.5
    exposure_at: int


@dataclass(frozen=True, kw_only=True)
class Person(Topic):
    relationship: str = ""


@accepts_earlier_names
@dataclass(frozen=True, kw_only=True)
class Persona(Record):
    id: str
    name: str
    description: str = ""
    traits: tuple[Trait, ...] = ()
    topics: tuple[Topic, ...] = ()
    paused: bool = False
    heartbeat_delay_ms: int = DEFAULT_DELAY
    created_at: int = 0

    last_heartbeat: int | None = None
    last_message_at: int | None = None
    last_human_at: int | None = None
    human_turns: int = 0  # how many messages the human has written; a job compares it, to notice a new one
    owes_answer: bool = False  # the human wrote last
    # How often the model said no, and how many messages got no answer, since the human last wrote.
    declined_count: int = field(default=0, metadata=stored_as("noes"))
    unanswered: int = 0
    model_failure: str = ""  # why the model last gave no usable answer; cleared by its next one
    unusable_replies: int = 0  # how many jobs in a row were given up for invalid replies


@dataclass(frozen=True, kw_only=True)
class ChatMessage(Record):
    id: str
    persona_id: str
    role: Role
    content: str
    timestamp: int
    topic: str | None = None  # set on a message that the persona sent unasked
