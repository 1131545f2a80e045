"""Personas, their conversations, and what they know of their human."""

from typing import Literal

from msgspec import field

from ivy_heartbeat.model.clock import MINUTE
from ivy_heartbeat.model.record import AcceptsStoredNames, Record
from ivy_heartbeat.model.schedule import Hours
from ivy_heartbeat.model.structs import Frozen

Role = Literal["human", "persona"]
NoteKind = Literal["reminder", "follow_up", "quiet", "less_often", "avoid", "fact", "topic", "person"]

DEFAULT_DELAY = 30 * MINUTE


class Trait(Frozen, kw_only=True):
    name: str
    description: str = ""


class Topic(Record, kw_only=True):
    id: str
    name: str
    description: str = ""
    exposure_current: float = 0.0  # as it was at `exposure_at`; it fades from then on
    exposure_desired: float = 0.5
    exposure_at: int


class Person(Topic, kw_only=True):
    relationship: str = ""


class Persona(Record, kw_only=True, metaclass=AcceptsStoredNames):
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
    declined_count: int = field(default=0, name="noes")
    unanswered: int = 0
    model_failure: str = ""  # why the model last gave no usable answer; cleared by its next one
    unusable_replies: int = 0  # how many jobs in a row were given up for invalid replies
    model_used_at: int | None = None  # when `model_failure` was last set or cleared
    last_check_in_at: int | None = None  # when it last wrote unasked
    unread: tuple[str, ...] = ()  # the ids of the human's messages that are still to be read for notes
    answer_failure: str = ""  # why the answer that the human asked for was given up


class ChatMessage(Record, kw_only=True):
    id: str
    persona_id: str
    role: Role
    content: str
    timestamp: int
    topic: str | None = None  # set on a message that the persona sent unasked
    reminders_handled: bool = False  # those that it asks for have been set or refused
    is_confirmation: bool = False  # code wrote it, to say whether a reminder was set


class Note(Record, kw_only=True):
    """Something that a persona has learned from one message of the human's."""

    id: str  # short, since people type it
    persona_id: str
    kind: NoteKind
    quote: str  # the human's own sentence
    said_at: int
    message_id: str = ""
    about: str = ""  # the subject, the name, or the reminder's text
    at: int | None = None  # when a reminder or follow-up is due, or a quiet time starts
    until: int | None = None  # when the note ends
    until_they_write: bool = False  # it ends with the human's next message
    hours: Hours | None = None  # a quiet time that comes every day
    days: tuple[int, ...] = ()  # a quiet time that comes every week; Monday is 0
    every_ms: int = 0  # of `less_often`: the least time between two messages
    is_requested: bool = False  # the human asked for this follow-up at this time
    made_id: str = ""  # of the reminder, topic or person that was stored for it

    @property
    def is_knowledge(self) -> bool:
        """True if it tells about the human. The other kinds tell when, or of what, to speak."""
        return self.kind in ("fact", "topic", "person")
