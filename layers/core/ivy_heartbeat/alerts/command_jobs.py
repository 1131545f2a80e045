"""Delivers a notice to a `command` channel, whose command is started at most once for each notice.

An agent may have sent mail or changed files before it failed, so a second run could do harm.
"""

from ivy_heartbeat.alerts.sending import Sender
from ivy_heartbeat.blackboard.records import retry_on_conflict
from ivy_heartbeat.jobs.attempt import Attempt
from ivy_heartbeat.jobs.outcomes import Done, GiveUp, Outcome, Postpone, Retry
from ivy_heartbeat.model.structs import replace

_SECONDS_TO_RECORD = 5  # of the worker's time, reserved for storing the start and the outcome


def run_once(attempt: Attempt, sender: Sender) -> Outcome:
    """Stores that the command starts, holds the queue for as long as it may take, and then runs it."""
    context, notice = attempt.context, attempt.job.notice
    assert notice
    if attempt.job.command_started:
        return GiveUp("ivy-heartbeat was interrupted, and the command is not started again: it may have run")
    if context.seconds_left() < sender.seconds + _SECONDS_TO_RECORD:
        return Postpone()

    before = attempt.job

    def mark_started() -> None:
        attempt.jobs = [replace(attempt.job, started=True, command_started=True)]
        attempt.count(sender.seconds)

    retry_on_conflict(mark_started)
    failure = sender.send([notice], context.board.clock())
    if failure is None:
        return Done()
    if failure.has_run:
        return GiveUp(failure.reason)
    attempt.jobs = [replace(attempt.job, started=before.started, command_started=False)]
    return Retry(failure.reason)
