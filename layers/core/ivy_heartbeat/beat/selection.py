"""Decides which of a tick's tasks are due."""

from collections.abc import Iterable, Sequence

from msgspec import field

from ivy_heartbeat.beat.runtime import Runtime
from ivy_heartbeat.blackboard.board import Blackboard
from ivy_heartbeat.blackboard.tasks import LoadedChecklist, Rank
from ivy_heartbeat.model.clock import MINUTE, iso
from ivy_heartbeat.model.errors import NotFound
from ivy_heartbeat.model.record import Frozen, replace
from ivy_heartbeat.model.schedule import is_active, is_due, is_running, run_time, with_true_due_time
from ivy_heartbeat.model.task import MAX_INTERVAL, MAX_NAME_LENGTH, MIN_INTERVAL, Schedule, Task
from ivy_heartbeat.model.text import nearest

NEVER_RUN = "never run"
DISABLED = "disabled"
RUN_ELSEWHERE = "taken by another beat"


class DueStatus(Frozen):
    task: Task
    due: bool
    note: str

    @property
    def disabled(self) -> bool:
        return self.note == DISABLED

    @property
    def reason(self) -> str:
        if self.note in (NEVER_RUN, DISABLED):
            return self.note
        return f"{'due' if self.due else 'not due'} ({self.note})"


def due_status(task: Task, now: int, *, force: bool = False) -> DueStatus:
    state = task.state
    if state.standing != "scheduled":
        return DueStatus(task, False, DISABLED)
    if is_running(state, now):
        return DueStatus(task, False, RUN_ELSEWHERE)
    minutes = None if state.last_run_at is None else max(0, now - state.last_run_at) // MINUTE
    if is_due(task, now):
        return DueStatus(task, True, NEVER_RUN if minutes is None else f"{minutes}m since last")
    if force:
        return DueStatus(task, True, "forced")
    if not is_active(task.schedule, now):
        return DueStatus(task, False, "outside its active hours")
    if minutes is None:
        return DueStatus(task, False, f"first run at {iso(state.due_at or now)}")
    return DueStatus(task, False, f"{minutes}m ago")


def needs_repair(task: Task) -> bool:
    return with_usable_schedule(task).definition.damaged


def with_usable_schedule(task: Task) -> Task:
    """Gives the task as it is, or marked as damaged if its schedule would make the arithmetic fail."""
    schedule = task.schedule
    is_usable = schedule.cron or MIN_INTERVAL <= schedule.interval_ms <= MAX_INTERVAL
    return task if is_usable else with_default_schedule(task)


def with_default_schedule(task: Task) -> Task:
    """Gives the task marked as damaged, with a schedule that can be worked out."""
    overrides = replace(task.state.overrides, interval_ms=None)
    return Task(
        replace(task.definition, schedule=Schedule(), damaged=True), replace(task.state, overrides=overrides)
    )


def mark_for_repair(board: Blackboard, tasks: Sequence[Task]) -> None:
    """Makes the next reconcile compare every task with the checklist, and these tasks report an error."""
    states = [replace(with_usable_schedule(task).state, damaged=True) for task in tasks]
    board.commit_separately(map(board.tasks.states.put, states))
    board.checklist.update(lambda loaded: loaded.outdated())


class Selection(Frozen, kw_only=True):
    statuses: list[DueStatus] = field(default_factory=list)  # of the tasks that were read, in checklist order
    due: list[Task] = field(default_factory=list)
    total: int = 0  # tasks that the tick was about, read or not
    disabled: int = 0
    named: bool = False  # the caller chose the tasks


def select(
    runtime: Runtime,
    checklist: LoadedChecklist,
    tasks: Sequence[Task],
    tick_at: int,
    *,
    force: bool = False,
    named: bool = False,
    complete: bool = False,
) -> Selection:
    """Finds which of these tasks are due. Unless they are `complete`, an index gives the counts."""
    now = runtime.clock()
    statuses = []
    for task in tasks:
        if task.state.standing != "faulty":
            at = run_time(task, tick_at, now)
            statuses.append(due_status(with_true_due_time(with_usable_schedule(task), at), at, force=force))
    if complete or named:
        total, disabled = len(statuses), sum(status.disabled for status in statuses)
    else:
        total, disabled = checklist.task_count, len(runtime.board.tasks.ranked(first=Rank.DISABLED))
    due = [status.task for status in statuses if status.due and checklist.settings.enabled]
    return Selection(statuses=statuses, due=due, total=total, disabled=disabled, named=named)


def named(tasks: Sequence[Task], names: Sequence[str]) -> list[Task]:
    """Gives the tasks with these names. Raises `NotFound` if one of them is not there or cannot run."""
    wanted = set(names)
    chosen = [task for task in tasks if task.name in wanted and task.state.standing != "faulty"]
    if missing := wanted - {task.name for task in chosen}:
        typed = min(missing)
        advice = _did_you_mean(typed, (task.name for task in tasks)) or "Try `ivy-heartbeat validate`"
        raise NotFound(f"there is no task named {typed[:MAX_NAME_LENGTH]!r} that can run. {advice}")
    return chosen


def no_such_task(typed: str, names: Iterable[str]) -> NotFound:
    advice = _did_you_mean(typed, names) or "`ivy-heartbeat status` lists the tasks"
    return NotFound(f"there is no task named {typed[:MAX_NAME_LENGTH]!r}. {advice}")


def _did_you_mean(typed: str, names: Iterable[str]) -> str:
    """Suggests the name that is closest to the typed one. Gives "" if none is close, or if it is that one."""
    close = nearest(typed, names)
    return f"Did you mean {close!r}?" if close and close != typed else ""
