"""What a persona's notes mean now: whether it must be quiet, what is due, and what to leave alone. Pure."""

from collections.abc import Iterable, Sequence

from ivy_heartbeat.model.clock import HOUR, format_duration, to_datetime
from ivy_heartbeat.model.persona import Note, Persona
from ivy_heartbeat.model.schedule import Hours
from ivy_heartbeat.persona.subjects import touches
from ivy_heartbeat.schedule.hours import quiet_until
from ivy_heartbeat.schedule.typed_time import full_time

_WEEKDAYS = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")


def in_force(notes: Iterable[Note], persona: Persona, now: int) -> list[Note]:
    """Leaves out the notes that have ended."""
    return [
        note
        for note in notes
        if (note.until is None or now < note.until)
        and not is_ended_by_message(note, persona.last_human_at or 0)
    ]


def is_ended_by_message(note: Note, written_at: int) -> bool:
    """Whether a message ends a wish like "I need some space". A "thanks" in the same hour does not."""
    return note.until_they_write and written_at > note.said_at + HOUR


def due_follow_ups(notes: Sequence[Note], now: int) -> list[Note]:
    return [
        note
        for note in notes
        if note.kind == "follow_up" and (note.at or 0) <= now and not is_avoided(note.quote, notes)
    ]


def is_avoided(text: str, notes: Iterable[Note]) -> bool:
    """Whether the text brings up a subject that the human wants left alone."""
    return any(note.kind == "avoid" and touches(text, note.about) for note in notes)


def why_quiet(notes: Sequence[Note], persona: Persona, now: int, timezone: str) -> str | None:
    """The wish of the human's that forbids a message now, or None. `notes` are those in force.

    A later request, like "ask me tonight how it went", is an exception to an earlier wish.
    """
    requested_at = max((note.said_at for note in due_follow_ups(notes, now) if note.is_requested), default=0)
    for note in notes:
        if note.said_at >= requested_at and _forbids(note, persona, now, timezone):
            return f"the human asked for {wish_in_words(note, timezone)}"
    return None


def is_within(hours: Hours | None, days: Sequence[int], now: int, timezone: str) -> bool:
    """Whether it is one of these weekdays and within these hours. Leaving either out means all."""
    is_the_day = not days or to_datetime(now, timezone).weekday() in days
    return is_the_day and (hours is None or quiet_until(hours, timezone, now) is not None)


def wish_in_words(note: Note, timezone: str) -> str:
    """Words a `quiet` or `less_often` note, like "quiet until Sun 8 Feb 2026 00:00"."""
    if note.every_ms:
        return f"at most one message in {format_duration(note.every_ms)}"
    parts = [
        f"from {full_time(note.at, timezone)}" if note.at else "",
        f"until {full_time(note.until, timezone)}" if note.until else "",
        "until they write" if note.until_they_write else "",
        "on " + ", ".join(_WEEKDAYS[day] for day in note.days) if note.days else "",
        f"during {note.hours}" if note.hours else "",
    ]
    return "quiet " + (" ".join(filter(None, parts)) or "for good")


def _forbids(note: Note, persona: Persona, now: int, timezone: str) -> bool:
    if note.kind == "less_often":
        return now < max(note.said_at, persona.last_check_in_at or 0) + note.every_ms
    return note.kind == "quiet" and (note.at or 0) <= now and is_within(note.hours, note.days, now, timezone)
