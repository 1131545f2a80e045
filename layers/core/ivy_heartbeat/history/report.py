"""The uptime report: a line for each task, over one period."""

from collections.abc import Collection

from ivy_heartbeat.blackboard.board import Blackboard
from ivy_heartbeat.blackboard.records import Page
from ivy_heartbeat.history.incidents import count_incidents
from ivy_heartbeat.history.uptime import Uptime, last_seen_condition, uptimes
from ivy_heartbeat.model.structs import Frozen
from ivy_heartbeat.model.task import Task, TaskDefinition, TaskState

_BY_CONDITION = {"up": 100.0, "warning": 100.0, "down": 0.0}


class ReportLine(Frozen, kw_only=True):
    name: str
    group: str
    uptime_percent: float | None  # None if nothing looked in the period
    incidents: int
    up_ms: int
    down_ms: int


def report_page(
    board: Blackboard,
    limit: int | None = None,
    cursor: str | None = None,
    *,
    since: int,
    until: int,
    tasks: Collection[str] | None = None,
) -> Page[ReportLine]:
    """Reads a page of the report. Pages follow the tasks' names, and a page is in checklist order.

    Reminders and briefings watch nothing, so they have no line. A task that has left the checklist has one
    if it ran in the period, for as long as its state or one of its incidents is kept.
    """
    states = {state.name: state for state in board.tasks.states.all()}
    listed = {definition.name: definition for definition in board.tasks.definitions.all()}
    counts = count_incidents(board, states.values(), since, until)
    names = sorted(
        name
        for name in states.keys() | counts.keys()
        if (tasks is None or name in tasks)
        and (cursor is None or name > cursor)
        and not (name in listed and listed[name].is_timed)
    )
    page = [
        Task(
            listed.get(name) or TaskDefinition(name=name, type="", position=len(states)),
            states.get(name) or TaskState(name=name, first_seen_at=since, standing="removed"),
        )
        for name in names[:limit]
    ]
    page.sort(key=lambda task: task.definition.position)
    now = board.clock()
    lines = [
        ReportLine(
            name=task.name,
            group=task.definition.group,
            uptime_percent=_percent(task, uptime, now, since <= now <= until),
            incidents=counts[task.name],
            up_ms=uptime.up_ms,
            down_ms=uptime.down_ms,
        )
        for task, [uptime] in zip(page, uptimes(board, page, [since, until]), strict=True)
        if task.name in listed or uptime != Uptime() or counts[task.name]
    ]
    return Page(lines, names[limit - 1] if limit and len(names) > limit else None)


def _percent(task: Task, uptime: Uptime, now: int, is_current: bool) -> float | None:
    """A first result counts at once, although no time has passed since."""
    if uptime.percent is None and is_current and task.state.span and task.state.span.start == now:
        return _BY_CONDITION.get(last_seen_condition(task, now))
    return uptime.percent
