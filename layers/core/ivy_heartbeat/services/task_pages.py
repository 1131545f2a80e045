"""Pages of tasks and of their results. Only the records on the page are read."""

from collections.abc import Iterable

from ivy_heartbeat.blackboard.board import Blackboard
from ivy_heartbeat.blackboard.records import Page
from ivy_heartbeat.blackboard.tasks import RankedName, rank_of
from ivy_heartbeat.model.activity import RESULT_EVENT, Event
from ivy_heartbeat.model.result import Status
from ivy_heartbeat.model.task import Task
from ivy_heartbeat.services.activity import Filter, find_events
from ivy_heartbeat.services.groups import names_in_group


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
