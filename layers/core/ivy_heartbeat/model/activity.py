"""The record of what happened: sessions, events and the pulse."""

from typing import Literal

from msgspec import field

from ivy_heartbeat.model.record import JsonObject, Record, new_id
from ivy_heartbeat.model.structs import Frozen
from ivy_heartbeat.model.task import DEFAULT_KEEP_RESULTS

RESULT_EVENT = "heartbeat_received"


class Session(Record, kw_only=True):
    id: str
    status: Literal["active", "completed", "stale"] = "active"
    started_at: int
    last_seen_at: int
    progress: str = ""  # the closing heartbeat


class Event(Record, kw_only=True):
    id: str
    type: str
    at: int
    actor_id: str
    summary: str
    task: str | None = None
    duration_ms: int | None = None
    metadata: JsonObject = field(default_factory=dict)
    kept_ms: int = DEFAULT_KEEP_RESULTS  # for a result, the setting `keep_results` at the time

    @property
    def is_error(self) -> bool:
        return self.metadata.get("status") == "error"


def new_event(
    type: str, summary: str, now: int, *, actor: str, task: str | None = None, **metadata: object
) -> Event:
    """Makes an event. Pass `status="error"` for an error event."""
    return Event(
        id=new_id(now), type=type, at=now, actor_id=actor, summary=summary, task=task, metadata=metadata
    )


class Outage(Frozen, kw_only=True):
    """A run of ticks that have failed."""

    since: int
    reason: str = ""  # of the latest failure
    failed_ticks: int = 0
    lasting: bool = False  # it is more than a hiccup, so the user is told
    told: tuple[str, ...] = ()  # the channels that have heard of it


class ClockJump(Frozen, kw_only=True):
    """A long gap between two ticks: the machine was off, or its clock jumped ahead."""

    start: int
    to: int


class Pulse(Record, kw_only=True):
    """When the heartbeat last ticked and beat."""

    last_tick_at: int | None = None
    last_beat_at: int | None = None
    beat_count: int = 0
    late_ms: int = 0  # the longest that a task of the latest beat had been due when it started
    outage: Outage | None = None
    jump: ClockJump | None = None  # the latest
    lag_ms: int = 0  # how much of the clock's reading comes from jumps; negative after a jump back

    def trusted_time(self, now: int) -> int:
        """The time by which old records may be deleted. One wrong reading of the clock does not move it."""
        return min(now, self.last_tick_at or now) - max(0, self.lag_ms)
