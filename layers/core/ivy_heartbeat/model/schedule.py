"""When a task is due: its slots, active hours and maintenance, and the times of timed tasks. Pure.

A check runs as soon as it is loaded, and its next slot follows from its last run. A timed task, such as a
reminder or a briefing, must run only at the times that the user chose. So its next time is stored, as its
`Timing`, and moves on only when a run has served it or the schedule has changed.
"""

from collections.abc import Callable, Iterable, Iterator
from datetime import datetime, timedelta
from itertools import chain, islice
from zoneinfo import ZoneInfo

from ivy_heartbeat.model.clock import DAY, HOUR, MINUTE, SECOND, start_of_minute, to_datetime, to_millis
from ivy_heartbeat.model.record import new_token, replace
from ivy_heartbeat.model.task import MAX_TIMEOUT, Hours, Period, Schedule, Task, TaskState, Timing, Window

# Clocks may differ by this much. A stored time further ahead was written by a clock that was wrong.
CLOCK_TOLERANCE = 2 * MINUTE
LEASE_MARGIN = 30 * SECOND  # on top of the task's timeout, for committing its result
LATE_AFTER = 5 * MINUTE  # a message that is sent later than this says so
_SHORTEST_RETRY, _LONGEST_RETRY = 5 * MINUTE, HOUR  # the wait grows while a timed task's run keeps failing
_LOOK_AHEAD = (2 * DAY, 16 * DAY, 366 * DAY)  # most maintenance is short, so the search starts small
_MINUTES_IN_A_WEEK = 7 * 24 * 60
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


