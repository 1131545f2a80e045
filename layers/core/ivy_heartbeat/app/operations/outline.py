"""The shape of the checklist: its groups and dependencies, and which failures account for others."""

from collections.abc import Iterable
from typing import Literal, get_args

from ivy_heartbeat.blackboard.board import Blackboard
from ivy_heartbeat.blackboard.tasks import LoadedChecklist, Rank, RankedName
from ivy_heartbeat.model.record import Frozen
from ivy_heartbeat.model.schedule import maintenance_until
from ivy_heartbeat.model.task import Severity, Task, TaskDefinition, TaskState
from ivy_heartbeat.timed.agenda import calendar_keys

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
    """Names the two cases in which a task's latest result and its incident disagree.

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
        worth_reading = [
            name
            for position, name in enumerate(failing)
            if position < _ALWAYS_READ
            or maintenance_until(self.of(name).maintenance, now)
            or any(dependent in failing for dependent in self.of(name).dependents)
        ]
        states = {state.name: state for state in board.tasks.states.get_many(worth_reading)}
        kinds = {each.name: each.rank.name.lower() for each in ranked}
        for name, state in states.items():
            kinds[name] = phase_of(Task(self.of(name), state), now) or kinds[name]
        unexcused = [name for name in failing if kinds[name] not in ("recovering", "maintenance")]
        # As with notices, only an open incident that is more than a warning explains other failures.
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
