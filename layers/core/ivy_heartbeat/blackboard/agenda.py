"""The events of today and tomorrow, for each task that reads a calendar."""

from ivy_heartbeat.blackboard.records import Repository
from ivy_heartbeat.blackboard.table import Item, Key, Range
from ivy_heartbeat.model.agenda import CalendarDays
from ivy_heartbeat.model.clock import DAY
from ivy_heartbeat.model.record import JsonObject

_PARTITION = "agenda"
_RETENTION = 30 * DAY


class Agendas(Repository[CalendarDays]):
    model = CalendarDays

    def key(self, record: CalendarDays) -> Key:
        return Key(_PARTITION, record.task)

    def expires_at(self, record: CalendarDays) -> int:
        return max(record.end, self._clock()) + _RETENTION

    def stand_in(self, item: Item) -> JsonObject:
        """Keeps a damaged record's revision, so that the task's next run can replace it."""
        return {"task": item.key.sort, "start": 0, "end": 0, "read_at": 0}

    def of(self, task: str) -> CalendarDays | None:
        return self._get(Key(_PARTITION, task))

    def all(self) -> list[CalendarDays]:
        return self._all(Range(_PARTITION))
