"""Keeps stored times true: after the clock was wrong, and when a due task has missed its active hours.

Read the clock after the records that it is compared with. A process can be frozen between the two, and
what others wrote meanwhile would then look like the work of a wrong clock.
"""

from collections.abc import Iterable
from dataclasses import replace

from ivy_heartbeat.beat.session import mark_stale
from ivy_heartbeat.blackboard.board import Blackboard
from ivy_heartbeat.blackboard.table import Conflict
from ivy_heartbeat.model.activity import Pulse
from ivy_heartbeat.model.task import Task
from ivy_heartbeat.schedule.due import is_due, lies_ahead, rescheduled

_END_OF_TIME = 10**13 - 1


def note_tick(board: Blackboard, tick_at: int) -> None:
    """The one write of an idle tick. It is also what shows that the clock has gone back."""

    def ticked(pulse: Pulse) -> Pulse:
        now = board.clock()
        if lies_ahead(pulse.last_tick_at, now) or lies_ahead(pulse.last_beat_at, now):
            _pull_back_from_the_future(board)
            pulse = replace(pulse, last_beat_at=pulse.last_beat_at and min(pulse.last_beat_at, now))
        return replace(pulse, last_tick_at=tick_at)

    board.pulse.update(ticked)


def settled(task: Task, now: int) -> Task:
    """The task with a due time that is true at `now`."""
    state = task.state
    missed_its_hours = state.due_at is not None and state.due_at <= now and not is_due(task, now)
    if missed_its_hours or lies_ahead(state.last_run_at, now) or lies_ahead(state.first_seen_at, now):
        return Task(task.definition, rescheduled(task, now))
    return task


def store_postponed(board: Blackboard, tasks: Iterable[Task], now: int) -> None:
    """Moves wake times on, or every tick until morning would read these tasks again."""
    moved = [state for task in tasks if (state := settled(task, now).state) != task.state]
    board.table.commit_each([[board.tasks.states.put(state)] for state in moved if (state.due_at or 0) > now])


def _pull_back_from_the_future(board: Blackboard) -> None:
    waking = board.waking(_END_OF_TIME)
    mark_stale(board, waking.sessions)
    board.jobs.wake(waking.queues)
    tasks, now = board.tasks.get_many(list(waking.tasks)), board.clock()
    # All of them: the wrong clock may have queued or postponed a task without running it.
    states = (
        rescheduled(Task(task.definition, replace(task.state, queued_until=None)), now) for task in tasks
    )
    moved = [state for state, task in zip(states, tasks, strict=True) if state != task.state]
    for failure in board.table.commit_each([[board.tasks.states.put(state)] for state in moved]):
        if failure and not isinstance(failure, Conflict):
            raise failure
