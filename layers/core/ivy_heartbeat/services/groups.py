"""Finds the tasks of a group."""

from ivy_heartbeat.blackboard.board import Blackboard
from ivy_heartbeat.model.errors import NotFound
from ivy_heartbeat.model.text import one_line


def names_in_group(board: Blackboard, group: str | None, task: str | None = None) -> set[str] | None:
    """Names the tasks in a group. With `task` it names that one alone, and with neither it gives None."""
    if not group:
        return {task} if task else None
    names = {each.name for each in board.tasks.definitions.all() if each.in_group(group)}
    if not names:
        raise NotFound(f"there is no group named {one_line(group, 200)!r}")
    return names & {task} if task else names
