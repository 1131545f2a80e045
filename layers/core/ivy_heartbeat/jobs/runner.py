"""The job runner: takes a queue's lease, gives each job to its handler, and stores the outcome.

Whatever goes wrong with one job becomes that job's error, and the others go on. Only a failure of the
blackboard itself is raised, since nothing could be recorded then. The jobs stay stored for a later tick.
"""

import logging
import time
from collections import deque
from collections.abc import Callable, Iterable, Sequence

from ivy_heartbeat.blackboard.board import Blackboard
from ivy_heartbeat.blackboard.commit_size import packed
from ivy_heartbeat.blackboard.table import BlackboardError
from ivy_heartbeat.jobs.announce import announce_jobs
from ivy_heartbeat.jobs.attempt import Attempt, Cancelled, JobContext, LeaseLost, TryEachAlone
from ivy_heartbeat.jobs.outcomes import Done, GiveUp, Outcome, Postpone, Retry
from ivy_heartbeat.jobs.queue_type import FAILED_EVENT, QueueType, error_event
from ivy_heartbeat.jobs.storing import store
from ivy_heartbeat.model.errors import IvyError, safe_text
from ivy_heartbeat.model.host import Host
from ivy_heartbeat.model.job import Job
from ivy_heartbeat.model.message import MessageQueue
from ivy_heartbeat.model.structs import replace

_LAST_TRIES_SECONDS = 20  # once a worker has spent this long, giving up a job also ends its turn at the queue
_MOST_FAILURES = 5  # in one turn, while other jobs may pass those that fail

logger = logging.getLogger(__name__)


def run_queue(
    name: str,
    queue_type: QueueType,
    board: Blackboard,
    host: Host,
    message_queue: MessageQueue,
    seconds_left: Callable[[], float],
) -> None:
    """Does the jobs of one queue that are due, unless another worker is at it."""
    seen: set[str] = set()
    # Look again after releasing the lease: a worker that came for a newer job meanwhile was turned away.
    while due := {job.id for job in board.jobs.in_queue(name) if job.not_before <= board.clock()} - seen:
        seen |= due
        with board.jobs.hold(name) as queue:
            if queue is None or seconds_left() <= 0:
                logger.debug("%s: left for later: %s", name, "no time" if queue else "another worker has it")
                return
            context = JobContext(board, host, board.checklist.get().settings, queue, seconds_left)
            try:
                jobs = board.jobs_to_change(name)
                wake_ups = [job for job in jobs if job.next_step == "WakeUp"]
                work = [job for job in jobs if job.next_step != "WakeUp"]
                if usable := _usable_jobs(context, queue_type, work):
                    _run_jobs(context, queue_type, usable)
                board.commit_separately(map(board.jobs.delete, wake_ups))
                queue_type.after_turn(context, usable)
            except LeaseLost:
                logger.debug("%s: another worker has taken over", name)
        announce_jobs(message_queue, context.queues_with_new_jobs - {name})


def _usable_jobs(context: JobContext, queue_type: QueueType, jobs: list[Job]) -> list[Job]:
    """Gives up each job that no handler could do, and gives the others."""
    usable = []
    for job in jobs:
        if reason := queue_type.why_unusable(job):
            store(
                Attempt(context, [job]),
                queue_type,
                GiveUp(reason, queue_type.record_unusable(context.board, job, reason)),
            )
        else:
            usable.append(job)
    return usable


def _run_jobs(context: JobContext, queue_type: QueueType, jobs: list[Job]) -> None:
    """Asks the queue type for a plan, and carries it out."""
    try:
        plan = queue_type.plan(context, jobs)
    except Exception as error:
        if _is_outage(error):
            raise
        if len(jobs) == 1:
            _record_crash(Attempt(context, jobs), queue_type, error)
        else:  # plan each job by itself, to find the one that causes it
            for job in jobs:
                _run_jobs(context, queue_type, [job])
        return
    counts = len(jobs), len(plan.batches), len(plan.changes)
    logger.debug("%s: %d jobs give %d batches to run and %d changes", context.queue.name, *counts)
    for writes in packed(plan.changes, spare=1):  # the last write renews the lease
        context.commit(writes)
    _run_batches(context, queue_type, plan.batches)


