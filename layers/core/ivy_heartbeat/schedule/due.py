"""Whether a task is due, and when it will be."""

from collections.abc import Iterator

from ivy_heartbeat.model.clock import MINUTE, SECOND, start_of_minute
from ivy_heartbeat.model.record import new_token
from ivy_heartbeat.model.schedule import Schedule
from ivy_heartbeat.model.structs import replace
from ivy_heartbeat.model.task import MAX_TIMEOUT, Task, TaskState
from ivy_heartbeat.schedule.hours import is_active, next_active
from ivy_heartbeat.schedule.maintenance import maintenance_until
from ivy_heartbeat.schedule.slots import next_cron_slot, next_slot
from ivy_heartbeat.schedule.timed import timing_while_disabled, with_timing

# Clocks may differ by this much. A stored time further ahead was written by a clock that was wrong.
CLOCK_TOLERANCE = 2 * MINUTE
LEASE_MARGIN = 30 * SECOND  # on top of the task's timeout, for committing its result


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
        timing = timing_while_disabled(task, now)
        return replace(state, standing="disabled", due_at=None, run_request=None, timing=timing)
    if lies_ahead(state.first_seen_at, now) or lies_ahead(state.last_run_at, now):
        state = replace(
            state,
            first_seen_at=min(state.first_seen_at, now),
            first_run_at=None,
            check_again_at=None,
            queued_until=None,
        )
    by_wrong_clock = state.timing is not None and lies_ahead(state.timing.set_at, now)
    state = with_timing(Task(task.definition, state), now, start_afresh=by_wrong_clock)
    return replace(state, standing="scheduled", due_at=_due_at(Task(task.definition, state), now))


def rescheduled_after_edit(task: Task, now: int) -> TaskState:
    """As `rescheduled`. A check that sets its own time runs at once, since it set that by the old facts.

    So does a timed task that is failing, so that the edit can end its incident. It sends nothing early.
    So does a task that was failing when it was switched off or removed, since that closed its incident.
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
