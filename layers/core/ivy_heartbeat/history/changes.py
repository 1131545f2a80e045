"""Works out what a change of a task's state adds to its history."""

from collections.abc import Iterator
from typing import NamedTuple

from ivy_heartbeat.blackboard.board import Blackboard
from ivy_heartbeat.blackboard.table import Write
from ivy_heartbeat.history import spans
from ivy_heartbeat.model.history import EntryKind, IncidentEntry
from ivy_heartbeat.model.record import new_id
from ivy_heartbeat.model.result import Result
from ivy_heartbeat.model.structs import replace
from ivy_heartbeat.model.task import Task, TaskDefinition, TaskState

_REASONS = {"disabled": "the task was disabled", "removed": "the task was removed from the checklist"}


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
        step = spans.after_result(before, changed, result, now)
        days_left = result.details.get("certDaysLeft")
        cert_days = days_left if isinstance(days_left, int) else None
        after = replace(after, cert_days=cert_days, is_warning=result.status == "alert" and result.is_warning)
    else:
        step = spans.after_edit(before, changed, now)
    incident = after.incident and replace(after.incident, id=after.incident_id)
    state = replace(after, span=step.open, incident=incident)
    writes: list[Write] = [*map(board.incident_entries.put, _entries(before.state, state, now, result))]
    if step.ended:
        writes.append(board.spans.put(step.ended))
    return Change(state, writes)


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
    if old and not old.id:  # it was opened in format 1, which kept no history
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
