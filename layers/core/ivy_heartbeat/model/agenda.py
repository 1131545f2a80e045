"""What a calendar holds for today and tomorrow, kept so that it can be read without the calendar."""

from ivy_heartbeat.model.record import Record
from ivy_heartbeat.model.structs import Frozen


class AgendaEvent(Frozen, kw_only=True):
    """One occurrence. Its texts come from the calendar, with secrets scrubbed."""

    title: str
    start: int
    end: int
    all_day: bool = False
    location: str = ""


class CalendarDays(Record, kw_only=True):
    """The events that one calendar task or calendar watch found between `start` and `end`."""

    task: str
    start: int
    end: int
    read_at: int  # a later run that finds the same events does not write the record again
    events: tuple[AgendaEvent, ...] = ()
    problem: str = ""  # why events may be missing
