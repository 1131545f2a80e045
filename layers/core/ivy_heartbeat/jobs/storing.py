"""Stores the outcome of a try: deletes the job or sets its next try, together with the handler's writes."""

import logging
from functools import lru_cache

from ivy_heartbeat.blackboard.commit_size import in_commits
from ivy_heartbeat.blackboard.records import retry_on_conflict
from ivy_heartbeat.blackboard.table import BlackboardError, Conflict, Write
from ivy_heartbeat.jobs.attempt import Attempt, Cancelled
from ivy_heartbeat.jobs.outcomes import Done, GiveUp, HandlerResult, Outcome, Postpone, Retry, SetAside
from ivy_heartbeat.jobs.queue_type import QueueType
from ivy_heartbeat.model.batches import batches
from ivy_heartbeat.model.clock import HOUR
from ivy_heartbeat.model.job import Job
from ivy_heartbeat.model.structs import replace

_JOBS_PER_COMMIT = 30  # each may come with an event and one more write, and a commit takes 100 writes
_TRIES_TO_STORE = 4
_LONGEST_REQUESTED_WAIT = HOUR

logger = logging.getLogger(__name__)


def store(attempt: Attempt, queue_type: QueueType, result: HandlerResult) -> tuple[Outcome, list[Job]]:
    """Stores a handler's result. Gives the outcome, and the jobs that remain in the queue.

    A large batch takes several commits. The handler's own writes go into the last one.
    """
    *earlier, last = _parts(attempt)
    kept: list[Job] = []
    for jobs in earlier:
        part = replace(attempt, jobs=list(jobs))
        kept += _commit_with_retries(
            part, queue_type, _without_writes(result() if callable(result) else result)
        )[1]
    outcome, rest = _commit_with_retries(replace(attempt, jobs=list(last)), queue_type, result)
    return outcome, kept + rest


def _parts(attempt: Attempt) -> list[list[Job]]:
    """Splits the jobs so that each part can be stored again in one commit, with its events and the lease."""
    if len(attempt.jobs) == 1:
        return [attempt.jobs]
    put = attempt.context.board.jobs.put
    by_count = batches(attempt.jobs, _JOBS_PER_COMMIT)
    return [part for jobs in by_count for part in in_commits(jobs, lambda job: [put(job)], spare=1)]


def _without_writes(outcome: Outcome) -> Outcome:
    if isinstance(outcome, Postpone) or outcome.writes is None:
        return outcome
    return Done() if isinstance(outcome, Done) else replace(outcome, writes=())


def _commit_with_retries(
    attempt: Attempt, queue_type: QueueType, result: HandlerResult
) -> tuple[Outcome, list[Job]]:
    """Commits the outcome. It tries several times, because work whose outcome is not stored is repeated."""
    is_stale = False

    def commit() -> tuple[Outcome, list[Job]]:
        nonlocal is_stale
        if is_stale:
            attempt.reload()
        is_stale = True
        outcome = result() if callable(result) else result
        return outcome, _commit(attempt, queue_type, outcome)

    failures = 0
    while True:
        try:
            return retry_on_conflict(commit)
        except Cancelled:  # or the commit was applied, and only the reply to it was lost
            return Done(), []
        except BlackboardError as error:
            failures += 1
            if failures == _TRIES_TO_STORE or isinstance(error, Conflict):
                raise


def _commit(attempt: Attempt, queue_type: QueueType, outcome: Outcome) -> list[Job]:
    context, board = attempt.context, attempt.context.board
    kept, given_up = _what_remains(attempt, queue_type, outcome)
    writes: list[Write] = [] if isinstance(outcome, Postpone) else list(outcome.writes or ())
    new_jobs = outcome.new_jobs if isinstance(outcome, Done) else ()
    # An outcome that changes only its own jobs is stored even if the lease has run out. Otherwise a notice
    # that was sent would be sent again.
    needs_lease = bool(writes or new_jobs or attempt.is_counted)

    if isinstance(outcome, Retry) or (isinstance(outcome, GiveUp) and outcome.writes is None):
        writes += [each for job in given_up for each in queue_type.record_given_up(board, job, outcome.error)]
    if isinstance(outcome, Done):
        writes += queue_type.record_done(board, attempt.jobs)
    puts = [board.jobs.put(job) for job in kept]
    ended = attempt.jobs if isinstance(outcome, Done) else given_up
    writes += [*puts, *map(board.jobs.delete, ended)]
    if needs_lease:
        context.commit(writes, new_jobs)
    else:
        board.commit(*writes)
        context.note_new_jobs(writes)
    if isinstance(outcome, Done):
        context.done.update(job.id for job in attempt.jobs)

    name = context.queue.name
    logger.debug(
        "%s: %s for %d jobs from %s", name, type(outcome).__name__, len(attempt.jobs), attempt.job.id
    )
    if isinstance(outcome, Retry | GiveUp):
        if kept:
            _warn_once(name, kept[0].id, outcome.error)
        for job in given_up:
            logger.error("%s: gave up job %s: %s", name, job.id, outcome.error)
    return [replace(job, revision=put.item.revision) for job, put in zip(kept, puts, strict=True)]


@lru_cache(maxsize=1000)
def _warn_once(queue: str, _job_id: str, error: str) -> None:
    """Logs a failed try. The cache keeps a long-running process from repeating it at each further try."""
    logger.warning("%s: %s. It will be tried again", queue, error)


def _what_remains(attempt: Attempt, queue_type: QueueType, outcome: Outcome) -> tuple[list[Job], list[Job]]:
    """The jobs that are to be stored with a new time, and those that are given up."""
    jobs, policy, now = attempt.jobs, queue_type.retries, attempt.context.board.clock()
    match outcome:
        case GiveUp():
            return [], jobs
        case SetAside():
            return [replace(outcome.job, revision=attempt.job.revision)], []
        case Postpone(until=int(until)):
            return [replace(job, not_before=until, last_error=outcome.reason) for job in jobs], []
        case Retry():
            failed = [job.after_failure(outcome.error, now, is_counted=attempt.is_counted) for job in jobs]
            kept = [job for job in failed if not policy.is_used_up(job)]
            if kept and not outcome.at_once:
                wait = max(policy.back_off(kept[0], now), min(outcome.at_least_ms, _LONGEST_REQUESTED_WAIT))
                kept = [replace(job, not_before=now + wait) for job in kept]
            return kept, [job for job in failed if policy.is_used_up(job)]
    return [], []
