"""A reminder that is stored on the blackboard, and is not a task of the checklist."""

from ivy_heartbeat.model.record import Record

MAX_REMINDER_LENGTH = 2000


class Reminder(Record, kw_only=True):
    """It is deleted in the commit that queues its notice."""

    id: str  # short, since people type it
    at: int
    message: str
    channels: tuple[str, ...] = ()  # none means the default channels, as they are when it is due
