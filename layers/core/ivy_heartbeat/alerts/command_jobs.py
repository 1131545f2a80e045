"""Delivers a notice to a `command` channel, whose command is started at most once for each notice.

An agent may have sent mail or changed files before it failed, so a second run could do harm.
"""

from dataclasses import replace

from ivy_heartbeat.alerts.sending import Sender
from ivy_heartbeat.jobs.attempt import Attempt
from ivy_heartbeat.jobs.outcomes import Done, GiveUp, Outcome, Postpone, Retry
from ivy_heartbeat.model.clock import SECOND

_SECONDS_TO_RECORD = 5  # of the worker's time, reserved for storing the start and the outcome


def run_once(attempt: Attempt, sender: Sender) -> Outcome:
    """Stores that the command starts, holds the queue for as long as it may take, and then runs it."""
    context, notice = attempt.context, attempt.job.notice
    channel = context.settings.channel(sender.name)
    assert notice and channel
    if attempt.job.started:
        return GiveUp("ivy-heartbeat was stopped after it began to start the command, which may have run")
    seconds = channel.timeout_ms / SECOND
    if context.seconds_left() < seconds + _SECONDS_TO_RECORD:
        return Postpone()

    attempt.jobs = [replace(attempt.job, started=True)]
    attempt.count(seconds)
    failure = sender.send([notice], context.board.clock(), seconds)
    if failure is None:
        return Done()
    if failure.has_run:
        return GiveUp(failure.reason)
    attempt.jobs = [replace(attempt.job, started=False)]
    return Retry(failure.reason)
