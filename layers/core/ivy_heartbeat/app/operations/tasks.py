"""Finds and lists tasks: by name, by group, and in pages."""

from collections.abc import Iterable, Sequence

from ivy_heartbeat.beat.loading import SavedChecklist, as_saved
from ivy_heartbeat.beat.runtime import Runtime
from ivy_heartbeat.beat.selection import no_such_task
from ivy_heartbeat.blackboard.board import Blackboard
from ivy_heartbeat.blackboard.records import Page
from ivy_heartbeat.blackboard.tasks import RankedName, rank_of
from ivy_heartbeat.checklist.sources import Document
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


def checklist_to_act_on(runtime: Runtime, *, adopt: bool = False) -> SavedChecklist:
    """Gives `as_saved`, but raises its error if nothing is stored, or what is stored is another checklist."""
    saved = as_saved(runtime, adopt=adopt)
    return saved if saved.checklist.location == runtime.source.location else saved.or_raise()


def trouble_first(
    board: Blackboard, ranked: Iterable[RankedName], limit: int, cursor: str | None
) -> Page[Task]:
    """Reads a page of the tasks in `ranked`, failing ones first. Equal ranks keep checklist order."""
    page = _page(board, {each.rank + each.name: each.name for each in ranked}, limit, cursor)
    return Page(sorted(page.items, key=lambda task: rank_of(task.state)), page.cursor)


def every_task(board: Blackboard, limit: int, cursor: str | None, *, group: str = "") -> Page[Task]:
    """Reads a page of all tasks. Pages follow the tasks' names, so a new result moves none between pages."""
    return _page(board, {each.name: each.name for each in ranked_in(board, group)}, limit, cursor)


def ranked_in(board: Blackboard, group: str) -> list[RankedName]:
    """Ranks the tasks of a group, which takes reading every definition. With no group it ranks all."""
    names = names_in_group(board, group)
    return [each for each in board.tasks.ranked() if names is None or each.name in names]


def _page(board: Blackboard, names: dict[str, str], limit: int, cursor: str | None) -> Page[Task]:
    places = sorted(place for place in names if cursor is None or place > cursor)
    tasks = board.tasks.get_many(list(dict.fromkeys(names[place] for place in places[:limit])))
    tasks.sort(key=lambda task: task.definition.position)
    return Page(tasks, places[limit - 1] if len(places) > limit else None)


def read_document(runtime: Runtime) -> Document:
    """Reads the checklist's text, whatever the blackboard holds."""
    document = runtime.source.read()
    assert document  # it is None only for a caller that names the version which it has
    return document
