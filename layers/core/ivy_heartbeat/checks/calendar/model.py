"""The types and errors that the calendar check's modules share."""

from datetime import tzinfo

from msgspec import Struct, field

from ivy_heartbeat.checks.calendar.config import CalendarConfig
from ivy_heartbeat.model.errors import IvyError, TooLarge
from ivy_heartbeat.model.structs import Confidential, Frozen
from ivy_heartbeat.net.deadline import Deadline

MAX_EVENTS_IN_WINDOW = 20_000


class SourceError(IvyError):
    """A whole calendar cannot be read. The message never holds a URL's path, query or credentials."""

    def __init__(self, cause: str, message: str, *, is_offline: bool = False) -> None:
        super().__init__(message)
        self.cause = cause
        self.is_offline = is_offline  # no connection could be made


class UnreadableEvent(Exception):
    """One event cannot be read. The message is a phrase about it, like "it has no start"."""


class Query(Confidential, kw_only=True):
    """What to read: the events between `start` and `end`, which is called the window."""

    config: CalendarConfig
    start: int
    end: int
    zone: tzinfo  # the task's time zone
    deadline: Deadline
    # The part of the window in which an unreadable event matters. None means all of it.
    focus: tuple[int, int] | None = None
    proxy: str = ""  # the task's, or else the setting

    def check_time(self) -> None:
        """Raises `SourceError` if the deadline has passed. Long loops call it."""
        if not self.deadline.remaining():
            raise SourceError(
                "timeout", f"it could not be read within {self.deadline.seconds:g} s. Raise timeout_seconds"
            )


class CalendarEvent(Frozen, kw_only=True):
    """A single event, or one occurrence of a repeating event."""

    uid: str
    occurrence: int | None  # in a series, when it would have started had nobody moved it
    sequence: int
    title: str
    start: int
    end: int
    cancelled: bool
    busy: bool
    all_day: bool = False
    declined: bool = False
    location: str = ""

    def is_within(self, start: int, end: int) -> bool:
        return self.start < end and (self.end > start or self.start == start)


class Skipped(Frozen):
    """An event that could not be read."""

    title: str
    reason: str


class CalendarData(Struct):
    """The events of one calendar that fall in the window, and those that could not be read."""

    name: str = ""
    events: list[CalendarEvent] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)


def check_count(events: int) -> None:
    if events > MAX_EVENTS_IN_WINDOW:
        raise TooLarge(
            f"the window holds more than the limit of {MAX_EVENTS_IN_WINDOW:,} events. Lower lookahead_hours"
        )
