"""Adds, lists and cancels stored reminders. `reminders.delivery` sends them."""

from collections.abc import Sequence

from ivy_heartbeat.blackboard.board import Blackboard
from ivy_heartbeat.blackboard.records import retry_on_conflict
from ivy_heartbeat.blackboard.table import Write
from ivy_heartbeat.model.activity import new_event
from ivy_heartbeat.model.checklist import Settings
from ivy_heartbeat.model.clock import DAY, iso
from ivy_heartbeat.model.errors import InvalidInput, NotFound, Refused
from ivy_heartbeat.model.host import Host
from ivy_heartbeat.model.record import new_token
from ivy_heartbeat.model.reminder import MAX_REMINDER_LENGTH, Reminder
from ivy_heartbeat.model.structs import Frozen
from ivy_heartbeat.model.text import one_line, printable
from ivy_heartbeat.reminders.channels import checked_channels

MAX_REMINDERS = 500
MAX_YEARS_AHEAD = 5
_ID_LENGTH = 8


class PreparedReminder(Frozen):
    reminder: Reminder
    writes: list[Write]  # the reminder is set once these are committed


def prepare_reminder(
    board: Blackboard,
    host: Host,
    settings: Settings,
    *,
    at: int,
    message: str,
    channels: Sequence[str] = (),
    actor: str,
) -> PreparedReminder:
    """Checks a new reminder and gives its writes, for a caller that has a commit of its own to join.

    Raises `InvalidInput`, or `Refused` if no more fit or no default channel would get it.
    """
    now, text = board.clock(), printable(message).strip()
    if not text:
        raise InvalidInput("the reminder has no text. Say what to be reminded of")
    if len(text) > MAX_REMINDER_LENGTH:
        raise InvalidInput(f"the text is over the limit of {MAX_REMINDER_LENGTH:,} characters. Shorten it")
    if at <= now:
        raise InvalidInput(f"that time has passed. Give one after {iso(now)}, which is {now} in milliseconds")
    if at > now + MAX_YEARS_AHEAD * 366 * DAY:
        raise InvalidInput(
            f"that time is over the limit of {MAX_YEARS_AHEAD} years ahead. Give an earlier one"
        )
    names = checked_channels(channels, settings, host)
    if len(board.reminders.all()) >= MAX_REMINDERS:
        raise Refused(f"{MAX_REMINDERS} reminders are waiting, which is the limit. Cancel some")
    reminder = Reminder(id=new_token()[:_ID_LENGTH], at=at, message=text, channels=names)
    return PreparedReminder(
        reminder, [board.reminders.put(reminder), event_of(board, reminder, "set", actor)]
    )


def add_reminder(
    board: Blackboard,
    host: Host,
    settings: Settings,
    *,
    at: int,
    message: str,
    channels: Sequence[str] = (),
    actor: str,
) -> Reminder:
    """Stores a reminder. It raises what `prepare_reminder` raises."""
    prepared = prepare_reminder(board, host, settings, at=at, message=message, channels=channels, actor=actor)
    board.commit(*prepared.writes)
    return prepared.reminder


def list_reminders(board: Blackboard) -> list[Reminder]:
    """Gives the stored reminders that are still to be sent, soonest first."""
    return board.reminders.all()


def cancel_reminder(board: Blackboard, reminder_id: str, *, actor: str) -> Reminder:
    """Deletes a reminder. If this returns, it will not be sent. Raises `NotFound` if it is too late."""
    wanted = reminder_id.strip().lower()

    def attempt() -> Reminder:
        found = board.reminders.get_many([wanted]) if len(wanted) == _ID_LENGTH and wanted.isalnum() else []
        if not found:
            raise NotFound(
                f"no reminder with the id {one_line(reminder_id, 40)!r} is waiting. "
                "It may have been sent or cancelled; `ivy-heartbeat remind` lists the others"
            )
        board.commit(board.reminders.delete(found[0]), event_of(board, found[0], "cancelled", actor))
        return found[0]

    return retry_on_conflict(attempt)


def event_of(board: Blackboard, reminder: Reminder, what: str, actor: str) -> Write:
    """Gives the write of an event like `reminder_set`."""
    summary = one_line(f"reminder for {iso(reminder.at)} {what}: {reminder.message}")
    event = new_event(f"reminder_{what}", summary, board.clock(), actor=actor, reminderId=reminder.id)
    return board.events.put(event)
