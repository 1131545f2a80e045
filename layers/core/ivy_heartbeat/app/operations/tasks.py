"""Finds and lists tasks: by name, by group, in pages, and with their dependencies."""

from collections.abc import Iterable, Sequence
from typing import Literal, get_args

from ivy_heartbeat.app.operations.activity import Filter, find_events
from ivy_heartbeat.beat.loading import is_foreign, preview
from ivy_heartbeat.beat.runtime import Runtime
from ivy_heartbeat.beat.selection import no_such_task
from ivy_heartbeat.blackboard.activity import RESULT_EVENT, Event
from ivy_heartbeat.blackboard.board import Blackboard
from ivy_heartbeat.blackboard.records import Page
from ivy_heartbeat.blackboard.tasks import LoadedChecklist, Rank, RankedName, rank_of
from ivy_heartbeat.checklist.sources import UnreadableChecklist
from ivy_heartbeat.model.errors import NotFound
from ivy_heartbeat.model.record import Frozen
from ivy_heartbeat.model.result import Status
from ivy_heartbeat.model.schedule import maintenance_until
from ivy_heartbeat.model.task import MAX_NAME_LENGTH, Severity, Task, TaskDefinition, TaskState
from ivy_heartbeat.model.text import nearest
from ivy_heartbeat.timed.agenda import calendar_keys


def group_named(definitions: Iterable[TaskDefinition], typed: str) -> str:
    """Gives a group's name as the checklist spells it. Raises `NotFound` if no task is in such a group."""
    groups = {name.lower(): name for definition in definitions for name in definition.groups}
    if typed.lower() in groups:
        return groups[typed.lower()]
    typed = typed[:MAX_NAME_LENGTH]
    close = nearest(typed, groups.values())
    listed = f"The groups are {', '.join(list(groups.values())[:20])}" if groups else "The checklist has none"
    raise NotFound(f"there is no group named {typed!r}. " + (f"Did you mean {close!r}?" if close else listed))


def task_named(board: Blackboard, typed: str) -> Task:
    """Gives the stored task of this name. Raises `NotFound`, which suggests a name that is close."""
    try:
        return board.tasks.get(typed)
    except NotFound:
        raise no_such_task(typed, [each.name for each in board.tasks.ranked()]) from None


def names_in_group(board: Blackboard, group: str | None, task: str | None = None) -> set[str] | None:
    """Names the stored tasks in a group. With `task` it names that one alone, and with neither gives None."""
    if not group:
        return {task} if task else None
    definitions = board.tasks.definitions.all()
    group = group_named(definitions, group)
    names = {each.name for each in definitions if each.in_group(group)}
    return names & {task} if task else names


def tasks_in(tasks: Sequence[Task], groups: Iterable[str]) -> list[Task]:
    """Gives the tasks in any of these groups, or in a group inside one. Raises as `group_named` does."""
    names = {group_named((task.definition for task in tasks), typed) for typed in groups}
    return [task for task in tasks if any(map(task.definition.in_group, names))]


def tasks_as_saved(runtime: Runtime, *, adopt: bool = False) -> list[Task]:
    """Gives the tasks with the edits that no tick has read yet, or as stored if the file cannot be read."""
    try:
        return preview(runtime, adopt=adopt)[1]
    except UnreadableChecklist:
        if is_foreign(runtime, runtime.board.checklist.get()) or not (stored := runtime.board.tasks.all()):
            raise
        return stored


def trouble_first(
    board: Blackboard, ranked: Iterable[RankedName], limit: int, cursor: str | None
) -> Page[Task]:
    """Reads a page of the tasks in `ranked`, failing ones first. Equal ranks keep checklist order."""
    page = _page(board, {each.rank + each.name: each.name for each in ranked}, limit, cursor)
    return Page(sorted(page.items, key=lambda task: rank_of(task.state)), page.cursor)


def every_task(board: Blackboard, limit: int, cursor: str | None, *, group: str = "") -> Page[Task]:
    """Reads a page of all tasks. Pages follow the tasks' names, so a new result moves none between pages."""
    ranked = within(board, board.tasks.ranked(), group)
    return _page(board, {each.name: each.name for each in ranked}, limit, cursor)


def within(board: Blackboard, ranked: list[RankedName], group: str) -> list[RankedName]:
    """Keeps the tasks of a group, which takes reading every definition. With no group it keeps all."""
    names = names_in_group(board, group)
    return ranked if names is None else [each for each in ranked if each.name in names]


def results(
    board: Blackboard,
    limit: int,
    cursor: str | None,
    *,
    task: str | None = None,
    status: Status | None = None,
) -> Page[Event]:
    """Reads a task's results, newest first."""
    return find_events(board, Filter(type=RESULT_EVENT, task=task, status=status, limit=limit), cursor)


def _page(board: Blackboard, names: dict[str, str], limit: int, cursor: str | None) -> Page[Task]:
    places = sorted(place for place in names if cursor is None or place > cursor)
    tasks = board.tasks.get_many(list(dict.fromkeys(names[place] for place in places[:limit])))
    tasks.sort(key=lambda task: task.definition.position)
    return Page(tasks, places[limit - 1] if len(places) > limit else None)


FAILING = (Rank.ERROR, Rank.ALERT)
IN_TROUBLE = (*FAILING, Rank.FAULTY)
_ALWAYS_READ = 50  # of the failing tasks. One further down that is recovering still counts as an alert


