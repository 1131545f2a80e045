"""The records of a task's history. They are only ever added, so writing one needs no read."""

from typing import Literal

from ivy_heartbeat.model.record import Record
from ivy_heartbeat.model.status import Status
from ivy_heartbeat.model.structs import Frozen

# warning: the result was an alert, but what it watches is up, like a site whose certificate expires soon.
SpanStatus = Literal["ok", "warning", "alert", "error"]
UP: tuple[SpanStatus, ...] = ("ok", "warning")
Period = tuple[int, int]  # the start is inside it, and the end is not
# changed: it has a new cause. closed: it ended without a recovery, as when its task was disabled.
EntryKind = Literal["opened", "changed", "acknowledged", "recovered", "closed"]


class OpenSpan(Frozen, kw_only=True):
    """The stretch of time that a task's latest result belongs to. It is part of the task's state."""

    status: SpanStatus
    start: int
    until: int  # when the next run was due; the latest result says nothing about later times


class Span(Record, kw_only=True):
    """A stretch of time, now over, in which a task had one status."""

    id: str  # sorts by `end`
    task: str
    status: SpanStatus
    start: int
    end: int
    # Maintenance and time outside the task's hours, as these were set then. In order, with no overlap.
    left_out: tuple[Period, ...] = ()

    @property
    def counted(self) -> list[Period]:
        """The parts of it that count towards uptime."""
        edges = [self.start, *(edge for period in self.left_out for edge in period), self.end]
        return [(start, end) for start, end in zip(edges[::2], edges[1::2], strict=True) if start < end]


class IncidentEntry(Record, kw_only=True):
    """One step in the timeline of an incident."""

    id: str  # sorts by the time at which it was written
    incident_id: str
    task: str
    kind: EntryKind
    at: int
    opened_at: int
    status: Status | None = None
    summary: str = ""

    @property
    def is_end(self) -> bool:
        return self.kind in ("recovered", "closed")