def next_slot(schedule: Schedule, first_run_at: int, last_run_at: int) -> int:
    """Gives the time at which a task is due again. One late run makes up for all missed slots."""
    if schedule.cron:
        return next_cron_slot(schedule, last_run_at)
    interval = schedule.interval_ms
    # Work in whole minutes, since a tick may come at any second of its minute.
    grain = min(interval, MINUTE)
    origin, ran_at = _round_down(first_run_at, grain), _round_down(last_run_at, grain)
    slot = origin + _round_down(ran_at - origin, interval) + interval
    # After a late run, return to the old phase in steps and not with two runs in a row.
    rested = ran_at + _round_down(interval * 2 // 3, grain)
    return max(-_round_down(-slot, grain), rested)


def next_cron_slot(schedule: Schedule, after: int) -> int:
    """Gives the first cron time after `after`, skipping those on a day that `days` leaves out.

    A time outside the active hours is not skipped: the task waits for them.
    """
    from cronsim import CronSim

    assert schedule.cron
    moments = (
        moment
        for moment in CronSim(schedule.cron, to_datetime(after, schedule.timezone))
        if to_millis(moment) > after  # the hour that a clock change repeats gives earlier times
    )
    first = next(moments)
    for moment in chain([first], islice(moments, _MINUTES_IN_A_WEEK)):
        if moment.weekday() in schedule.days or not schedule.days or is_active(schedule, to_millis(moment)):
            return to_millis(moment)
    return to_millis(first)  # `days` rules out every cron time; the task then waits for an allowed day


def _round_down(value: int, step: int) -> int:
    return value - value % step


def maintenance_until(windows: Iterable[Window], at: int) -> int | None:
    """Gives the end of the maintenance that `at` falls in, or None if it falls in none.

    Windows that touch or overlap count as one. The answer is at most a year ahead.
    """
    windows = tuple(windows)
    if not windows:
        return None
    for reach in _LOOK_AHEAD:
        spans = maintenance_spans(windows, at, at + reach)
        if not spans or spans[0][0] > at:
            return None
        if spans[0][1] < at + reach:
            break
    return spans[0][1]


def maintenance_spans(windows: Iterable[Window], start: int, end: int) -> list[Period]:
    """Gives the maintenance between two times as `(start, end)` pairs, in order and with no overlap."""
    merged: list[Period] = []
    for opens, closes in sorted(span for window in windows for span in _spans(window, start, end)):
        opens, closes = max(opens, start), min(closes, end)
        if opens >= closes:
            continue
        if merged and opens <= merged[-1][1]:
            merged[-1] = (merged[-1][0], max(merged[-1][1], closes))
        else:
            merged.append((opens, closes))
    return merged


def span_between(opens: datetime, closes: datetime, timezone: str) -> Period:
    """Gives the time from when a zone's clocks first reach `opens` until they reach `closes` for good.

    So an hour that a clock change repeats is inside the span both times. A time that has its own
    offset is taken as it is.
    """
    return _moments(opens, timezone)[0], _moments(closes, timezone)[1]


def _spans(window: Window, start: int, end: int) -> Iterator[Period]:
    """Gives each occurrence of a window that may overlap the two times."""
    if window.start is not None and window.end is not None:
        yield window.start, window.end
        return
    hours = window.hours or Hours(0, 24 * 60)
    opens = timedelta(minutes=hours.start)
    closes = timedelta(minutes=hours.end, days=hours.end <= hours.start)
    # Hours past midnight belong to the day on which they start, so begin a day early.
    first, last = (to_datetime(at, window.timezone).toordinal() for at in (start, end))
    for midnight in map(datetime.fromordinal, range(first - 1, last + 1)):
        if not window.days or midnight.weekday() in window.days:
            yield span_between(midnight + opens, midnight + closes, window.timezone)


def _moments(wall: datetime, timezone: str) -> tuple[int, int]:
    """Gives when the clocks first reach a time, and when they reach it for good. Mostly these are equal."""
    zone = wall.tzinfo or ZoneInfo(timezone)
    first, second = (to_millis(wall.replace(tzinfo=zone, fold=fold)) for fold in (0, 1))
    if first > second:  # the clocks skip this time, so they pass it at the moment when they jump
        offset_after = to_datetime(first, timezone).utcoffset()
        minutes = range(second, first + MINUTE, MINUTE)
        first = second = next(at for at in minutes if to_datetime(at, timezone).utcoffset() == offset_after)
    elif first < second and to_datetime(second - 1, timezone).replace(tzinfo=None) > wall:
        second = first  # the clocks go back to exactly this time, and never show an earlier one again
    return first, second


def _with_timing(task: Task, now: int, *, start_afresh: bool) -> TaskState:
    """Gives the task's state with a timing that fits its present schedule."""
    state, schedule, timing = task.state, task.schedule, task.state.timing
    if not task.definition.is_timed:
        return replace(state, timing=None) if timing else state
    if timing and not start_afresh:
        # A single time that has been served stays served when only the zone changes, as on a journey.
        is_served = timing.next_at is None and not timing.was_past
        if timing.schedule == schedule or (is_served and timing.schedule.at == schedule.at):
            return state
    first = _first_time(schedule, now, state.last_run_at)
    # A time that has passed is due now, to report that. If it kept its old time, the beat would look late.
    next_at = max(first, start_of_minute(now))
    timing = Timing(schedule=schedule, set_at=now, next_at=next_at, was_past=first < next_at)
    return replace(state, timing=timing)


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


def _first_time(schedule: Schedule, now: int, last_run_at: int | None) -> int:
    if schedule.at:
        from ivy_heartbeat.model.times import on_the_clock  # few tasks have an `at`

        at = on_the_clock(datetime.fromisoformat(schedule.at), schedule.timezone).at
    elif schedule.cron:
        # The present minute counts, unless the task has already run in it.
        has_just_run = last_run_at is not None and start_of_minute(last_run_at) == start_of_minute(now)
        at = next_cron_slot(schedule, now if has_just_run else start_of_minute(now) - SECOND)
    else:
        at = now - now % min(schedule.interval_ms, MINUTE) + schedule.interval_ms
    return next_active(schedule, at)


def lies_ahead(at: int | None, now: int) -> bool:
    return at is not None and at > now + CLOCK_TOLERANCE


def is_running(state: TaskState, now: int) -> bool:
    if state.lease is None or lies_ahead(state.lease.until, now + MAX_TIMEOUT + LEASE_MARGIN):
        return False
    return now < state.lease.until


def is_due(task: Task, now: int) -> bool:
    due_at = task.state.due_at
    if due_at is None or due_at > now:
        return False
    return _must_run_now(task) or is_active(task.schedule, now)


def tick_time(scheduled_at: int | None, now: int) -> int:
    """The time that a tick goes by: the present, or the end of the minute that it was scheduled in.

    A tick that is meant for second 59 often starts in the next minute. Going by the clock, it would take that
    minute's slot, and leave none for the next tick. One that is over a minute late does go by the clock.
    """
    if scheduled_at is None:
        return now
    end_of_minute = start_of_minute(scheduled_at) + MINUTE - 1
    return end_of_minute if 0 < now - end_of_minute < MINUTE else now


def run_time(task: Task, tick_at: int, now: int) -> int:
    """The time that decides which slot a run takes.

    A tick late in its minute keeps that minute's slot, though its tasks start in the next. A task that has
    become due only since the tick began, like one that the tick has just loaded, goes by the present time.
    """
    return tick_at if 0 <= now - tick_at < MINUTE and (task.state.due_at or 0) <= tick_at else now


def with_true_due_time(task: Task, now: int) -> Task:
    """Gives the task rescheduled if it missed its active hours, was dated by a wrong clock or is damaged."""
    state = task.state
    missed_its_hours = state.due_at is not None and state.due_at <= now and not is_due(task, now)
    wrong_clock = lies_ahead(state.last_run_at, now) or lies_ahead(state.first_seen_at, now)
    if missed_its_hours or wrong_clock or state.damaged:
        return Task(task.definition, rescheduled(task, now))
    return task


def rescheduled(task: Task, now: int) -> TaskState:
    """Gives the task's state with its standing and due time worked out afresh. Call it after any change."""
    state = task.state
    if state.standing in ("faulty", "removed"):
        return replace(state, due_at=None)
    if not task.enabled:
        # A repeating task skips the times at which it was disabled. A single time is kept, and comes late.
        timing = _with_timing(task, now, start_afresh=False).timing if task.schedule.at else None
        return replace(state, standing="disabled", due_at=None, run_request=None, timing=timing)
    if lies_ahead(state.first_seen_at, now) or lies_ahead(state.last_run_at, now):
        state = replace(state, first_seen_at=min(state.first_seen_at, now))
        state = replace(state, first_run_at=None, check_again_at=None, queued_until=None)
    by_wrong_clock = state.timing is not None and lies_ahead(state.timing.set_at, now)
    state = _with_timing(Task(task.definition, state), now, start_afresh=by_wrong_clock)
    return replace(state, standing="scheduled", due_at=_due_at(Task(task.definition, state), now))


def rescheduled_after_edit(task: Task, now: int) -> TaskState:
    """As `rescheduled`, but three kinds of task run at once.

    A check that sets its own time does, since its next run was computed before the edit. A failing timed task
    does, so that the edit can end its incident; it sends nothing early. So does a task that was failing when
    it was switched off or removed, since that closed its incident.
    """
    definition, state = task.definition, task.state
    is_back = state.standing == "disabled" or not state.is_failing  # closing an incident resets the failures
    needs_new_result = state.last_status not in ("ok", None) and (definition.is_timed or is_back)
    check_again_at = start_of_minute(now) if definition.sets_own_time or needs_new_result else None
    return rescheduled(Task(definition, replace(state, check_again_at=check_again_at)), now)


def with_rerun_if_outdated(before: Task, after: Task, now: int) -> Task:
    """Asks for another run if an edit changes what is checked while a run is checking the old thing.

    A timed task is left alone: another run would send its message twice.
    """
    is_same = (before.definition.type, before.config) == (after.definition.type, after.config)
    if is_same or after.definition.is_timed or not is_running(after.state, now):
        return after
    return Task(after.definition, with_own_request(after.state))


def with_own_request(state: TaskState) -> TaskState:
    """Asks for a run on the user's behalf. Unlike routing's request, no run under way can settle it."""
    return replace(state, run_request=new_token(), waiting_channels=None, parent_recovered_at=None)


def asked_to_run_again(task: Task, now: int) -> TaskState:
    """Has the task run at once, because what made it fail has ended. A run under way does not count."""
    state = task.state
    request = state.run_request if state.run_request and not state.lease else new_token()
    asked = replace(state, run_request=request, parent_recovered_at=now, queued_until=None)
    return rescheduled(Task(task.definition, asked), now)


def _due_at(task: Task, now: int) -> int | None:
    if _must_run_now(task):
        return start_of_minute(now)
    due_at = _slot(task, now)
    if due_at is not None and task.state.is_failing and not task.definition.is_timed:
        due_at = min([due_at, *_early_runs(task, now)])
    if due_at is None or (due_at <= now and is_active(task.schedule, now)):
        return due_at
    return next_active(task.schedule, max(due_at, now))  # also a missed slot waits for the active hours


def _slot(task: Task, now: int) -> int | None:
    state, schedule = task.state, task.schedule
    if state.check_again_at is not None:
        return state.check_again_at
    if state.timing:
        return state.timing.retry_at or state.timing.next_at
    if state.first_run_at is not None and state.last_run_at is not None:
        return next_slot(schedule, state.first_run_at, state.last_run_at)
    if schedule.cron and not task.definition.sets_own_time:
        return next_cron_slot(schedule, start_of_minute(state.first_seen_at) - SECOND)
    return start_of_minute(now)


def _early_runs(task: Task, now: int) -> Iterator[int]:
    """When a failing task runs early: to confirm it, after `retry_interval`, and after maintenance."""
    definition, ran_at = task.definition, min(task.state.last_run_at or now, now)
    if task.state.confirm_at and task.state.confirm_at > ran_at:
        yield task.state.confirm_at
    if definition.retry_interval_ms and not definition.sets_own_time:
        yield next_slot(Schedule(interval_ms=definition.retry_interval_ms), ran_at, ran_at)
    if ends_at := maintenance_until(definition.maintenance, ran_at):
        yield ends_at


def _must_run_now(task: Task) -> bool:
    """True after "Run now", and for a damaged task, which has to say so. Active hours do not apply."""
    return task.state.run_request is not None or task.state.damaged
