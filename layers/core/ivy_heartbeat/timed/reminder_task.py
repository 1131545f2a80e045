"""`reminder`: sends the user's own message at the time that they chose."""

from typing import Annotated

from pydantic import Field

from ivy_heartbeat.blackboard.timed import MAX_REMINDER_LENGTH
from ivy_heartbeat.checks.base import CheckContext, CheckType
from ivy_heartbeat.model.clock import wall_time
from ivy_heartbeat.model.config import CheckConfig, Unresolved
from ivy_heartbeat.model.record import replace
from ivy_heartbeat.model.result import Result
from ivy_heartbeat.timed.reminders import is_late, with_lateness


class ReminderConfig(CheckConfig):
    is_timed = True
    needs_one_of = ("message", "instruction")

    # Not editable, since it may reach an agent. It is sent as typed, so a reference gives away no secret.
    message: Unresolved[Annotated[str, Field(max_length=MAX_REMINDER_LENGTH)]] = ""


def evaluate(config: ReminderConfig, context: CheckContext) -> Result:
    task = context.task
    # An agent's job needs no words besides its instruction.
    text = config.message.strip() or (task.name if task.definition.instruction else "")
    if not text:
        return Result.error("'message' is missing. Add the text to send").because("config")
    if result := result_without_message(context):
        return result
    due_at = due_since(context)
    if due_at is None:
        return replace(Result.ok(f"sent by hand: {text}"), message=text)
    result = Result.ok(f"sent{' late' if is_late(due_at, context.now) else ''}: {text}", dueAt=due_at)
    return replace(result, message=with_lateness(text, due_at, context.now, task.schedule.timezone))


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


CHECK = CheckType(ReminderConfig, evaluate)
