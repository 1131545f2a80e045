"""The data that a prompt is built from. These types are public, and are plain dictionaries."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NotRequired, TypedDict, TypeVar

from ivy_heartbeat.blackboard.personas import Person, Role, Topic
from ivy_heartbeat.model.clock import DAY
from ivy_heartbeat.model.record import replace
from ivy_heartbeat.persona.words import spaced_words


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


T = TypeVar("T", bound=Topic)

HALF_LIFE = 14 * DAY
WIDEST = 5
_DIGITS = 3
_MOST_NAMED = 15  # of a kind, in one message; keeps their writes within one commit


def exposure(topic: Topic, now: int) -> float:
    """How much the topic has been talked about lately, from 0 to 1. It halves every `HALF_LIFE`."""
    faded: float = topic.exposure_current * 0.5 ** (max(0, now - topic.exposure_at) / HALF_LIFE)
    # Ignore a tiny fade, so that a value that was just set reads back as it was typed.
    return topic.exposure_current if topic.exposure_current - faded < 0.0005 else round(faded, _DIGITS)


def talked_about(topic: T, now: int) -> T:
    """The topic after a message about it: its exposure rises halfway to 1."""
    if now < topic.exposure_at:  # an old message, whose effect has partly faded
        rise = (1 - topic.exposure_current) / 2 * 0.5 ** ((topic.exposure_at - now) / HALF_LIFE)
        return replace(topic, exposure_current=round(topic.exposure_current + rise, 6))
    return replace(topic, exposure_current=round((exposure(topic, now) + 1) / 2, 6), exposure_at=now)


def topic_data(topic: Topic, now: int) -> TopicData:
    data = TopicData(
        id=topic.id,
        name=topic.name,
        description=topic.description,
        exposure_current=exposure(topic, now),
        exposure_desired=topic.exposure_desired,
    )
    if isinstance(topic, Person):
        data["relationship"] = topic.relationship
    return data


def gap(topic: TopicData) -> float:
    return round(topic["exposure_desired"] - topic["exposure_current"], 6)


def widest_gaps(topics: Iterable[TopicData]) -> list[TopicData]:
    return sorted((topic for topic in topics if gap(topic) > 0), key=gap, reverse=True)[:WIDEST]


def find_by_name(topics: Iterable[T], words: str) -> T | None:
    """Finds the topic that a model means: "the marathon" for "Marathon", or "Mia" for "Mia Roth"."""
    said = spaced_words(words)
    names = [(spaced_words(topic.name), topic) for topic in topics]
    if exact := [topic for _, topic in names if topic.name.casefold() == words.casefold()]:
        return exact[0]
    if not said.strip():
        return None
    if within := [(name, topic) for name, topic in names if name.strip() and name in said]:
        return max(within, key=lambda found: len(found[0]))[1]
    around = [topic for name, topic in names if said in name]
    return around[0] if len(around) == 1 else None


def named_in(topics: Sequence[T], text: str) -> list[T]:
    """Finds the topics whose name is in the text. A first name is enough if only one person has it."""
    said = spaced_words(text)
    first_names = Counter(topic.name.partition(" ")[0] for topic in topics if isinstance(topic, Person))
    capitalized = {word for word in re.findall(r"\w+", text) if word.istitle()}

    def is_named(topic: T) -> bool:
        name, first = spaced_words(topic.name), topic.name.partition(" ")[0]
        is_unspaced = name.upper() == name.lower() and not name.isascii()  # as in Chinese or Thai
        is_whole = bool(name.strip()) and (name.strip() if is_unspaced else name) in said
        return is_whole or (first_names[first] == 1 and first in capitalized)

    return [topic for topic in topics if not topic.damaged and is_named(topic)][:_MOST_NAMED]
