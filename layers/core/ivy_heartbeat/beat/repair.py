"""Handles a task whose stored definition is damaged: it is stored afresh from the checklist."""

from collections.abc import Sequence

from ivy_heartbeat.blackboard.board import Blackboard
from ivy_heartbeat.model.schedule import MAX_INTERVAL, MIN_INTERVAL, Schedule
from ivy_heartbeat.model.structs import replace
from ivy_heartbeat.model.task import Task


def needs_repair(task: Task) -> bool:
    return with_usable_schedule(task).definition.damaged


def with_usable_schedule(task: Task) -> Task:
    """Gives the task as it is, or marked as damaged if its schedule would make the arithmetic fail."""
    return task if _is_usable(task.schedule) else with_default_schedule(task)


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


def _is_usable(schedule: Schedule) -> bool:
    return bool(schedule.cron) or MIN_INTERVAL <= schedule.interval_ms <= MAX_INTERVAL
