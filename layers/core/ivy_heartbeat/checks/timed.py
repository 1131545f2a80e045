"""What the timed check types share: deciding whether a run has anything to send."""

from ivy_heartbeat.checks.base import CheckContext
from ivy_heartbeat.model.clock import wall_time
from ivy_heartbeat.model.result import Result


def due_since(context: CheckContext) -> int | None:
    """Gives the earliest time that this run serves, or None if the task's time has not come."""
    timing = context.task.state.timing
    is_due = timing and timing.next_at is not None and timing.next_at <= context.run_at
    return timing.next_at if timing and is_due else None


def result_without_message(context: CheckContext) -> Result | None:
    """Gives the result of a run that must send nothing, or None if it is time to send.

    A run by hand sends at any time, except after a single time has been served: `check --force` must not
    bring back every reminder of the past.
    """
    timing, schedule = context.task.state.timing, context.task.schedule
    if timing is None:
        return None
    if timing.was_past:
        return Result.error(
            f"its time, {schedule.at}, had already passed when it was loaded, so nothing was sent. "
            "Give 'at' a later time, or remove the task"
        ).because("past")
    if timing.next_at is None:
        return Result.ok(f"done: its time was {schedule.at}")
    if due_since(context) is None and not context.by_hand:
        return Result.ok(f"waiting for {wall_time(timing.next_at, schedule.timezone)}")
    return None
