"""Reads incidents: open ones from the tasks' states, and ended ones from their timelines."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator

from ivy_heartbeat.blackboard.board import Blackboard
from ivy_heartbeat.blackboard.history import IncidentEnd
from ivy_heartbeat.blackboard.records import Page
from ivy_heartbeat.history.changes import opening_of
from ivy_heartbeat.model.clock import END_OF_TIME
from ivy_heartbeat.model.errors import NotFound
from ivy_heartbeat.model.history import IncidentEntry
from ivy_heartbeat.model.record import time_of_id
from ivy_heartbeat.model.structs import Frozen
from ivy_heartbeat.model.task import TaskState

_STEPS_EXPECTED = 10  # of one incident; with longer timelines, `latest_incidents` gives fewer


class IncidentReport(Frozen, kw_only=True):
    id: str
    task: str
    opened_at: int
    closed_at: int | None = None
    recovered: bool = False  # false too if it ended because its task was disabled or removed
    summary: str  # of the result that opened it


def open_incidents(board: Blackboard) -> list[IncidentReport]:
    """Gives every open incident, newest first. It reads each task's state."""
    return _reports(board, _newest_first(_open(board.tasks.states.all())))


def incident_page(
    board: Blackboard,
    limit: int,
    cursor: str | None = None,
    *,
    since: int = 0,
    until: int = END_OF_TIME,
    tasks: Collection[str] | None = None,
) -> Page[IncidentReport]:
    """Reads a page of the incidents that were open at some time in a period, the latest to open first."""
    states = board.tasks.states.all() if tasks is None else board.tasks.states.get_many(list(tasks))
    found = {
        place.incident_id: place
        for place in _in_period(board, states, since, until)
        if (tasks is None or _task_of(place) in tasks) and (cursor is None or place.incident_id < cursor)
    }
    reports = _reports(board, _newest_first(found)[:limit])
    return Page(reports, sorted(found)[-limit] if len(found) > limit else None)


def latest_incidents(board: Blackboard, state: TaskState, limit: int) -> list[IncidentReport]:
    """Gives a task's latest incidents. Unlike `incident_page`, it reads nothing about other tasks."""
    entries = board.incident_entries
    ended: dict[str, _Place] = {
        entry.incident_id: IncidentEnd(entry.task, entry.incident_id, entry.at, entries.key(entry))
        for entry in entries.latest_of_task(state.name, limit * _STEPS_EXPECTED)
        if entry.is_end
    }
    return _reports(board, _newest_first(_open([state]) | ended)[:limit])


def count_incidents(board: Blackboard, states: Iterable[TaskState], since: int, until: int) -> Counter[str]:
    """Counts for each task the incidents that were open at some time in a period. It reads only an index."""
    return Counter(map(_task_of, _in_period(board, states, since, until)))


def timeline(board: Blackboard, task: str, incident_id: str) -> list[IncidentEntry]:
    """Gives the steps of one incident, oldest first."""
    entries = board.incident_entries.of_incident(task, incident_id)
    if not (entries and entries[0].kind == "opened"):  # it is from format 1, or over 400 days old
        states = board.tasks.states.get_many([task])
        entries[:0] = [opening_of(state) for state in states if state.incident_id == incident_id != ""]
    if not entries:
        raise NotFound(f"{task!r} has no incident with this id")
    return entries


# Where an incident is found: in its task's state while it is open, and then by the entry that ended it.
_Place = TaskState | IncidentEnd


def _open(states: Iterable[TaskState]) -> dict[str, _Place]:
    return {state.incident_id: state for state in states if state.incident}


def _in_period(board: Blackboard, states: Iterable[TaskState], since: int, until: int) -> Iterator[_Place]:
    still_open = _open(states) if since <= board.clock() else {}
    for end in board.incident_entries.ends_since(since):
        still_open.pop(end.incident_id, None)  # it has ended since its state was read
        if _opened_at(end) < until:
            yield end
    yield from (place for place in still_open.values() if _opened_at(place) < until)


def _task_of(place: _Place) -> str:
    return place.name if isinstance(place, TaskState) else place.task


def _opened_at(place: _Place) -> int:
    if isinstance(place, TaskState):
        return place.incident.opened_at if place.incident else 0
    return min(time_of_id(place.incident_id), place.at)  # the id can be from a clock that was wrong


def _newest_first(places: dict[str, _Place]) -> list[_Place]:
    return [places[id] for id in sorted(places, reverse=True)]


def _reports(board: Blackboard, places: list[_Place]) -> list[IncidentReport]:
    entries = board.incident_entries
    openings = entries.openings((_task_of(place), place.incident_id) for place in places)
    ends = entries.read_ends(place for place in places if isinstance(place, IncidentEnd))
    reports = []
    for place in places:
        latest = opening_of(place) if isinstance(place, TaskState) else ends.get(place.incident_id)
        if latest:
            report = IncidentReport(
                id=latest.incident_id,
                task=latest.task,
                opened_at=latest.opened_at,
                closed_at=latest.at if latest.is_end else None,
                recovered=latest.kind == "recovered",
                summary=openings.get(latest.incident_id, latest).summary,
            )
            reports.append(report)
    return reports
