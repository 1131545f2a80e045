"""Finds the reasons that a persona could have to write now. Pure.

A small model is poor at dates and at holding back. So code works out what is due and what has been said
already, and the model is left to judge whether a message is welcome.
"""

import re
from collections.abc import Iterator, Sequence

from ivy_heartbeat.blackboard.personas import ChatMessage, Note
from ivy_heartbeat.model.clock import DAY, HOUR, format_age
from ivy_heartbeat.model.record import Frozen
from ivy_heartbeat.model.times import start_of_day
from ivy_heartbeat.persona.clauses import requests
from ivy_heartbeat.persona.data import HeartbeatCheckData, gap
from ivy_heartbeat.persona.gate import due_follow_ups, is_avoided
from ivy_heartbeat.persona.prompts import NAME_BYTES, NOTE_BYTES, quoted_within
from ivy_heartbeat.persona.spoken_time import find_time, when_over
from ivy_heartbeat.persona.words import key_words, sentences, touches

MAX_REASONS = 3
_WIDE_GAP = 0.3
_SILENCE_BEFORE_A_GAP = 2 * DAY  # doubles with each unanswered message
_STILL_NEWS = 7 * DAY
_YEARLY = re.compile(r"birthday|anniversary|geburtstag|cumplea|anniversa|compleanno", re.I)


class OpenIncident(Frozen):
    name: str  # of its task
    text: str
    opened_at: int
    is_told: bool = False

    def is_known(self, messages: Sequence[ChatMessage]) -> bool:
        """Whether the human has been told of it, or it has come up in the conversation since it opened."""
        since = [each.content for each in messages if each.timestamp >= self.opened_at]
        return self.is_told or any(key_words(self.name) & key_words(text) for text in since)


def find_reasons(
    data: HeartbeatCheckData,
    messages: Sequence[ChatMessage],
    notes: Sequence[Note],
    incidents: Sequence[OpenIncident],
    timezone: str,
) -> list[str]:
    """Words the reasons, the strongest first. `messages` are newest first, and `notes` are those in force."""
    now = data["context"]["now"]
    unanswered = [f"{each.topic or ''} {each.content}" for each in messages[: data["context"]["unanswered"]]]
    reasons = [
        f"they do not know of the incident {quoted_within(each.text, NOTE_BYTES)}"
        for each in incidents
        if not each.is_known(messages)
    ]
    reasons += [
        f"it is time to ask about {quoted_within(quote, NOTE_BYTES)}, "
        f"which they wrote {format_age(now - at)} ago"
        for quote, at in [*_follow_ups(messages, notes, now), *_passed_events(messages, notes, now, timezone)]
    ]
    reasons += [
        f"the day has come for {quoted_within(entry, NOTE_BYTES)}"
        for entry in data["context"]["knowledge"]
        if _is_near(entry, now, timezone)
        and not any(_YEARLY.search(each.content) for each in messages if now - each.timestamp < 2 * DAY)
    ]
    if not messages or now - messages[0].timestamp >= _SILENCE_BEFORE_A_GAP << len(unanswered):
        widest = sorted(data["human"]["topics"] + data["human"]["people"], key=gap, reverse=True)
        reasons += [
            f"they would like to talk about {quoted_within(each['name'], NAME_BYTES)}"
            for each in widest
            if gap(each) >= _WIDE_GAP and not any(touches(text, each["name"]) for text in unanswered)
        ][:1]
    return reasons[:MAX_REASONS]


def _follow_ups(
    messages: Sequence[ChatMessage], notes: Sequence[Note], now: int
) -> Iterator[tuple[str, int]]:
    """The follow-ups that are due, except those whose subject has come up since about their time."""
    for note in due_follow_ups(notes, now):
        due_at = note.at or 0
        since = max(note.said_at + HOUR, due_at - 12 * HOUR)
        later = [each for each in messages if each.timestamp > since]
        has_come_up = any(touches(each.content, note.about or note.quote) for each in later)
        if not note.is_requested:  # the human has had their chance to tell of it, or the persona to ask
            has_come_up |= any(each.timestamp >= due_at for each in later)
        if not has_come_up:
            yield note.quote, note.said_at


def _passed_events(
    messages: Sequence[ChatMessage], notes: Sequence[Note], now: int, timezone: str
) -> Iterator[tuple[str, int]]:
    """The sentences of the human's last message whose time has passed, in case no note was taken of them."""
    last = next((each for each in messages if each.role == "human"), None)
    if last is None or any(note.message_id == last.id and not note.is_knowledge for note in notes):
        return
    for sentence in sentences(last.content):
        time = find_time(sentence, last.timestamp, timezone)
        if (
            time is None
            or time.end <= last.timestamp
            or (time.start <= last.timestamp and not time.is_length)
        ):
            continue
        due_at = time.usual if time.word_before == "in" else when_over(time)
        is_new = messages[0].timestamp < due_at <= now < time.end + _STILL_NEWS
        if is_new and "reminder" not in requests(sentence) and not is_avoided(sentence, notes):
            yield sentence, last.timestamp
            return


def _is_near(entry: str, now: int, timezone: str) -> bool:
    """Whether the entry tells of a birthday or an anniversary that is today or tomorrow."""
    for sentence in sentences(entry):
        has_date = _YEARLY.search(sentence) and re.search(r"\d", sentence)
        if has_date and (time := find_time(sentence, now, timezone)):
            return now < time.end and time.start < start_of_day(now, timezone, 2)
    return False
