"""Decides which of a tick's tasks are due."""

from collections.abc import Iterable, Sequence

from msgspec import field

from ivy_heartbeat.beat.due_status import DueStatus, due_status
from ivy_heartbeat.beat.repair import with_usable_schedule
from ivy_heartbeat.beat.runtime import Runtime
from ivy_heartbeat.blackboard.checklist import LoadedChecklist
from ivy_heartbeat.blackboard.tasks import Rank
from ivy_heartbeat.model.errors import NotFound
from ivy_heartbeat.model.structs import Frozen
from ivy_heartbeat.model.task import MAX_NAME_LENGTH, Task
from ivy_heartbeat.model.text import nearest
from ivy_heartbeat.schedule.due import run_time, with_true_due_time


class Selection(Frozen, kw_only=True):
    at: int = 0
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
    """`complete` says that these are all the checklist's tasks. Otherwise an index gives the counts."""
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
    return Selection(at=tick_at, statuses=statuses, due=due, total=total, disabled=disabled, named=named)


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
