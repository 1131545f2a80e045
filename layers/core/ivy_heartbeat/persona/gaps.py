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
    faded: float = topic.exposure_current * 0.5 ** (max(0, now - topic.exposure_at) / HALF_LIFE)
    # So that a value just set reads back as it was typed.
    return topic.exposure_current if topic.exposure_current - faded < 0.0005 else round(faded, _DIGITS)


def talked_about(topic: T, now: int) -> T:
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


def named(topics: Iterable[T], words: str) -> T | None:
    """Finds the topic that a model means: "the marathon" for "Marathon", or "Mia" for "Mia Roth"."""
    said = _spaced(words)
    names = [(_spaced(topic.name), topic) for topic in topics]
    if exact := [topic for _, topic in names if topic.name.casefold() == words.casefold()]:
        return exact[0]
    if not said.strip():
        return None
    if within := [(name, topic) for name, topic in names if name.strip() and name in said]:
        return max(within, key=lambda found: len(found[0]))[1]
    around = [topic for name, topic in names if said in name]
    return around[0] if len(around) == 1 else None


def _spaced(text: str) -> str:
    return " " + " ".join(re.findall(r"\w+", text.casefold())) + " "
