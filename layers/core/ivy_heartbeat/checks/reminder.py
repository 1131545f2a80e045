"""`reminder`: sends the user's own message at the time that they chose."""

from typing import Annotated

from pydantic import Field

from ivy_heartbeat.checks.base import CheckContext, CheckType
from ivy_heartbeat.checks.timed import due_since, result_without_message
from ivy_heartbeat.model.config import CheckConfig, Unresolved
from ivy_heartbeat.model.reminder import MAX_REMINDER_LENGTH
from ivy_heartbeat.model.result import Result
from ivy_heartbeat.model.structs import replace
from ivy_heartbeat.reminders.wording import is_late, with_lateness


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


CHECK = CheckType(ReminderConfig, evaluate)
