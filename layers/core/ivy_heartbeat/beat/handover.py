"""Passes work to the queue. What cannot be sent stays due, and a later tick finds it."""

from collections.abc import Iterable, Sequence

from ivy_heartbeat.beat.due_status import due_status
from ivy_heartbeat.beat.runtime import Runtime
from ivy_heartbeat.jobs.announce import announce_jobs
from ivy_heartbeat.model.batches import batches
from ivy_heartbeat.model.clock import MINUTE
from ivy_heartbeat.model.message import Message
from ivy_heartbeat.model.record import new_token
from ivy_heartbeat.model.structs import replace
from ivy_heartbeat.model.task import Task
from ivy_heartbeat.schedule.due import rescheduled

TASKS_PER_MESSAGE = 100  # a worker starts them all at once, so any batch fits its time
QUEUE_WAIT = 10 * MINUTE  # before a task that no worker has claimed is sent again


def hand_over_jobs(runtime: Runtime, queues: Iterable[str]) -> None:
    announce_jobs(runtime.message_queue, queues)


def hand_over_tasks(runtime: Runtime, tasks: Sequence[Task], tick_at: int | None = None) -> set[str]:
    """Sends tasks to the workers, and gives the names of those that were sent."""
    board = runtime.board
    tasks, now = _with_forced_runs_on_record(runtime, tasks), runtime.clock()
    names = [task.name for task in tasks]
    messages = [
        Message("tasks", tasks=tuple(batch), tick_at=tick_at) for batch in batches(names, TASKS_PER_MESSAGE)
    ]
    sent = set(names).difference(*(message.tasks for message in runtime.message_queue.send(messages)))
    # Mark them after sending, so that a crash repeats a message and loses none. A conflict means that a
    # worker was quicker. Only a claim removes the mark, so only tasks that a worker will claim get it.
    queued = [
        replace(task.state, queued_until=now + QUEUE_WAIT)
        for task in tasks
        if task.name in sent and due_status(task, now).due
    ]
    board.commit_separately(map(board.tasks.states.put, queued))
    return sent


def _with_forced_runs_on_record(runtime: Runtime, tasks: Sequence[Task]) -> Sequence[Task]:
    """Stores a run request for each task that `--force` runs early, since a worker runs only what is due.

    A task whose request cannot be stored is left out, and the beat reports that it was not queued.
    """
    board, now = runtime.board, runtime.clock()
    forced = [task for task in tasks if (task.state.due_at or 0) > now]
    if not forced:
        return tasks
    asked = [Task(task.definition, replace(task.state, run_request=new_token())) for task in forced]
    failures = board.table.commit_each([[board.tasks.states.put(rescheduled(task, now))] for task in asked])
    refused = {task.name for task, failure in zip(forced, failures, strict=True) if failure}
    return board.tasks.get_many([task.name for task in tasks if task.name not in refused])
