"""Whether a task is due, and when it will be."""

from dataclasses import replace

from ivy_heartbeat.model.clock import MINUTE, SECOND, start_of_minute
from ivy_heartbeat.model.task import MAX_TIMEOUT, Task, TaskState
from ivy_heartbeat.schedule.hours import is_active, next_active
from ivy_heartbeat.schedule.slots import next_cron_slot, next_slot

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
    return _was_asked_for(task) or is_active(task.schedule, now)


def rescheduled(task: Task, now: int) -> TaskState:
    """The task's state with its standing and due time worked out afresh. Call it after any change."""
    state = task.state
    if state.standing in ("faulty", "removed"):
        return replace(state, due_at=None)
    if not task.enabled:
        return replace(state, standing="disabled", due_at=None, run_request=None)
    if lies_ahead(state.first_seen_at, now) or lies_ahead(state.last_run_at, now):
        state = replace(
            state,
            first_seen_at=min(state.first_seen_at, now),
            first_run_at=None,
            check_again_at=None,
            queued_until=None,
        )
    return replace(state, standing="scheduled", due_at=_due_at(Task(task.definition, state), now))


def rescheduled_after_edit(task: Task, now: int) -> TaskState:
    """A check that sets its own time has to look again, since it did so by the old definition."""
    check_again_at = start_of_minute(now) if task.definition.awaits_pings else None
    return rescheduled(Task(task.definition, replace(task.state, check_again_at=check_again_at)), now)


def _due_at(task: Task, now: int) -> int:
    if _was_asked_for(task):
        return start_of_minute(now)
    due_at = start_of_minute(now) if task.state.run_request else _slot(task, now)
    # A slot that has been missed still has to wait for the active hours.
    return (
        due_at
        if due_at <= now and is_active(task.schedule, now)
        else next_active(task.schedule, max(due_at, now))
    )


def _slot(task: Task, now: int) -> int:
    state, schedule = task.state, task.schedule
    if state.check_again_at is not None:
        return state.check_again_at
    if state.first_run_at is not None and state.last_run_at is not None:
        return next_slot(schedule, state.first_run_at, state.last_run_at)
    if schedule.cron and not task.definition.awaits_pings:
        return next_cron_slot(schedule, start_of_minute(state.first_seen_at) - SECOND)
    return start_of_minute(now)


def _was_asked_for(task: Task) -> bool:
    """Someone who says "run now" means now, whatever the active hours. A job's ping does not."""
    return task.state.run_request is not None and not task.definition.awaits_pings
