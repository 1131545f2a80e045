"""Works out what a change of a task's state adds to its history."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from ivy_heartbeat.blackboard.board import Blackboard
from ivy_heartbeat.blackboard.table import Write
from ivy_heartbeat.history import spans
from ivy_heartbeat.model.history import EntryKind, IncidentEntry
from ivy_heartbeat.model.record import new_id
from ivy_heartbeat.model.result import Result
from ivy_heartbeat.model.task import Task, TaskState

_REASONS = {"disabled": "the task was disabled", "removed": "the task was removed from the checklist"}


class Change(NamedTuple):
    state: TaskState  # store this one
    writes: list[Write]  # commit these with it


def with_history(
    board: Blackboard, before: Task, after: TaskState, now: int, result: Result | None = None
) -> Change:
    """Gives the state to store in place of `after`, and the history to commit with it.

    Call it with every result, and wherever an incident ends or a task leaves the schedule without one.
    `after` must already be rescheduled. It reads nothing, and a result that changes nothing adds no write.
    """
    at = after.last_run_at if result and after.last_run_at is not None else now
    open_span, ended = spans.follow(before, after, at, result)
    incident = after.incident and replace(after.incident, id=after.incident_id)
    state = replace(after, span=open_span, incident=incident)
    writes: list[Write] = [
        board.incident_entries.put(entry) for entry in _entries(before.state, state, at, now, result)
    ]
    if ended:
        writes.append(board.spans.put(ended))
    return Change(state, writes)


def _entries(
    before: TaskState, after: TaskState, at: int, now: int, result: Result | None
) -> Iterator[IncidentEntry]:
    def entry(kind: EntryKind, state: TaskState, summary: str) -> IncidentEntry:
        assert state.incident
        return IncidentEntry(
            id=new_id(now),
            incident_id=state.incident_id,
            task=state.name,
            kind=kind,
            at=state.incident.opened_at if kind == "opened" else max(at, state.incident.opened_at),
            opened_at=state.incident.opened_at,
            status=before.last_status if kind == "opened" and state is before else after.last_status,
            summary=summary,
        )

    summary = result.summary if result else after.last_summary
    if before.incident and not before.incident.id:  # it was opened in format 1, which kept no history
        yield entry("opened", before, before.last_summary)
    if before.incident_id != after.incident_id:
        if before.incident and result and result.status == "ok":
            yield entry("recovered", before, summary)
        elif before.incident:
            yield entry("closed", before, _REASONS.get(after.standing, "it was closed"))
        if after.incident:
            yield entry("opened", after, summary)
    elif before.incident and after.incident and after.incident.causes.keys() - before.incident.causes.keys():
        yield entry("changed", after, summary)
