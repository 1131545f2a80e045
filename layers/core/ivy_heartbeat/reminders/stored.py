"""Adds, lists and cancels stored reminders. `reminders.delivery` sends them."""

from collections.abc import Sequence

from ivy_heartbeat.blackboard.board import Blackboard
from ivy_heartbeat.blackboard.records import retry_on_conflict
from ivy_heartbeat.blackboard.table import Write
from ivy_heartbeat.model.activity import new_event
from ivy_heartbeat.model.checklist import Settings
from ivy_heartbeat.model.clock import MINUTE, iso
from ivy_heartbeat.model.errors import InvalidInput, NotFound, Refused
from ivy_heartbeat.model.host import Host
from ivy_heartbeat.model.record import new_token
from ivy_heartbeat.model.reminder import MAX_REMINDER_LENGTH, Reminder
from ivy_heartbeat.model.structs import Frozen
from ivy_heartbeat.model.text import one_line, printable
from ivy_heartbeat.reminders.channels import channels_at_delivery, checked_channels
from ivy_heartbeat.schedule.typed_time import require_near_enough

MAX_REMINDERS = 500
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

    A request is repeated when its answer was lost, so if the same reminder waits, this gives that one and no
    writes. Times under a minute apart are the same, since "in 2h" is a little later each time.

    Raises `InvalidInput`, or `Refused` if no more fit or no default channel would get it.
    """
    now, text = board.clock(), printable(message).strip()
    if not text:
        raise InvalidInput("the reminder has no text. Say what to be reminded of")
    if len(text) > MAX_REMINDER_LENGTH:
        raise InvalidInput(f"the text is over the limit of {MAX_REMINDER_LENGTH:,} characters. Shorten it")
    if at <= now:
        raise InvalidInput(f"that time has passed. Give one after {iso(now)}, which is {now} in milliseconds")
    require_near_enough(at, now)
    names = checked_channels(channels, settings, host)

    def receivers(channels: Sequence[str]) -> set[str]:
        return set(channels_at_delivery(channels, settings, host))

    waiting = board.reminders.all()
    for each in waiting:
        if abs(each.at - at) < MINUTE and (each.message, receivers(each.channels)) == (
            text,
            receivers(names),
        ):
            return PreparedReminder(each, [])
    if len(waiting) >= MAX_REMINDERS:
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
    if prepared.writes:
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
