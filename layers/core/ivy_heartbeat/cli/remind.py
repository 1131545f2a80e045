"""`ivy-heartbeat remind`."""

import click

from ivy_heartbeat.beat.runtime import Runtime
from ivy_heartbeat.cli.common import Invocation, ivy_command
from ivy_heartbeat.model.checklist import Settings
from ivy_heartbeat.model.clock import iso
from ivy_heartbeat.model.record import JsonObject
from ivy_heartbeat.model.reminder import Reminder
from ivy_heartbeat.model.text import one_line
from ivy_heartbeat.reminders.channels import channels_at_delivery
from ivy_heartbeat.reminders.stored import add_reminder, cancel_reminder, list_reminders
from ivy_heartbeat.schedule.typed_time import full_time, parse_when
from ivy_heartbeat.services.settings import settings_as_saved

ACTOR = "cli"


@ivy_command(
    "remind",
    'remind "in 2h" "Take the bread out"',
    'remind "fri 9am" "Send the invoice" --channel phone',
    "remind",
    "remind --cancel 3f9c21ab",
)
@click.argument("words", nargs=-1, metavar="[WHEN TEXT]")
@click.option(
    "--channel", "channels", multiple=True, metavar="NAME", help="In place of the default channels."
)
@click.option("--cancel", metavar="ID", help="Delete a reminder that has not been sent.")
def command(
    invocation: Invocation, words: tuple[str, ...], channels: tuple[str, ...], cancel: str | None
) -> None:
    """Send a message later, once. With no arguments, list the reminders that wait.

    WHEN is like "in 2h", 17:30, 5pm, "tomorrow 9:00", "fri 9am" or "2027-01-01 09:00", in the checklist's
    time zone.
    """
    if cancel is not None and (words or channels):
        raise click.UsageError("--cancel takes only a reminder's id")
    if (words or channels) and len(words) != 2:
        raise click.UsageError('give a time and a text, each in quotes, like: remind "in 2h" "Call Sam"')

    runtime = invocation.open(create=bool(words)).runtime
    settings = settings_as_saved(runtime)
    if words:
        _add(invocation, runtime, settings, *words, channels=channels)
    elif cancel is not None:
        reminder = cancel_reminder(runtime.board, cancel, actor=ACTOR)
        invocation.show({"ok": True, "reminder": _json(reminder)}, [f"Cancelled {_line(reminder, settings)}"])
    else:
        waiting = list_reminders(runtime.board)
        lines = [_line(each, settings) for each in waiting]
        invocation.show_list([_json(each) for each in waiting], lines or ["No reminders are waiting"])


def _add(
    invocation: Invocation,
    runtime: Runtime,
    settings: Settings,
    when: str,
    text: str,
    *,
    channels: tuple[str, ...],
) -> None:
    typed = parse_when(when, runtime.clock(), settings.timezone)
    reminder = add_reminder(
        runtime.board, runtime.host, settings, at=typed.at, message=text, channels=channels, actor=ACTOR
    )
    lines = [
        f"Reminder set for {full_time(reminder.at, settings.timezone)} ({settings.timezone}): "
        + one_line(reminder.message),
        *([typed.note] if typed.note else []),
        f"It goes to {', '.join(channels_at_delivery(reminder.channels, settings, runtime.host))}. "
        f"To cancel it: ivy-heartbeat remind --cancel {reminder.id}",
    ]
    invocation.show({"ok": True, "reminder": _json(reminder), "note": typed.note}, lines)


def _line(reminder: Reminder, settings: Settings) -> str:
    channels = f"  → {', '.join(reminder.channels)}" if reminder.channels else ""
    return (
        f"{reminder.id}  {full_time(reminder.at, settings.timezone)}  {one_line(reminder.message)}{channels}"
    )


def _json(reminder: Reminder) -> JsonObject:
    return {
        "id": reminder.id,
        "at": iso(reminder.at),
        "message": reminder.message,
        "channels": reminder.channels,
    }
