"""The next reminders, however far ahead: the stored ones and those of the checklist."""

from collections.abc import Sequence

from ivy_heartbeat.blackboard.board import Blackboard
from ivy_heartbeat.model.clock import END_OF_TIME
from ivy_heartbeat.model.structs import Frozen
from ivy_heartbeat.model.task import TaskDefinition


class ComingReminder(Frozen, kw_only=True):
    at: int
    message: str
    channels: tuple[str, ...]  # none means the default channels
    id: str = ""  # of a stored reminder
    task: str = ""  # of a reminder in the checklist


def coming_reminders(board: Blackboard, listed: Sequence[TaskDefinition], limit: int) -> list[ComingReminder]:
    """Gives up to `limit` reminders, soonest first. `listed` are the checklist's `reminder` tasks.

    A task is given once, with its next time. One with an `instruction` is an agent's job, and is left out.
    """
    names = [each.name for each in listed if not each.instruction]
    if len(names) > limit:  # an index tells which come first, so that the others need not be read
        wanted = set(names)
        names = [name for name in board.waking(END_OF_TIME).tasks if name in wanted][:limit]
    found = [
        ComingReminder(at=each.at, message=each.message, channels=each.channels, id=each.id)
        for each in board.reminders.all()
    ]
    for task in board.tasks.get_many(names):
        timing = task.state.timing
        if timing and timing.next_at is not None and task.state.standing == "scheduled":
            message, channels = task.config.get("message") or task.name, task.definition.channels
            found.append(
                ComingReminder(at=timing.next_at, message=message, channels=channels, task=task.name)
            )
    return sorted(found, key=lambda each: each.at)[:limit]
