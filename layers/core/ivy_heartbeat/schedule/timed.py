"""The times of a timed task, such as a reminder or a briefing.

A check runs as soon as it is loaded, and its next slot follows from its last run. A timed task must run only
at the times that the user chose, whatever is edited or run by hand in between. So its next time is stored, as
its `Timing`, and moves on only when a run has served it or the schedule has changed.
"""

from collections.abc import Iterator
from datetime import datetime

from ivy_heartbeat.model.clock import HOUR, MINUTE, SECOND, start_of_minute
from ivy_heartbeat.model.schedule import Schedule, Timing
from ivy_heartbeat.model.structs import replace
from ivy_heartbeat.model.task import Task, TaskState
from ivy_heartbeat.schedule.hours import next_active
from ivy_heartbeat.schedule.slots import next_cron_slot

LATE_AFTER = 5 * MINUTE  # a message that is sent later than this says so
# A run that failed has sent nothing, so it is tried again. The wait grows from the first to the second.
_SHORTEST_RETRY, _LONGEST_RETRY = 5 * MINUTE, HOUR


def with_timing(task: Task, now: int, *, start_afresh: bool) -> TaskState:
    """Gives the task's state with a timing that fits its present schedule."""
    state, schedule, timing = task.state, task.schedule, task.state.timing
    if not task.definition.is_timed:
        return replace(state, timing=None) if timing else state
    if timing and not start_afresh and _still_holds(timing, schedule):
        return state
    first = _first_time(schedule, now, state.last_run_at)
    # A time that has passed is due now, to report that. With its own time, the beat would seem to be late.
    next_at = max(first, start_of_minute(now))
    timing = Timing(schedule=schedule, set_at=now, next_at=next_at, was_past=first < next_at)
    return replace(state, timing=timing)


def timing_while_disabled(task: Task, now: int) -> Timing | None:
    """A repeating task skips the times at which it was disabled. A single time is kept, and comes late."""
    return with_timing(task, now, start_afresh=False).timing if task.schedule.at else None


def timing_after_run(task: Task, claimed: Timing | None, run_at: int, *, is_ok: bool) -> Timing | None:
    """Moves the timing past the times that this run has served. `claimed` is the timing that the run saw."""
    timing = task.state.timing
    if timing is None or timing != claimed or timing.next_at is None or timing.next_at > run_at:
        return timing
    if not is_ok and not timing.was_past:
        wait = min(max(_SHORTEST_RETRY, run_at - timing.next_at), _LONGEST_RETRY)
        return replace(timing, set_at=run_at, retry_at=start_of_minute(run_at + wait))
    next_at = time_after(timing.schedule, timing.next_at, run_at)
    return replace(timing, set_at=run_at, next_at=next_at, retry_at=None)


def time_after(schedule: Schedule, known: int, after: int) -> int | None:
    """Gives the first time past `after`, or None if there is none. An interval counts from `known`."""
    if schedule.at:
        return None
    if schedule.cron:
        return next_active(schedule, next_cron_slot(schedule, after))
    return next_active(schedule, after - (after - known) % schedule.interval_ms + schedule.interval_ms)


def times_between(timing: Timing, start: int, end: int) -> Iterator[int]:
    """Gives the times from `start` up to, but not including, `end` that no run has served yet."""
    at = None if timing.was_past else timing.next_at
    if at is not None and at < start:
        at = time_after(timing.schedule, at, start - 1)
    while at is not None and at < end:
        yield at
        at = time_after(timing.schedule, at, at)


def _still_holds(timing: Timing, schedule: Schedule) -> bool:
    # A single time that has been served stays served when only the zone changes, as on a journey.
    is_served = timing.next_at is None and not timing.was_past
    return timing.schedule == schedule or (is_served and timing.schedule.at == schedule.at)


def _first_time(schedule: Schedule, now: int, last_run_at: int | None) -> int:
    if schedule.at:
        from ivy_heartbeat.schedule.typed_time import on_the_clock  # few tasks have an `at`

        at = on_the_clock(datetime.fromisoformat(schedule.at), schedule.timezone).at
    elif schedule.cron:
        # The present minute counts, unless the task has already run in it.
        has_just_run = last_run_at is not None and start_of_minute(last_run_at) == start_of_minute(now)
        at = next_cron_slot(schedule, now if has_just_run else start_of_minute(now) - SECOND)
    else:
        at = now - now % min(schedule.interval_ms, MINUTE) + schedule.interval_ms
    return next_active(schedule, at)
