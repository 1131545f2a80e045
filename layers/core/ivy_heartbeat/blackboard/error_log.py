"""Error events, counted from their index without reading them."""

from collections.abc import Sequence

from ivy_heartbeat.blackboard.activity import Events
from ivy_heartbeat.blackboard.table import Index, IndexEntry, Range
from ivy_heartbeat.model.activity import Event
from ivy_heartbeat.model.record import time_key


class ErrorLog(Events):
    def between(self, start: int, end: int, limit: int, *, but_for: str) -> list[IndexEntry]:
        """Newest first, without the events of the task `but_for`."""
        span = Range("error", start=time_key(start), end=time_key(end), descending=True, limit=limit)
        entries = self._table.query_index(Index.SUBSET, span)
        return [entry for entry in entries if entry.key.partition != f"event#{but_for}"]

    def read(self, entries: Sequence[IndexEntry]) -> list[Event]:
        return self._get_many(entry.key for entry in entries)
