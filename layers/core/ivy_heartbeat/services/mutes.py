"""Lists, sets and ends the mutes of a task, of a group or of everything. Each change is an event."""

from collections.abc import Callable, Sequence

from ivy_heartbeat.alerts import mutes
from ivy_heartbeat.alerts.mutes import MAX_MUTE, Target
from ivy_heartbeat.beat.selection import no_such_task
from ivy_heartbeat.blackboard.board import Blackboard
from ivy_heartbeat.model.clock import SECOND, format_duration
from ivy_heartbeat.model.errors import InvalidInput, NotFound
from ivy_heartbeat.model.task import TaskDefinition
from ivy_heartbeat.services.groups import group_named

# Gives the tasks among which a name is looked up. Without it, they are the stored ones.
Definitions = Callable[[], Sequence[TaskDefinition]]


def list_mutes(board: Blackboard, covering: Sequence[TaskDefinition] | None = None) -> dict[Target, int]:
    """Gives the end of each mute in force. With `covering`, only of those that hold one of these tasks."""
    ends = mutes.all_mutes(board)
    return ends if covering is None else mutes_covering(ends, covering)


def mutes_covering(ends: dict[Target, int], covering: Sequence[TaskDefinition]) -> dict[Target, int]:
    """Keeps the mutes that hold one of these tasks."""
    names = {"", *(each.name for each in covering)}
    groups = {group.lower() for each in covering for group in each.groups}
    return {
        target: until
        for target, until in ends.items()
        if (target.group.lower() in groups if target.group else target.task in names)
    }


def set_mute(
    board: Blackboard, target: Target, duration_ms: int, *, actor: str, among: Definitions | None = None
) -> None:
    """Holds back the target's notices from now on, for this long. It replaces the target's earlier mute."""
    if not SECOND <= duration_ms <= MAX_MUTE:
        raise InvalidInput(f"a mute lasts between 1s and {format_duration(MAX_MUTE)}")
    mutes.mute(board, _existing(board, target, among), duration_ms, actor=actor)


def end_mute(board: Blackboard, target: Target, *, actor: str, among: Definitions | None = None) -> None:
    """Ends the target's own mute, and no other. That works also after it has left the checklist."""
    if not any(map(target.is_same, mutes.all_mutes(board))):
        _existing(board, target, among)
    mutes.unmute(board, target, actor=actor)


def _existing(board: Blackboard, target: Target, among: Definitions | None) -> Target:
    """Gives the target as the checklist spells it, or raises `NotFound`."""
    if target.group:
        return Target(group=group_named((among or board.tasks.definitions.all)(), target.group))
    if not target.task:
        return target
    if among is None:
        return Target(task=board.tasks.get(target.task).name)
    definitions = among()
    names = [each.name for each in definitions]
    if target.task in names:
        return target
    if any(group.lower() == target.task.lower() for each in definitions for group in each.groups):
        raise NotFound(f"there is no task named {target.task!r}. To mute the group of that name, use --group")
    raise no_such_task(target.task, names)
