"""Exposure, and the engagement gap: how much more the human wants to talk of something than they have."""

import re
from collections.abc import Iterable
from dataclasses import replace
from typing import TypeVar

from ivy_heartbeat.model.clock import DAY
from ivy_heartbeat.model.persona import Person, Topic
from ivy_heartbeat.persona.data import TopicData

T = TypeVar("T", bound=Topic)

HALF_LIFE = 14 * DAY
WIDEST = 5
_DIGITS = 3


def exposure(topic: Topic, now: int) -> float:
    """How much the topic has been talked about lately, from 0 to 1. It halves every `HALF_LIFE`."""
    faded: float = topic.exposure_current * 0.5 ** (max(0, now - topic.exposure_at) / HALF_LIFE)
    # Ignore a tiny fade, so that a value that was just set reads back as it was typed.
    return topic.exposure_current if topic.exposure_current - faded < 0.0005 else round(faded, _DIGITS)


def talked_about(topic: T, now: int) -> T:
    """The topic after a message about it: its exposure rises halfway to 1."""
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
    said = _padded_words(words)
    names = [(_padded_words(topic.name), topic) for topic in topics]
    if exact := [topic for _, topic in names if topic.name.casefold() == words.casefold()]:
        return exact[0]
    if not said.strip():
        return None
    if within := [(name, topic) for name, topic in names if name.strip() and name in said]:
        return max(within, key=lambda found: len(found[0]))[1]
    around = [topic for name, topic in names if said in name]
    return around[0] if len(around) == 1 else None


def _padded_words(text: str) -> str:
    """The text's words in lower case with a space on each side, so that `in` matches only whole words."""
    return " " + " ".join(re.findall(r"\w+", text.casefold())) + " "
