"""Counts the error events recorded since the task's last run.

An event can turn up a little after the time that it carries, so a time alone cannot divide the counted from
the new. Each result therefore says from when the next run must look, and how many of the errors after that
time have been counted already. That bookmark is committed with the result, or not at all.
"""

from typing import Annotated

from pydantic import Field

from ivy_heartbeat.blackboard.activity import RETENTION
from ivy_heartbeat.checks.base import CheckContext, CheckType
from ivy_heartbeat.model.activity import Event
from ivy_heartbeat.model.config import CheckConfig, Editable
from ivy_heartbeat.model.record import time_key
from ivy_heartbeat.model.result import Result
from ivy_heartbeat.model.text import counted, one_line
from ivy_heartbeat.schedule.due import CLOCK_TOLERANCE, lies_ahead

MAX_COUNTED = 50_000
_SHOWN = 3


class LogAnomaliesConfig(CheckConfig):
    max_errors: Editable[Annotated[int, Field(ge=0, le=10_000)]] = 0


def evaluate(config: LogAnomaliesConfig, context: CheckContext) -> Result:
    board, now = context.blackboard, context.now
    log = board.events
    start, counted_before = _bookmark(context)
    errors = log.errors_between(start, now + CLOCK_TOLERANCE, MAX_COUNTED, but_for=context.task.name)
    count = max(0, len(errors) - counted_before)

    next_start = max(start, now - CLOCK_TOLERANCE)
    bookmark = [next_start, sum(error.sort >= time_key(next_start) for error in errors)]
    latest = log.read(errors[: min(count, _SHOWN)])
    summary = f"{counted(count, 'error') if count else 'no errors'} since the last run"
    details: dict[str, object] = {"errorCount": count, "bookmark": bookmark}
    if latest:
        details["latest"] = [one_line(f"{_origin(event)}: {event.summary}", 120) for event in latest]
        summary += f", most recently from {', '.join(dict.fromkeys(map(_origin, latest)))}"
    return (Result.alert if count > config.max_errors else Result.ok)(summary, **details)


def _bookmark(context: CheckContext) -> tuple[int, int]:
    """That of the latest run that could look. Before the first, one interval back."""
    task, now = context.task, context.now

    def has_bookmark(event: Event) -> bool:
        is_ours = event.metadata.get("checkType") == task.definition.type
        return is_ours and "bookmark" in event.metadata and not lies_ahead(event.at, now)

    for event in context.blackboard.events.page(1, task=task.name, keep=has_bookmark).items:
        start, counted_before = event.metadata["bookmark"]
        return start, counted_before
    return max(min(task.state.first_run_at or now, now) - task.schedule.interval_ms, now - RETENTION), 0


def _origin(event: Event) -> str:
    return one_line(event.task or event.type, 60)


CHECK = CheckType(LogAnomaliesConfig, evaluate)
