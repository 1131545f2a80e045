"""What the runner must know about one type of queue. `alerts/delivery.py` is an example to follow."""

from collections.abc import Callable, Mapping, Sequence
from itertools import takewhile
from typing import Literal

from msgspec import field

from ivy_heartbeat.blackboard.board import Blackboard
from ivy_heartbeat.blackboard.table import Write
from ivy_heartbeat.jobs.attempt import Attempt, JobContext
from ivy_heartbeat.jobs.outcomes import HandlerResult
from ivy_heartbeat.jobs.retries import RetryPolicy
from ivy_heartbeat.model.activity import new_event
from ivy_heartbeat.model.job import Job
from ivy_heartbeat.model.structs import Frozen
from ivy_heartbeat.model.text import one_line

FAILED_EVENT = "job_failed"
GIVEN_UP_EVENT = "job_given_up"


class Plan(Frozen):
    """What to do with a queue's jobs now. A job that is in none of the lists is left as it is."""

    batches: Sequence[list[Job]] = ()  # in order; each goes to its handler in one call
    # Committed before the batches run, such as to hold or drop jobs. A group that fits is one commit.
    changes: Sequence[Sequence[Write]] = ()


def one_by_one(context: JobContext, jobs: list[Job]) -> Plan:
    """Plans the jobs singly, oldest first.

    A job that waits for its next try keeps the later ones waiting, unless its handler raised an exception.
    """
    now = context.board.clock()
    reached = takewhile(lambda job: job.not_before <= now or job.crashed, jobs)
    return Plan([[job] for job in reached if job.not_before <= now])


def error_event(board: Blackboard, job: Job, error: str, type: str = GIVEN_UP_EVENT) -> list[Write]:
    """The write of an event which says that the job failed, or was given up."""
    verb = "gave up" if type == GIVEN_UP_EVENT else "could not do"
    summary = one_line(f"{verb} a job in the queue '{job.queue}': {error}", 700)
    task = job.notice.task if job.notice else None
    details = {"message": job.notice.message} if job.notice else {}
    event = new_event(
        type,
        summary,
        board.clock(),
        actor="ivy-heartbeat",
        task=task,
        status="error",
        jobId=job.id,
        **details,
    )
    return [board.events.put(event)]


class QueueType(Frozen, kw_only=True):
    """The handlers and rules for one type of queue. `worker.py` lists the types."""

    handlers: Mapping[str, Callable[[Attempt], HandlerResult]]  # by the kind of job, which is its `next_step`
    needs: Literal["notice", "request"] | None = None  # the field that each of its jobs must have
    plan: Callable[[JobContext, list[Job]], Plan] = one_by_one  # sees the whole queue, and changes nothing
    retries: RetryPolicy = field(default_factory=RetryPolicy)
    # The writes that put on record that these jobs were done.
    record_done: Callable[[Blackboard, Sequence[Job]], Sequence[Write]] = lambda board, jobs: ()
    # The writes that put on record that a job was given up, and why.
    record_given_up: Callable[[Blackboard, Job, str], Sequence[Write]] = error_event
    # The same for a job that no handler could do.
    record_unusable: Callable[[Blackboard, Job, str], Sequence[Write]] = error_event
    # Called at the end of a worker's turn at the queue, with the jobs that it began with.
    after_turn: Callable[[JobContext, Sequence[Job]], None] = lambda context, jobs: None

    def why_unusable(self, job: Job) -> str | None:
        """The reason why no handler could do this job, or None if one can."""
        if job.damaged:
            return "its record is damaged"
        if job.next_step not in self.handlers:
            return f"this version has no handler for {job.next_step[:60]!r} in such a queue"
        if self.needs and getattr(job, self.needs) is None:
            return f"it holds no {self.needs}"
        return None