class RootCause(Frozen):
    """A failing task that no other task's failure accounts for."""

    name: str
    affected: list[str]  # the failing tasks that depend on it, directly or through other failing tasks


class Survey(Frozen):
    kinds: dict[str, str]  # for every task, in checklist order: its phase, or else the name of its rank
    roots: list[RootCause]  # the most severe first, and of those the one that affects the most tasks

    def named(self, kind: str) -> list[str]:
        return [name for name, its_kind in self.kinds.items() if its_kind == kind]


def phase_of(task: Task, now: int) -> Literal["recovering", "maintenance"] | None:
    """Names the two phases in which a task's latest result and its incident tell different stories.

    It is recovering while it passes and its incident is still open. A failure in maintenance opens none.
    """
    state = task.state
    if state.standing != "scheduled" or state.last_status is None:
        return None
    if state.last_status == "ok":
        return "recovering" if state.incident else None
    return (
        "maintenance" if not state.incident and maintenance_until(task.definition.maintenance, now) else None
    )


class Outline:
    """The stored definitions. Its methods combine them with the ranks, which one index query gives."""

    def __init__(self, definitions: Iterable[TaskDefinition]) -> None:
        self._definitions = {each.name: each for each in sorted(definitions, key=lambda each: each.position)}

    def of(self, name: str) -> TaskDefinition:
        """Gives a task's definition. One that was stored a moment ago gets a blank one, which sorts last."""
        return self._definitions.get(name) or TaskDefinition(name=name, type="", position=10**9)

    def in_order(self, ranked: Iterable[RankedName]) -> list[RankedName]:
        return sorted(ranked, key=lambda each: self.of(each.name).position)

    @property
    def groups(self) -> list[str]:
        """Names every group, outer ones too, in checklist order."""
        return list(dict.fromkeys(group for each in self._definitions.values() for group in each.groups))

    def by_group(self, ranked: Iterable[RankedName]) -> dict[str, list[RankedName]]:
        """Sorts tasks into their outermost groups, in checklist order. Those in no group are under ""."""
        groups: dict[str, list[RankedName]] = {}
        for each in self.in_order(ranked):
            groups.setdefault(next(iter(self.of(each.name).groups), ""), []).append(each)
        return groups

    def of_type(self, check_type: str) -> list[TaskDefinition]:
        return [each for each in self._definitions.values() if each.type == check_type]

    @property
    def calendars(self) -> list[str]:
        """Names the tasks that read a calendar."""
        return [
            each.name
            for each in (*self.of_type("calendar"), *self.of_type("watch"))
            if calendar_keys(Task(each, TaskState(name=each.name, first_seen_at=0))) is not None
        ]

    def survey(self, board: Blackboard, ranked: Iterable[RankedName], now: int) -> Survey:
        """Sorts out the tasks that rank as failing, and reads only the states that can change the picture."""
        ranked = self.in_order(ranked)
        failing = dict.fromkeys(each.name for each in ranked if each.rank in FAILING)
        telling = [
            name
            for position, name in enumerate(failing)
            if position < _ALWAYS_READ
            or maintenance_until(self.of(name).maintenance, now)
            or any(dependent in failing for dependent in self.of(name).dependents)
        ]
        states = {state.name: state for state in board.tasks.states.get_many(telling)}
        kinds = {each.name: each.rank.name.lower() for each in ranked}
        for name, state in states.items():
            kinds[name] = phase_of(Task(self.of(name), state), now) or kinds[name]
        unexcused = [name for name in failing if kinds[name] not in ("recovering", "maintenance")]
        # As for their notices, only a failure that has been told accounts for others. A warning does not.
        causes = {name for name, state in states.items() if state.incident and not state.is_warning}
        return Survey(kinds, self._root_causes(unexcused, causes))

    def _root_causes(self, failing: list[str], causes: set[str]) -> list[RootCause]:
        below: dict[str, list[str]] = {name: [] for name in failing}
        for name in failing:
            for parent in causes.intersection(self.of(name).depends_on):
                below.get(parent, []).append(name)
        explained = {name for names in below.values() for name in names}
        roots = [RootCause(name, _reachable(name, below)) for name in failing if name not in explained]
        return sorted(roots, key=lambda root: (-self._worst_severity(root), -len(root.affected)))

    def _worst_severity(self, root: RootCause) -> int:
        return max(
            map(get_args(Severity).index, {self.of(name).severity for name in (root.name, *root.affected)})
        )


class OutlineCache:
    """Reads the definitions again only after the checklist has changed."""

    def __init__(self) -> None:
        self._kept: tuple[str | None, Outline] | None = None

    def get(self, board: Blackboard, checklist: LoadedChecklist) -> Outline:
        """Pass a `checklist` that was read before this call: every update of the tasks ends by writing it."""
        kept = self._kept
        if kept is None or kept[0] != checklist.revision or checklist.reconciling_until is not None:
            kept = self._kept = checklist.revision, Outline(board.tasks.definitions.all())
        return kept[1]


def _reachable(start: str, below: dict[str, list[str]]) -> list[str]:
    names, seen = [start], {start}
    for name in names:  # grows as the walk goes on
        new = [each for each in below[name] if each not in seen]
        seen.update(new)
        names += new
    return names[1:]
