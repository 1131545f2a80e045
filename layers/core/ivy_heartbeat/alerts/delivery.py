"""The jobs of a channel's queue. Each sends one notice, and is tried until the channel has taken it."""

from collections.abc import Iterable, Sequence

from ivy_heartbeat.alerts import trouble
from ivy_heartbeat.alerts.channel_rules import accepts, channel_digest
from ivy_heartbeat.alerts.notice_events import notice_event
from ivy_heartbeat.alerts.planning import plan_delivery
from ivy_heartbeat.alerts.routing.facts import Hold, hold, is_stale, notice_in
from ivy_heartbeat.alerts.routing.holds import REFUSED
from ivy_heartbeat.alerts.sending import Sender, SendFailure
from ivy_heartbeat.alerts.summing_up import offline_notice, summing_up
from ivy_heartbeat.blackboard.board import Blackboard
from ivy_heartbeat.blackboard.commit_size import packed
from ivy_heartbeat.blackboard.records import retry_on_conflict
from ivy_heartbeat.blackboard.table import Write
from ivy_heartbeat.jobs.attempt import Attempt, JobContext, LeaseLost, TryEachAlone
from ivy_heartbeat.jobs.outcomes import Done, GiveUp, Outcome, Postpone, Retry, SetAside
from ivy_heartbeat.jobs.queue_type import QueueType
from ivy_heartbeat.jobs.retries import RetryPolicy, failing_for
from ivy_heartbeat.model.clock import HOUR, MINUTE
from ivy_heartbeat.model.job import CHANNEL_QUEUE, Job, Untold, wake_up_job
from ivy_heartbeat.model.structs import replace
from ivy_heartbeat.schedule.due import asked_to_run_again

LONGEST_WAIT = 15 * MINUTE
_OFFER_REFUSED_AFTER = 5 * MINUTE, HOUR  # at least, and at most
_SECONDS_TO_RECORD = 5  # of the worker's time, reserved for storing the outcome of a send


def _deliver(attempt: Attempt) -> Outcome:
    context, sender = attempt.context, _sender(attempt.context)
    if attempt.job.command_started:
        return GiveUp("ivy-heartbeat was interrupted, and the command is not started again: it may have run")
    seconds = min(sender.seconds, context.seconds_left() - _SECONDS_TO_RECORD)
    if seconds < (sender.seconds if sender.kind == "command" else 1):
        return Postpone()
    untold = _untold(context.board, attempt.jobs)
    if not context.queue.keep():
        raise LeaseLost
    if any(each.offline == "both" for each in untold):
        return _look_again_first(attempt, sender, untold, seconds)

    # If we crash after the send, routing must know that the channel may have these alerts and is owed an end.
    marked = _store(
        context, (replace(each, may_know=True) for each in untold if sender.kind and not each.may_know)
    )
    failure = _run_once(attempt, sender) if sender.kind == "command" else _send(attempt, sender, seconds)
    if failure is None:
        return Done()
    if failure.has_run:
        return GiveUp(failure.reason)
    if not failure.may_have_arrived:
        _store(context, (replace(each, may_know=False) for each in marked))
    return _set_aside(attempt, failure.reason) if failure.refused else _retry(attempt, failure)


def _sender(context: JobContext) -> Sender:
    return Sender(context.queue.name.removeprefix(CHANNEL_QUEUE), context.settings, context.host)


def _send(attempt: Attempt, sender: Sender, seconds: float) -> SendFailure | None:
    now = attempt.context.board.clock()
    notices = [replace(notice_in(job), is_late=_is_late(job, now)) for job in attempt.jobs]
    if attempt.job.came_and_went:
        notices = [summing_up(attempt.jobs, attempt.context.settings.timezone)]
    return sender.send(notices, now, seconds)


def _is_late(job: Job, now: int) -> bool:
    """True after an hour of failures, or of any wait for a message whose time the user chose."""
    return (now - job.created_at if notice_in(job).timed else failing_for(job, now)) >= HOUR


def _run_once(attempt: Attempt, sender: Sender) -> SendFailure | None:
    """Stores that the channel's command starts, holds the queue for as long as it may take, and runs it.

    An agent may have sent mail or changed files before it failed, so a second run could do harm.
    """

    def mark_started() -> None:
        attempt.jobs = [replace(attempt.job, command_started=True)]
        attempt.count(sender.seconds)

    retry_on_conflict(mark_started)
    failure = _send(attempt, sender, sender.seconds)
    if failure and not failure.has_run:
        attempt.jobs = [replace(attempt.job, command_started=False)]
    return failure


