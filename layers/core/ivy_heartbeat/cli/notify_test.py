"""`ivy-heartbeat notify-test`."""

import logging
import sys

import click

from ivy_heartbeat.alerts.sending import Sender
from ivy_heartbeat.beat.reconcile.loading import parse
from ivy_heartbeat.cli.common import Invocation, ivy_command, marked, problem_lines, warn
from ivy_heartbeat.model.checklist import Checklist
from ivy_heartbeat.model.errors import safe_text
from ivy_heartbeat.model.job import Notice
from ivy_heartbeat.model.record import new_id
from ivy_heartbeat.model.text import one_line

logger = logging.getLogger(__name__)


@ivy_command("notify-test", "notify-test", "notify-test phone", "notify-test email --stack ivy-heartbeat")
@click.argument("channel", required=False)
def command(invocation: Invocation, channel: str | None) -> None:
    """Send a test notice on one channel, or on all, whatever is muted. Exits 1 if one fails.

    An agent's channel is tested only if you name it, since that wakes the agent.
    """
    runtime = invocation.open(create=False).runtime
    document = runtime.source.read()
    assert document
    checklist = parse(runtime, document)
    faults = [problem for problem in checklist.problems if problem.stops == "channel"]
    for line in problem_lines(runtime.source.location, faults):
        warn(line)

    failures: dict[str, str | None] = {}
    for name in [one_line(channel, 64)] if channel else _all_channels(checklist):
        sender = Sender(name, checklist.settings, runtime.host)
        if sender.is_agent and not channel:
            warn(f"{name} is an agent's channel and was left out. To wake the agent with a test, name it.")
        elif sender.kind == "command" and (stack := runtime.owning_stack()):
            failures[name] = f"its command belongs to the stack {stack}, and is not run on this machine"
        else:
            failures[name] = _send_test(sender, runtime.clock())

    ok = not any(failures.values()) and bool(channel or not faults)
    items = [{"channel": name, "sent": not failure, "error": failure} for name, failure in failures.items()]
    invocation.show(
        {"ok": ok, "count": len(items), "items": items},
        (marked("error" if why else "ok", f"{name}: {why or 'sent'}") for name, why in failures.items()),
    )
    if not ok:
        sys.exit(1)


def _send_test(sender: Sender, now: int) -> str | None:
    """Gives None, or why it failed. A bug in one channel does not keep the others from being tested."""
    try:
        failure = sender.send([_test_notice(sender.name, now)], now)
    except Exception as error:
        logger.exception("the channel '%s' failed", sender.name)
        return safe_text(error)
    return failure.reason if failure else None


def _all_channels(checklist: Checklist) -> list[str]:
    settings = checklist.settings
    used = (name for task in checklist.tasks for name in task.channels)
    return list(dict.fromkeys([*settings.default_channels, *used, *settings.channels]))


def _test_notice(channel: str, now: int) -> Notice:
    return Notice(
        id=new_id(now),
        kind="message",
        title="notify-test",
        status="ok",
        severity="medium",
        message=f"This is a test of the channel '{channel}'. It works.",
        created_at=now,
        instruction="This is a test of your connection to ivy-heartbeat. There is nothing to do.",
    )