def _run_batches(context: JobContext, queue_type: QueueType, batches: Sequence[list[Job]]) -> None:
    """Runs the batches in order, as far as those that fail let them."""
    waiting, started, failures = deque(batches), time.monotonic(), 0
    while waiting and context.queue.keep():
        attempt = Attempt(context, waiting.popleft())
        try:
            outcome, kept = _run_handler(attempt, queue_type)
        except Exception as error:
            if _is_outage(error):
                raise
            if not isinstance(error, TryEachAlone) and (len(attempt.jobs) == 1 or attempt.is_counted):
                _record_crash(attempt, queue_type, error)
            else:  # try each job by itself, to find the one that causes it
                waiting.extendleft([job] for job in reversed(attempt.jobs))
            continue

        if isinstance(outcome, Postpone):
            return
        if not isinstance(outcome, Retry):
            continue
        if kept and outcome.at_once:
            waiting.appendleft(kept)
            continue
        has_time = time.monotonic() - started <= _LAST_TRIES_SECONDS
        if kept:
            failures += 1
            may_pass = outcome.others_may_pass and has_time and failures < _MOST_FAILURES
            waiting = _after_failure(context, queue_type, kept, waiting, others_may_pass=may_pass)
        elif not has_time:
            return


def _run_handler(attempt: Attempt, queue_type: QueueType) -> tuple[Outcome, list[Job]]:
    """Calls the handler and stores its outcome. Gives that outcome and the jobs that remain."""
    job = attempt.job
    logger.debug("%s: %s %s, try %d", job.queue, job.next_step, job.id, job.attempts + 1)
    try:
        return store(attempt, queue_type, queue_type.handlers[job.next_step](attempt))
    except Cancelled:
        return Done(), []


def _after_failure(
    context: JobContext,
    queue_type: QueueType,
    failed: list[Job],
    rest: Iterable[list[Job]],
    *,
    others_may_pass: bool,
) -> deque[list[Job]]:
    """Gives the batches that may pass a failed one. If the policy says so, the try counts for the rest."""
    passing: deque[list[Job]] = deque()
    behind: list[Job] = []
    tasks = _tasks_of(failed)
    for batch in rest:
        if others_may_pass and tasks.isdisjoint(_tasks_of(batch)):
            passing.append(batch)
        else:
            behind += batch
    if queue_type.retries.counts_for_all:
        now = context.board.clock()
        jobs = (job.after_failure(failed[0].last_error, now) for job in behind)
        context.board.jobs.update_each(replace(job, not_before=failed[0].not_before) for job in jobs)
    return passing


def _tasks_of(jobs: Iterable[Job]) -> set[str]:
    return {job.notice.task for job in jobs if job.notice and job.notice.task}


def _is_outage(error: Exception) -> bool:
    """Whether the error keeps this worker from storing anything, and so is not the job's."""
    return isinstance(error, LeaseLost | BlackboardError)


def _record_crash(attempt: Attempt, queue_type: QueueType, error: Exception) -> None:
    """Counts an exception as a failed try. The first one of a job also leaves an error event."""
    job, text = attempt.job, safe_text(error)
    stack = None if isinstance(error, IvyError) else error
    logger.error("%s: %s %s failed: %s", job.queue, job.next_step, job.id, text, exc_info=stack)
    event = [] if job.crashed else error_event(attempt.context.board, job, text, FAILED_EVENT)
    attempt.jobs = [replace(each, crashed=True) for each in attempt.jobs]
    try:
        store(attempt, queue_type, Retry(text, writes=event))
    except Exception as second:  # the queue type's own code fails on this job too, so do without it
        if _is_outage(second):
            raise
        store(attempt, queue_type, GiveUp(text, error_event(attempt.context.board, job, text)))
