"""Turns a task's results and edits into history: spans of one status, and the steps of its incidents.

A result stands until the next run is due. If that run comes late, as when the machine was off, the span ends
where the run was due, and the time in between belongs to no span.
"""

from collections.abc import Iterator
from typing import NamedTuple

from ivy_heartbeat.blackboard.board import Blackboard
from ivy_heartbeat.blackboard.table import Write
from ivy_heartbeat.model.clock import DAY, MINUTE
from ivy_heartbeat.model.record import new_id, new_token, replace, time_key
from ivy_heartbeat.model.result import Result
from ivy_heartbeat.model.schedule import lies_ahead, maintenance_spans
from ivy_heartbeat.model.task import (
    EntryKind,
    IncidentEntry,
    OpenSpan,
    Period,
    Span,
    SpanStatus,
    Task,
    TaskDefinition,
    TaskState,
    Window,
)

LATE = 5 * MINUTE  # a run may come this long after it was due and leave no gap
_REASONS = {"disabled": "the task was disabled", "removed": "the task was removed from the checklist"}

_Step = tuple[OpenSpan | None, Span | None]  # the span that is open afterwards, and one that has ended


class Change(NamedTuple):
    state: TaskState  # store this one
    writes: list[Write]  # commit these with it


def with_history(
    board: Blackboard,
    before: Task,
    after: TaskState,
    now: int,
    result: Result | None = None,
    *,
    definition: TaskDefinition | None = None,
) -> Change:
    """Gives the state to store in place of `after`, and the history to commit with it.

    Call it with every result, and wherever a task or its incident is changed without one. `after` must
    already be rescheduled, and `definition` is the task's new one if that changes too. It reads nothing, and
    a result that changes nothing adds no write.
    """
    changed = Task(definition or before.definition, after)
    if result:
        span, ended = _after_result(before, changed, result, now)
        days_left = result.details.get("certDaysLeft")
        cert_days = days_left if isinstance(days_left, int) else None
        after = replace(after, cert_days=cert_days, is_warning=result.status == "alert" and result.is_warning)
    else:
        span, ended = _after_edit(before, changed, now)
    incident = after.incident and replace(after.incident, lacks_opening=False)
    state = replace(after, span=span, incident=incident)
    writes: list[Write] = [*map(board.incident_entries.put, _entries(before.state, state, now, result))]
    if ended:
        writes.append(board.spans.put(ended))
    return Change(state, writes)


def _after_result(before: Task, after: Task, result: Result, now: int) -> _Step:
    """Extends the open span, or ends it if the status has changed or some of its time does not count."""
    current, at = before.state.span, after.state.last_run_at or now
    if current and not lies_ahead(current.start, at):
        at = max(at, current.start)  # a run is dated by its tick, which can be just before an edit
    status, until = _counted_status(after, result, at), max(after.state.due_at or now, now)
    is_unbroken = current and current.start <= at <= current.until + LATE and not _left_out(before, at)
    if current and is_unbroken and current.status == status:
        return replace(current, until=until), None
    return status and OpenSpan(status=status, start=at, until=until), span_so_far(before, at)


def _after_edit(before: Task, after: Task, now: int) -> _Step:
    """Ends the open span if the task has stopped, or if its maintenance or its hours have changed.

    The ended span keeps the windows that applied to it, so the edit does not rewrite the past.
    """
    current = before.state.span
    if current is None or after.state.standing != "scheduled" or now > current.until + LATE:
        return None, span_so_far(before, now)
    extended = replace(current, until=max(after.state.due_at or now, now))
    if (before.definition.maintenance, _hours(before)) == (after.definition.maintenance, _hours(after)):
        return extended, None
    return replace(extended, start=now), span_so_far(before, now)


def span_so_far(task: Task, now: int) -> Span | None:
    """Gives the task's open span as if it ended now, or None if none of its time counts."""
    current = task.state.span
    if current is None:
        return None
    end = now if now <= current.until + LATE else current.until
    span = Span(
        id=f"{time_key(end)}-{new_token()}",
        task=task.name,
        status=current.status,
        start=current.start,
        end=end,
        left_out=_left_out(task, end),
    )
    return span if span.counted else None


