"""Finds tasks and groups by a name that a person has typed."""

from collections.abc import Iterable, Sequence

from ivy_heartbeat.beat.reconcile.loading import is_foreign
from ivy_heartbeat.beat.reconcile.preview import preview
from ivy_heartbeat.beat.runtime import Runtime
from ivy_heartbeat.beat.selection import no_such_task
from ivy_heartbeat.blackboard.board import Blackboard
from ivy_heartbeat.checklist.sources import UnreadableChecklist
from ivy_heartbeat.model.errors import NotFound
from ivy_heartbeat.model.task import MAX_NAME_LENGTH, Task, TaskDefinition
from ivy_heartbeat.model.text import nearest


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
