"""When a task may run. The arithmetic is in `ivy_heartbeat.schedule`."""

from ivy_heartbeat.model.clock import DAY, HOUR, SECOND, format_duration
from ivy_heartbeat.model.structs import Frozen

MIN_INTERVAL = 30 * SECOND
MAX_INTERVAL = 366 * DAY
DEFAULT_INTERVAL = HOUR


class Hours(Frozen):
    """Minutes after local midnight, start inclusive, end exclusive. An end before the start is next day's."""

    start: int
    end: int

    def __str__(self) -> str:
        return "-".join(f"{minute // 60:02d}:{minute % 60:02d}" for minute in (self.start, self.end))


class Window(Frozen, kw_only=True):
    """A time of maintenance: either recurring, by days and hours, or once, from `start` until `end`."""

    timezone: str = "UTC"
    days: tuple[int, ...] = ()  # Monday is 0; none means all
    hours: Hours | None = None  # None means all day
    start: int | None = None
    end: int | None = None


class Schedule(Frozen, kw_only=True):
    interval_ms: int = DEFAULT_INTERVAL
    cron: str | None = None  # takes the place of the interval
    at: str | None = None  # a timed task's single time, in ISO form; it takes the place of both
    timezone: str = "UTC"
    active_hours: Hours | None = None
    days: tuple[int, ...] = ()  # Monday is 0; none means all

    @property
    def has_interval(self) -> bool:
        return not (self.cron or self.at)

    def __str__(self) -> str:
        if self.at:
            return f"at {self.at}"
        return f"cron {self.cron}" if self.cron else f"every {format_duration(self.interval_ms)}"


class Timing(Frozen, kw_only=True):
    """Where a timed task stands in its schedule. `schedule.timed` keeps it."""

    schedule: Schedule  # that these times were worked out from
    set_at: int
    next_at: int | None  # the earliest time that no run has served; None once a single time is over
    retry_at: int | None = None  # set while the run for `next_at` keeps failing
    was_past: bool = False  # its single time had already passed when it was loaded
