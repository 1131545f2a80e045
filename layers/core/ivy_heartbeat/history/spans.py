"""Turns a task's results into spans of one status. Pure."""

from dataclasses import replace

from ivy_heartbeat.model.clock import MINUTE
from ivy_heartbeat.model.history import OpenSpan, Span, SpanStatus
from ivy_heartbeat.model.record import new_id
from ivy_heartbeat.model.result import Result
from ivy_heartbeat.model.task import Task, TaskState

_LATE = 5 * MINUTE  # a run that comes later than this leaves a gap, in which nothing looked


def follow(
    before: Task, after: TaskState, at: int, result: Result | None
) -> tuple[OpenSpan | None, Span | None]:
    """Gives the task's open span after a change of its state, and the span that the change ends, if any."""
    current = before.state.span
    if after.standing != "scheduled":
        return None, span_so_far(before, at)
    if result is None:
        return current, None
    following = OpenSpan(status=_status_of(result), start=at, until=max(after.due_at or at, at))
    if current and current.status == following.status and current.start <= at <= current.until + _LATE:
        return replace(current, until=following.until), None
    return following, span_so_far(before, at)


def span_so_far(task: Task, now: int) -> Span | None:
    """Gives the task's open span as if it ended now, or None if it holds no time."""
    current = task.state.span
    if current is None:
        return None
    end = now if now <= current.until + _LATE else current.until
    if end <= current.start:
        return None
    return Span(id=new_id(end), task=task.name, status=current.status, start=current.start, end=end)


def _status_of(result: Result) -> SpanStatus:
    return "warning" if result.status == "alert" and result.is_warning else result.status
