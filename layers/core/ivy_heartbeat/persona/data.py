"""The data that a prompt is built from. These types are public, and are plain dictionaries."""

from typing import NotRequired, TypedDict

from ivy_heartbeat.model.persona import Role


class TraitData(TypedDict):
    name: str
    description: NotRequired[str]


class TopicData(TypedDict):
    """A topic or, if it has a `relationship`, a person."""

    id: NotRequired[str]
    name: str
    description: NotRequired[str]
    relationship: NotRequired[str]
    exposure_current: float
    exposure_desired: float


class MessageData(TypedDict):
    role: Role
    content: str
    timestamp: NotRequired[int]


class PersonaData(TypedDict):
    name: str
    description: NotRequired[str]
    traits: list[TraitData]
    topics: list[TopicData]


class HumanData(TypedDict):
    topics: list[TopicData]
    people: list[TopicData]


class ContextData(TypedDict, total=False):
    now: int  # lets the prompt say how old each message is
    local_time: str
    unanswered: int  # how many of the persona's messages await an answer
    incidents: list[str]
    knowledge: list[str]
    principles: list[str]  # the PRIMARY entries
    agenda: list[str]
    reminders: list[str]
    avoid: list[str]  # subjects that the human wants left alone
    reasons: list[str]  # to write now, as code has found them. They go into the prompt unquoted
    context_tokens: int  # of the model; without it, a prompt takes up to 5,500 tokens


class HeartbeatCheckData(TypedDict):
    persona: PersonaData
    human: HumanData
    recent_history: list[MessageData]  # oldest first
    inactive_days: int
    context: NotRequired[ContextData]
