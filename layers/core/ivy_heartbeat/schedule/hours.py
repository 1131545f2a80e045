"""Active hours, active days and quiet hours, by the local wall clock."""

from collections.abc import Callable
from datetime import datetime, timedelta

from ivy_heartbeat.model.clock import MINUTE, to_datetime
from ivy_heartbeat.model.schedule import Hours, Schedule

# Every zone's offset and every clock change is a whole number of these.
_STEP_MINUTES = 15


def is_active(schedule: Schedule, at: int) -> bool:
    """True if a task may run at this time. Hours past midnight belong to the day on which they start."""
    hours = schedule.active_hours
    if hours is None and not schedule.days:
        return True
    local = to_datetime(at, schedule.timezone)
    if hours and not _within(hours, local):
        return False
    if hours and _minute_of_day(local) < hours.start:
        local -= timedelta(days=1)
    return not schedule.days or local.weekday() in schedule.days


def next_active(schedule: Schedule, at: int) -> int:
    """The first time from `at` on when the task may run."""
    opens = schedule.active_hours.start if schedule.active_hours else 0
    return _first(lambda moment: is_active(schedule, moment), at, opens)


def quiet_until(hours: Hours | None, timezone: str, at: int) -> int | None:
    """When the quiet hours that `at` falls in end, or None if it falls in none."""
    if hours is None or not _within(hours, to_datetime(at, timezone)):
        return None
    return _first(lambda moment: not _within(hours, to_datetime(moment, timezone)), at, hours.end)


def _first(holds: Callable[[int], bool], at: int, edge_minute: int) -> int:
    """Finds the first time from `at` on when `holds` is true. It tries `edge_minute` and clock changes."""
    if holds(at):
        return at
    minutes = range(at // MINUTE + 1, at // MINUTE + 15 * 24 * 60)
    candidates = (
        each * MINUTE for each in minutes if each % _STEP_MINUTES in (0, edge_minute % _STEP_MINUTES)
    )
    return next(filter(holds, candidates), at)


def _minute_of_day(local: datetime) -> int:
    return local.hour * 60 + local.minute


def _within(hours: Hours, local: datetime) -> bool:
    minute = _minute_of_day(local)
    if hours.start < hours.end:
        return hours.start <= minute < hours.end
    return minute >= hours.start or minute < hours.end
