"""Brings an open incident into line with an edit of its task, without waiting for the task to run."""

from collections.abc import Sequence
from typing import NamedTuple

from ivy_heartbeat.alerts.policy import delivery_jobs, notice_of_incident, untold_records
from ivy_heartbeat.blackboard.board import Blackboard
from ivy_heartbeat.blackboard.table import Conflict, Write
from ivy_heartbeat.history.changes import with_history
from ivy_heartbeat.model.clock import MINUTE
from ivy_heartbeat.model.job import Job
from ivy_heartbeat.model.status import Status
from ivy_heartbeat.model.structs import replace
from ivy_heartbeat.model.task import MAX_CHANNELS, Task, TaskDefinition, TaskState
from ivy_heartbeat.schedule.due import lies_ahead

# A task may be missing only because the checklist was read while it was being saved.
CLOSE_REMOVED_AFTER = 10 * MINUTE


class Reviewed(NamedTuple):
    state: TaskState
    writes: list[Write]  # commit these with the state
    queues: set[str]  # that get new jobs


def marked_for_review(state: TaskState, stored: TaskDefinition | None, now: int) -> TaskState:
    """Has a tick look at the open incident of a task that is being changed. `stored` is as it was before."""
    if state.incident is None:
        return replace(state, review_at=None, removed_definition=None)
    if state.incident.channels is None and stored:
        state = replace(state, incident=replace(state.incident, channels=stored.channels))
    if state.standing != "removed":
        return replace(state, review_at=0, removed_definition=None)
    kept = replace(stored or TaskDefinition(name=state.name, type="unknown"), config={}, revision=None)
    return replace(state, review_at=now + CLOSE_REMOVED_AFTER, removed_definition=kept)


def is_review_due(state: TaskState, now: int) -> bool:
    at = state.review_at
    return at is not None and (at <= now or lies_ahead(at - CLOSE_REMOVED_AFTER, now))


def review_incidents(board: Blackboard, names: Sequence[str]) -> set[str]:
    """Reviews those of these tasks that are due for it, and gives the queues that have new jobs.

    A task that changes meanwhile stays marked, and the next tick reviews it.
    """
    now = board.clock()
    due = [task for task in board.tasks.get_with_removed(names) if is_review_due(task.state, now)]
    reviews = [reviewed(board, task, now) for task in due]
    commits = [[board.tasks.states.put(each.state), *each.writes] for each in reviews]
    for failure in board.table.commit_each(commits):
        if failure and not isinstance(failure, Conflict):
            raise failure
    return {queue for each in reviews for queue in each.queues}


def reviewed(board: Blackboard, task: Task, now: int) -> Reviewed:
    """Closes the incident of a task that is disabled or gone, or tells it to channels that were added."""
    state, incident = replace(task.state, review_at=None, removed_definition=None), task.state.incident
    jobs: list[Job] = []
    writes: list[Write] = []
    if incident and state.standing in ("disabled", "removed"):
        what = "disabled" if state.standing == "disabled" else "removed from the checklist"
        notice = notice_of_incident("closed", task, _status(state), f"the task was {what}", now)
        jobs = delivery_jobs(notice, task.incident_channels)
        state, writes = with_history(board, task, replace(state, incident=None, failures=0), now)
    elif incident and state.standing == "scheduled":
        known = {name.lower() for name in task.incident_channels}
        added = tuple(name for name in task.definition.channels if name.lower() not in known)
        summary = (
            state.last_summary if state.is_failing else "it passes, but has not yet counted as recovered"
        )
        jobs = delivery_jobs(notice_of_incident("alert", task, _status(state), summary, now), added)
        channels = (*task.incident_channels, *added)[-2 * MAX_CHANNELS :]  # its end must fit one transaction
        before = replace(state, incident=replace(incident, channels=task.incident_channels))
        state = replace(state, incident=replace(incident, channels=channels))
        writes = list(map(board.untold.put, untold_records(before, state)))
    return Reviewed(state, [*writes, *map(board.jobs.put, jobs)], {job.queue for job in jobs})


def _status(state: TaskState) -> Status:
    return "error" if state.last_status == "error" else "alert"
