"""The jobs of a channel's queue. Each sends one notice, and is deleted once that is sent or given up."""

from ivy_heartbeat.alerts.command_jobs import run_once
from ivy_heartbeat.alerts.mutes import mutes_in_force
from ivy_heartbeat.alerts.routing import notice_in, route
from ivy_heartbeat.alerts.sending import SEND_SECONDS, Sender
from ivy_heartbeat.blackboard.board import Blackboard
from ivy_heartbeat.blackboard.table import Write
from ivy_heartbeat.jobs.attempt import Attempt, JobContext
from ivy_heartbeat.jobs.outcomes import Done, Outcome, Postpone, Retry
from ivy_heartbeat.jobs.queue_type import Plan, QueueType
from ivy_heartbeat.jobs.retries import RetryPolicy, failing_for
from ivy_heartbeat.model.activity import new_event
from ivy_heartbeat.model.clock import DAY, MINUTE, format_age
from ivy_heartbeat.model.job import CHANNEL_QUEUE, Job
from ivy_heartbeat.model.text import one_line

GIVEN_UP_EVENT = "notice_given_up"
KEEP_TRYING_FOR = DAY
FEWEST_TRIES = 60  # so that a laptop which slept for a day does not give up at its first try
LONGEST_WAIT = 15 * MINUTE
_SECONDS_TO_RECORD = 3  # of the worker's time, reserved for storing the outcome of a send


def _plan(context: JobContext, jobs: list[Job]) -> Plan:
    """Routes every job, due or not, since what made it wait may have changed."""
    routing = route(jobs, context.settings, mutes_in_force(context.board), context.board.clock())
    by_id = {notice_in(job).id: job for job in routing.ready}
    bundles = _sender(context).bundles([notice_in(job) for job in routing.ready])
    return Plan([[by_id[each.id] for each in bundle] for bundle in bundles], routing.held, routing.dropped)


def _send(attempt: Attempt) -> Outcome:
    context = attempt.context
    if _sender(context).kind == "command":
        return run_once(attempt, _sender(context))
    seconds = min(SEND_SECONDS, context.seconds_left() - _SECONDS_TO_RECORD)
    if seconds < 1:
        return Postpone()
    failure = _sender(context).send([notice_in(job) for job in attempt.jobs], context.board.clock(), seconds)
    return Done() if failure is None else Retry(failure.reason)


def _sender(context: JobContext) -> Sender:
    return Sender(context.queue.name.removeprefix(CHANNEL_QUEUE), context.settings, context.host)


def _record_given_up(board: Blackboard, job: Job, failure: str) -> list[Write]:
    notice, channel, now = notice_in(job), job.queue.removeprefix(CHANNEL_QUEUE), board.clock()
    age = format_age(failing_for(job, now))
    summary = f"gave up the {notice.kind} notice for {notice.check} on '{channel}' after {age}: {failure}"
    event = new_event(
        GIVEN_UP_EVENT,
        one_line(summary, 700),
        now,
        actor="ivy-heartbeat",
        task=notice.check,
        status="error",
        channel=channel,
        noticeId=notice.id,
        message=notice.message,
    )
    return [board.events.put(event)]


QUEUE_TYPE = QueueType(
    handlers={"DeliverNotice": _send},
    needs="notice",
    plan=_plan,
    retries=RetryPolicy(
        tries=FEWEST_TRIES,
        keep_trying_ms=KEEP_TRYING_FOR,
        back_off=lambda job, now: min(LONGEST_WAIT, failing_for(job, now) // 10),
        counts_for_all=True,
    ),
    record_given_up=_record_given_up,
)
