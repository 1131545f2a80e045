"""The stored reminders that are still to be sent."""

from collections.abc import Iterable, Mapping

from ivy_heartbeat.blackboard.records import Repository, wake_key
from ivy_heartbeat.blackboard.table import Index, Item, Key, Range
from ivy_heartbeat.model.record import JsonObject
from ivy_heartbeat.model.reminder import Reminder

REMINDERS = "reminder"


class Reminders(Repository[Reminder]):
    model = Reminder

    def key(self, record: Reminder) -> Key:
        return Key(REMINDERS, record.id)

    def indexes(self, record: Reminder) -> Mapping[Index, Key]:
        return {Index.WAKE: wake_key(record.at)}

    def stand_in(self, item: Item) -> JsonObject:
        """Keeps a damaged reminder, so that the user at least hears that there was one."""
        message = "A reminder was set for now, but its stored text is damaged"
        return {"id": item.key.sort, "at": self._clock(), "message": message}

    def all(self) -> list[Reminder]:
        """Reads them all, soonest first."""
        return sorted(self._all(Range(REMINDERS)), key=lambda reminder: reminder.at)

    def get_many(self, ids: Iterable[str]) -> list[Reminder]:
        return self._get_many(Key(REMINDERS, each) for each in ids)