def _retry(attempt: Attempt, failure: SendFailure) -> Retry:
    context = attempt.context
    if failure.is_offline:
        waiting = context.board.untold.of(attempt.job.channel).values()
        _store(
            context, (replace(each, offline="both") for each in waiting if each.offline in ("task", "asked"))
        )
    # After a day, try other notices too: the channel may fail only on this one.
    return Retry(
        failure.reason,
        others_may_pass=not failure.is_offline and is_stale(attempt.job, context.board.clock()),
    )


def _look_again_first(attempt: Attempt, sender: Sender, untold: Sequence[Untold], seconds: float) -> Outcome:
    """Has tasks run again before their alerts go, since neither they nor the channel could connect.

    One message stands for them all, and shows whether the channel is back. Where the channel takes no such
    message, the tasks run again before each try.
    """
    context, board, now = attempt.context, attempt.context.board, attempt.context.board.clock()
    notice = offline_notice(attempt.jobs, context.settings.timezone)
    failure = sender.send([notice], now, seconds) if accepts(sender.name, context.settings, notice) else None
    if failure and not failure.refused:
        return Retry(failure.reason)
    names = {notice_in(job).task or "" for job in attempt.jobs}

    def ask() -> None:
        failing = [task for task in board.tasks.get_many(sorted(names)) if task.state.is_failing]
        for writes in packed([board.tasks.states.put(asked_to_run_again(task, now))] for task in failing):
            board.commit(*writes)

    retry_on_conflict(ask)
    asked = {each.incident_id for each in untold}
    both = [each for each in board.untold.of(sender.name).values() if each.offline == "both"]
    _store(
        context, (replace(each, offline="asked" if each.incident_id in asked else "task") for each in both)
    )
    context.commit([], [wake_up_job(context.queue.name, now)])
    return Postpone(until=now)


def _set_aside(attempt: Attempt, refusal: str) -> Outcome:
    if len(attempt.jobs) > 1:  # the channel may take all but one of them
        raise TryEachAlone
    context, job, now = attempt.context, attempt.job, attempt.context.board.clock()
    digest, (shortest, longest) = channel_digest(job.channel, context.settings), _OFFER_REFUSED_AFTER
    refused = replace(job.after_failure(refusal, now, is_counted=attempt.is_counted), refused_by=digest)
    until = now + min(longest, max(shortest, failing_for(refused, now) // 10))
    events = [] if job.refused_by == digest else [notice_event(context.board, "refused", job, refusal)]
    return SetAside(hold(refused, Hold("refused", REFUSED, until), now).job, events)


def _untold(board: Blackboard, jobs: Sequence[Job]) -> list[Untold]:
    ids = filter(None, (notice_in(job).incident_id for job in jobs))
    return list(board.untold.of(jobs[0].channel, ids).values())


def _store(context: JobContext, changed: Iterable[Untold]) -> list[Untold]:
    """Stores these records, and gives them with their new revisions."""
    records = list(changed)
    puts = list(map(context.board.untold.put, records))
    for writes in packed([put] for put in puts):
        context.board.commit(*writes)
    return [replace(each, revision=put.item.revision) for each, put in zip(records, puts, strict=True)]


def _record_sent(board: Blackboard, jobs: Sequence[Job]) -> list[Write]:
    writes: list[Write] = list(map(board.untold.delete, _untold(board, jobs)))
    for job in jobs:
        if job.hold_reason and job.refused_by is None:
            reason = f"its hold has ended (the reason was: {job.hold_reason})"
        else:
            reason = f"the channel works again ({job.last_error})" if job.last_error else "nothing held it"
        writes.append(notice_event(board, "sent", job, reason))
        writes += trouble.command_worked(board, job) if job.command_started else []
    return writes


def _record_failed_command(board: Blackboard, job: Job, failure: str) -> list[Write]:
    return [
        *map(board.untold.delete, _untold(board, [job])),
        notice_event(board, "given_up", job, failure),
        *trouble.command_failed(board, job, failure),
    ]


QUEUE_TYPE = QueueType(
    handlers={"DeliverNotice": _deliver},
    needs="notice",
    plan=lambda context, jobs: plan_delivery(context, jobs, _sender(context)),
    retries=RetryPolicy(
        tries=None,
        back_off=lambda job, now: min(LONGEST_WAIT, failing_for(job, now) // 10),
        counts_for_all=True,
    ),
    record_done=_record_sent,
    record_given_up=_record_failed_command,
    record_unusable=trouble.notice_unusable,
    after_turn=trouble.review_channel,
)
