"""Counts the error events recorded since the task's last run.

An event can be stored a little after the time that it carries, so a time alone cannot separate the counted
errors from the new ones. The check therefore keeps a bookmark: a time to look from, and how many of the
errors since that time it has counted already.
"""

from typing import Annotated, NamedTuple

from pydantic import Field

from ivy_heartbeat.blackboard.activity import RETENTION, Event
from ivy_heartbeat.checks.base import CheckContext, CheckType
from ivy_heartbeat.model.clock import DAY
from ivy_heartbeat.model.config import CheckConfig, Editable
from ivy_heartbeat.model.record import time_key
from ivy_heartbeat.model.result import Result
from ivy_heartbeat.model.schedule import CLOCK_TOLERANCE, lies_ahead
from ivy_heartbeat.model.text import counted, one_line

MAX_COUNTED = 50_000
_SHOWN = 3


class LogAnomaliesConfig(CheckConfig):
    max_errors: Editable[Annotated[int, Field(ge=0, le=10_000)]] = 0


class _Bookmark(NamedTuple):
    since: int
    counted: int = 0


def evaluate(config: LogAnomaliesConfig, context: CheckContext) -> Result:
    events, now = context.blackboard.events, context.now
    bookmark = _bookmark(context)
    errors = events.errors_between(
        bookmark.since, now + CLOCK_TOLERANCE, MAX_COUNTED, but_for=context.task.name
    )
    count = max(0, len(errors) - bookmark.counted)

    # A quiet run leaves the bookmark alone, which saves a write. But it must move past the counted errors
    # before they expire, or they would be subtracted from new ones.
    if count or (bookmark.counted and bookmark.since < now - DAY):
        since = max(bookmark.since, now - CLOCK_TOLERANCE)
        bookmark = _Bookmark(since, sum(error.sort >= time_key(since) for error in errors))

    summary = f"{counted(count, 'error') if count else 'no errors'} since the last run"
    details: dict[str, object] = {"errorCount": count}
    if latest := events.read(errors[: min(count, _SHOWN)]):
        details["latest"] = [one_line(f"{_origin(event)}: {event.summary}", 120) for event in latest]
        summary += f", most recently from {', '.join(dict.fromkeys(map(_origin, latest)))}"
    result = (Result.alert if count > config.max_errors else Result.ok)(summary, **details)
    return result.keeping(bookmark._asdict())


def _bookmark(context: CheckContext) -> _Bookmark:
    """Gives the stored bookmark, or one that lies an interval back if there is none to use."""
    task, now = context.task, context.now
    if context.state:
        stored = _Bookmark(**context.state)
        # One that lies in the future was written while the clock was wrong.
        return stored if stored.since <= now else _Bookmark(now - task.schedule.interval_ms)
    first_run_at = min(task.state.first_run_at or now, now)
    return _format_1_bookmark(context) or _Bookmark(
        max(first_run_at - task.schedule.interval_ms, now - RETENTION)
    )


def _format_1_bookmark(context: CheckContext) -> _Bookmark | None:
    """Format 1 had no check state, and stored the bookmark in each result. It is read once, to upgrade."""

    def has_bookmark(event: Event) -> bool:
        is_ours = event.metadata.get("checkType") == context.task.definition.type
        return is_ours and "bookmark" in event.metadata and not lies_ahead(event.at, context.now)

    if context.task.state.last_run_at is None:
        return None
    found = context.blackboard.events.page(1, task=context.task.name, keep=has_bookmark).items
    return _Bookmark(*found[0].metadata["bookmark"]) if found else None


def _origin(event: Event) -> str:
    return one_line(event.task or event.type, 60)


CHECK = CheckType(LogAnomaliesConfig, evaluate)
