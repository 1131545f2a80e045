"""The jobs of a channel's queue. Each sends one notice, and is deleted once that is sent or given up."""

from ivy_heartbeat.alerts.channel_rules import channel_digest
from ivy_heartbeat.alerts.command_jobs import run_once
from ivy_heartbeat.alerts.notice_events import notice_event
from ivy_heartbeat.alerts.planning import plan_delivery
from ivy_heartbeat.alerts.routing.facts import hold, notice_in
from ivy_heartbeat.alerts.routing.holds import REFUSED
from ivy_heartbeat.alerts.sending import SEND_SECONDS, Sender
from ivy_heartbeat.alerts.summing_up import summing_up
from ivy_heartbeat.blackboard.board import Blackboard
from ivy_heartbeat.blackboard.table import Write
from ivy_heartbeat.jobs.attempt import Attempt, JobContext, TryEachAlone
from ivy_heartbeat.jobs.outcomes import Done, Outcome, Postpone, Retry, SetAside
from ivy_heartbeat.jobs.queue_type import QueueType
from ivy_heartbeat.jobs.retries import RetryPolicy, failing_for
from ivy_heartbeat.model.clock import DAY, MINUTE, format_age
from ivy_heartbeat.model.job import CHANNEL_QUEUE, Job
from ivy_heartbeat.model.structs import replace

GIVEN_UP_EVENT = "notice_given_up"
KEEP_TRYING_FOR = DAY
FEWEST_TRIES = 60  # so that a laptop which slept for a day does not give up at its first try
LONGEST_WAIT = 15 * MINUTE
_SECONDS_TO_RECORD = 3  # of the worker's time, reserved for storing the outcome of a send


def _send(attempt: Attempt) -> Outcome:
    context, sender = attempt.context, _sender(attempt.context)
    if sender.kind == "command":
        return run_once(attempt, sender)
    seconds = min(SEND_SECONDS, context.seconds_left() - _SECONDS_TO_RECORD)
    if seconds < 1:
        return Postpone()

    # If we crash after the send, routing must know that the channel may have these alerts and is owed an end.
    untold = {job.id for job in attempt.jobs if job.opens and not job.started and sender.kind}
    attempt.update(lambda job: replace(job, started=True) if job.id in untold else job)
    notices = [notice_in(job) for job in attempt.jobs]
    if attempt.job.came_and_went:
        notices = [summing_up(attempt.jobs, context.settings.timezone)]
    failure = sender.send(notices, context.board.clock(), seconds)
    if failure is None:
        return Done()
    if not failure.may_have_arrived:
        attempt.jobs = [replace(job, started=False) if job.id in untold else job for job in attempt.jobs]
    return _set_aside(attempt, failure.reason) if failure.refused else Retry(failure.reason)


def _sender(context: JobContext) -> Sender:
    return Sender(context.queue.name.removeprefix(CHANNEL_QUEUE), context.settings, context.host)


def _set_aside(attempt: Attempt, refusal: str) -> Outcome:
    if len(attempt.jobs) > 1:  # the channel may take all but one of them
        raise TryEachAlone
    context, job = attempt.context, attempt.job
    refused = replace(job, refused_by=channel_digest(job.channel, context.settings), last_error=refusal)
    event = notice_event(context.board, "refused", job, refusal)
    return SetAside(hold(refused, REFUSED, context.board.clock()).job, [event])


def _record_sent(board: Blackboard, job: Job) -> list[Write]:
    if job.hold_reason:
        reason = f"its hold has ended (the reason was: {job.hold_reason})"
    else:
        reason = f"the channel works again ({job.last_error})" if job.last_error else "nothing held it"
    return [notice_event(board, "sent", job, reason)]


def _record_given_up(board: Blackboard, job: Job, failure: str) -> list[Write]:
    """Records the failure. An incident's first alert and its end are kept, since the channel needs them."""
    now = board.clock()
    writes = [notice_event(board, "given_up", job, failure, f" after {format_age(failing_for(job, now))}")]
    is_owed = job.opens or (notice_in(job).is_end and notice_in(job).incident_id is not None)
    if is_owed and _RETRIES.is_used_up(job, now):
        kept = replace(job, id=f"{job.id}-kept", revision=None, given_up=True, started=False)
        writes.append(board.jobs.put(replace(kept, not_before=now + LONGEST_WAIT)))
    return writes


_RETRIES = RetryPolicy(
    tries=FEWEST_TRIES,
    keep_trying_ms=KEEP_TRYING_FOR,
    back_off=lambda job, now: min(LONGEST_WAIT, failing_for(job, now) // 10),
    counts_for_all=True,
)

QUEUE_TYPE = QueueType(
    handlers={"DeliverNotice": _send},
    needs="notice",
    plan=lambda context, jobs: plan_delivery(context, jobs, _sender(context)),
    retries=_RETRIES,
    record_done=_record_sent,
    record_given_up=_record_given_up,
)
