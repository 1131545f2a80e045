"""Works off one channel's queue. A job is deleted only once its notice is sent, or given up on record."""

import logging
import time
from collections.abc import Callable, Sequence
from dataclasses import replace

from ivy_heartbeat.alerts.mutes import mutes_in_force
from ivy_heartbeat.alerts.routing import notice_in, route
from ivy_heartbeat.alerts.sending import SEND_SECONDS, Sender
from ivy_heartbeat.blackboard.board import Blackboard
from ivy_heartbeat.blackboard.jobs import HeldQueue
from ivy_heartbeat.blackboard.table import BlackboardError, Write
from ivy_heartbeat.model.activity import Event, new_event
from ivy_heartbeat.model.batches import batches
from ivy_heartbeat.model.clock import DAY, MINUTE, format_age
from ivy_heartbeat.model.host import Host
from ivy_heartbeat.model.job import CHANNEL_QUEUE, Job
from ivy_heartbeat.model.text import one_line

GIVEN_UP_EVENT = "notice_given_up"
KEEP_TRYING_FOR = DAY
FEWEST_TRIES = 60  # a laptop that slept through the day has not tried for a day
LONGEST_WAIT = 15 * MINUTE
_SECONDS_TO_RECORD = 3  # kept back from a send, so that its outcome can be stored
_JOBS_PER_COMMIT = 50  # each may come with an event
_COMMIT_ATTEMPTS = 4

logger = logging.getLogger(__name__)


def deliver(queue: HeldQueue, board: Blackboard, host: Host, seconds_left: Callable[[], float]) -> None:
    """Looks at every job, due or not: what made it wait may have changed. `not_before` wakes the queue."""
    settings, mutes = board.checklist.get().settings, mutes_in_force(board)
    jobs = route(board.jobs.in_queue(queue.name), settings, mutes, board.clock())
    sender = Sender(queue.name.removeprefix(CHANNEL_QUEUE), settings, host)

    _remove(board, jobs.dropped)
    _send_in_order(queue, board, sender, jobs.ready, seconds_left)
    if moved := [replace(job, not_before=until) for job, until in jobs.held if job.not_before != until]:
        board.jobs.update_each(moved)
        # Whoever has lifted a hold meanwhile found these jobs awake, and so did not wake them.
        if (board.checklist.get().settings, mutes_in_force(board)) != (settings, mutes):
            board.jobs.wake([queue.name])


def _send_in_order(
    queue: HeldQueue, board: Blackboard, sender: Sender, ready: list[Job], seconds_left: Callable[[], float]
) -> None:
    waiting = {job.id: job for job in ready}
    started = time.monotonic()
    for notices in sender.bundles([notice_in(job) for job in ready]):
        seconds = min(SEND_SECONDS, seconds_left() - _SECONDS_TO_RECORD)
        if seconds < 1 or not queue.keep():
            return
        failure = sender.send(notices, board.clock(), seconds)
        tried = [waiting.pop(notice.id) for notice in notices]
        if failure is None:
            _remove(board, tried)
            continue

        now = board.clock()
        _remove(board, [job for job in tried if _is_hopeless(job, now)], given_up_because=failure)
        if hopeful := [job for job in tried if not _is_hopeless(job, now)]:
            logger.warning("cannot deliver to '%s': %s. It will be tried again", sender.name, failure)
            _put_off(board, [*hopeful, *waiting.values()], failure)
            return
        if time.monotonic() - started > SEND_SECONDS:  # the rest get their last try at later ticks
            return


def _failing_for(job: Job, now: int) -> int:
    return 0 if job.failing_since is None else max(0, now - job.failing_since)


def _is_hopeless(job: Job, now: int) -> bool:
    return _failing_for(job, now) >= KEEP_TRYING_FOR and job.attempts + 1 >= FEWEST_TRIES


def _put_off(board: Blackboard, jobs: Sequence[Job], failure: str) -> None:
    """The failure counts for those behind the first too, or each would wait a day of its own in turn."""
    now = board.clock()
    retry_at = now + min(LONGEST_WAIT, _failing_for(jobs[0], now) // 10)
    board.jobs.update_each(
        replace(
            job,
            not_before=retry_at,
            attempts=job.attempts + 1,
            failing_since=now - _failing_for(job, now),
            last_error=failure,
        )
        for job in jobs
    )


def _remove(board: Blackboard, jobs: Sequence[Job], *, given_up_because: str = "") -> None:
    """Tries hard, with the lease or without: a job that stays behind is sent again."""
    for part in batches(jobs, _JOBS_PER_COMMIT):
        for attempt in range(1, _COMMIT_ATTEMPTS + 1):
            try:
                part = part if attempt == 1 else board.jobs.get_again(part)
                events = [_given_up(job, given_up_because, board.clock()) for job in part if given_up_because]
                writes: list[Write] = [*map(board.jobs.delete, part), *map(board.events.put, events)]
                board.commit(*writes)
            except BlackboardError:
                if attempt == _COMMIT_ATTEMPTS:
                    raise
            else:
                for event in events:
                    logger.error("%s", event.summary)
                break


def _given_up(job: Job, failure: str, now: int) -> Event:
    notice, channel = notice_in(job), job.queue.removeprefix(CHANNEL_QUEUE)
    age = format_age(_failing_for(job, now))
    return new_event(
        GIVEN_UP_EVENT,
        one_line(
            f"gave up the {notice.kind} notice for {notice.check} on '{channel}' after {age}: {failure}", 700
        ),
        now,
        actor="ivy-heartbeat",
        task=notice.check,
        status="error",
        channel=channel,
        noticeId=notice.id,
        message=notice.message,
    )