def is_in_maintenance(task: Task, at: int) -> bool:
    return bool(maintenance_spans(task.definition.maintenance, at, at + 1))


def awaits_first_ping(task: Task) -> bool:
    """True for a ping task whose job has never finished. Its `ok` says only that nothing is overdue."""
    return task.definition.type == "ping" and task.state.pings.finished_at is None


def is_resting(task: Task) -> bool:
    """True for a watch that has had its one finding. It looks no more, so its `ok` says nothing.

    Only such a watch puts its next run off for a year, so its check state need not be read.
    """
    state = task.state
    put_off_for = (state.check_again_at or 0) - (state.last_run_at or 0)
    return task.definition.type == "watch" and put_off_for > 300 * DAY and state.run_request is None


def _counted_status(task: Task, result: Result, at: int) -> SpanStatus | None:
    """The status that a result gives to the time after it, or None if it says nothing about that time."""
    if task.state.standing != "scheduled":
        return None
    if result.status == "ok":
        return None if awaits_first_ping(task) or is_resting(task) else "ok"
    if result.status == "alert" and result.is_warning:
        return "warning"
    # A failure during maintenance is expected, and is no evidence that the task is down afterwards.
    return None if is_in_maintenance(task, at) else result.status


def _left_out(task: Task, end: int) -> tuple[Period, ...]:
    """The maintenance, and the time outside the task's hours, in the open span up to `end`.

    There is none before the latest run, or that run would have ended the span.
    """
    assert task.state.span
    start, hours = max(task.state.span.start, task.state.last_run_at or 0), _hours(task)
    windows = list(task.definition.maintenance)
    if start >= end or not (windows or hours):
        return ()
    if hours:
        edges = [start, *(edge for period in maintenance_spans([hours], start, end) for edge in period), end]
        windows += [Window(start=a, end=b) for a, b in zip(edges[::2], edges[1::2], strict=True)]
    return tuple(maintenance_spans(windows, start, end))


def _hours(task: Task) -> Window | None:
    """The hours and days in which the task runs, or None if it always may."""
    schedule = task.definition.schedule
    if schedule.active_hours is None and not schedule.days:
        return None
    return Window(timezone=schedule.timezone, days=schedule.days, hours=schedule.active_hours)


def opening_of(state: TaskState) -> IncidentEntry:
    """Makes the first entry of a task's open incident, with the task's latest summary."""
    assert state.incident
    return IncidentEntry(
        id=state.incident_id,
        incident_id=state.incident_id,
        task=state.name,
        kind="opened",
        at=state.incident.opened_at,
        opened_at=state.incident.opened_at,
        status=state.last_status,
        summary=state.last_summary,
    )


def _entries(before: TaskState, after: TaskState, now: int, result: Result | None) -> Iterator[IncidentEntry]:
    def later_entry(kind: EntryKind, summary: str) -> IncidentEntry:
        opening = opening_of(before)
        at = max(opening.at, (after.last_run_at or now) if result else now)
        return replace(opening, id=new_id(now), kind=kind, at=at, status=after.last_status, summary=summary)

    summary = result.summary if result else after.last_summary
    old, new = before.incident, after.incident
    if old and old.lacks_opening:
        yield opening_of(before)
    if old and new and before.incident_id == after.incident_id:
        if new.causes.keys() - old.causes.keys():
            yield later_entry("changed", summary)
        if new.acknowledged_at not in (None, old.acknowledged_at):
            yield later_entry("acknowledged", new.acknowledged_note)
        return
    if old and result and result.status == "ok":
        yield later_entry("recovered", summary)
    elif old:
        yield later_entry("closed", _REASONS.get(after.standing, "it was closed"))
    if new:
        yield replace(opening_of(after), id=new_id(now), summary=summary)
