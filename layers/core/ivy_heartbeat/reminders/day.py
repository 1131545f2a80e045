"""The reminders of one day: the stored ones and those of the checklist."""

from ivy_heartbeat.blackboard.board import Blackboard
from ivy_heartbeat.model.clock import start_of_minute
from ivy_heartbeat.model.structs import Frozen
from ivy_heartbeat.schedule.days import start_of_day
from ivy_heartbeat.schedule.timed import times_between


class DayReminder(Frozen, kw_only=True):
    at: int
    message: str
    channels: tuple[str, ...] = ()  # for a stored reminder, none means the default channels
    id: str = ""  # of a stored reminder
    task: str = ""  # of a reminder in the checklist
    repeats: bool = False  # it comes again later that day


def reminders_of_day(board: Blackboard, timezone: str, *, days_later: int = 0) -> list[DayReminder]:
    """Gives the reminders still to come today, or on a later day, soonest first.

    A task is given once, with its first time. One with an `instruction` is an agent's job, and is left out.
    """
    now = board.clock()
    start = start_of_day(now, timezone, days_later) if days_later else start_of_minute(now)
    end = start_of_day(now, timezone, days_later + 1)
    found = [
        DayReminder(at=each.at, message=each.message, channels=each.channels, id=each.id)
        for each in board.reminders.all()
        if start <= each.at < end
    ]
    for task in board.tasks.of_type("reminder"):
        if task.state.timing and task.state.standing == "scheduled" and not task.definition.instruction:
            times = times_between(task.state.timing, start, end)
            if (first := next(times, None)) is not None:
                message, repeats = task.config.get("message") or task.name, next(times, None) is not None
                channels = task.definition.channels
                found.append(
                    DayReminder(at=first, message=message, channels=channels, task=task.name, repeats=repeats)
                )
    return sorted(found, key=lambda each: each.at)
