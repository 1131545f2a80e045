"""Decides whether a task that is still failing is due for a reminder. Pure."""

from datetime import timedelta

from ivy_heartbeat.model.clock import start_of_minute, to_datetime, to_millis
from ivy_heartbeat.model.task import Task
from ivy_heartbeat.schedule.slots import next_cron_slot


def is_reminder_due(task: Task, told_at: int, now: int) -> bool:
    """Whether `remind_every` has passed since the last notice, or since the slot that its run was for.

    A daily task that ran late yesterday, or before the clocks went forward, runs again in under 24 hours.
    By elapsed time alone, its daily reminder would skip a day.
    """
    every = task.definition.remind_every_ms
    if not every:
        return False
    minute = start_of_minute(now)
    elapsed = abs(minute - start_of_minute(told_at))  # the last notice may be from a clock that was ahead
    if elapsed >= every:
        return True
    if elapsed < every // 3:  # the last run was so late that a reminder now would nag
        return False
    # If the first slot of the past period came after the last notice, that notice was for an earlier slot.
    slot = _first_slot_within(task, minute, every, told_at)
    return slot is not None and told_at < slot <= now


def _first_slot_within(task: Task, now: int, period: int, told_at: int) -> int | None:
    """The first slot of the period that ends now. For cron, the search starts no later than `told_at`."""
    schedule, first_run_at = task.schedule, task.state.first_run_at
    if schedule.cron:  # cron follows the local clock, so the period is counted on that clock too
        start = to_millis(to_datetime(now, schedule.timezone) - timedelta(milliseconds=period))
        return next_cron_slot(schedule, min(start, told_at))
    if first_run_at is None:
        return None
    start = now - period
    return start - (start - start_of_minute(first_run_at)) % schedule.interval_ms + schedule.interval_ms
