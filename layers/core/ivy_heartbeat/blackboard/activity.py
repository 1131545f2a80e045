"""Events, sessions and the pulse."""

from collections.abc import Callable, Iterable, Mapping

from ivy_heartbeat.blackboard.records import Page, Repository, Singleton, wake_key
from ivy_heartbeat.blackboard.table import Index, IndexEntry, Key, Range
from ivy_heartbeat.model.activity import Event, Pulse, Session
from ivy_heartbeat.model.clock import DAY, END_OF_TIME, SECOND
from ivy_heartbeat.model.record import time_key

RETENTION = 30 * DAY
SESSIONS = "session"
STALE_AFTER = 90 * SECOND  # without a sign of life


class Events(Repository[Event]):
    model = Event

    def key(self, record: Event) -> Key:
        return Key(f"event#{record.task or ''}", record.id)

    def indexes(self, record: Event) -> Mapping[Index, Key]:
        places = {Index.LISTING: Key("event", record.id)}
        if record.is_error:
            places[Index.SUBSET] = Key("error", record.id)
        return places

    def expires_at(self, record: Event) -> int:
        return record.at + record.kept_ms

    def page(
        self,
        limit: int,
        cursor: str | None = None,
        *,
        task: str | None = None,
        since: int = 0,
        until: int = END_OF_TIME,
        errors_only: bool = False,
        keep: Callable[[Event], bool] = lambda event: True,
    ) -> Page[Event]:
        """Reads a page of events, newest first. Both times are inclusive."""
        index, partition = (Index.SUBSET, "error") if errors_only else (Index.LISTING, "event")
        span = Range(
            f"event#{task}" if task else partition, time_key(since), f"{time_key(until)}~", descending=True
        )
        return self._page(
            span,
            limit,
            cursor,
            index=None if task else index,
            keep=lambda event: (event.is_error or not errors_only) and keep(event),
        )

    def since(self, start: int) -> list[Event]:
        """Reads all events from that time on, oldest first."""
        return self._all(Range("event", start=time_key(start)), Index.LISTING)

    def errors_between(self, start: int, end: int, limit: int, *, but_for: str) -> list[IndexEntry]:
        """Finds error events without reading them, newest first. Those of the task `but_for` are left out."""
        span = Range("error", start=time_key(start), end=time_key(end), descending=True, limit=limit)
        entries = self._table.query_index(Index.SUBSET, span)
        return [entry for entry in entries if entry.key.partition != f"event#{but_for}"]

    def read(self, entries: Iterable[IndexEntry]) -> list[Event]:
        """Reads the events that index entries point at."""
        return self._get_many(entry.key for entry in entries)


class Sessions(Repository[Session]):
    model = Session

    def key(self, record: Session) -> Key:
        return Key(SESSIONS, record.id)

    def indexes(self, record: Session) -> Mapping[Index, Key]:
        return {Index.WAKE: wake_key(record.last_seen_at + STALE_AFTER)} if record.status == "active" else {}

    def expires_at(self, record: Session) -> int:
        return record.last_seen_at + RETENTION

    def since(self, start: int) -> list[Session]:
        """Reads all sessions that began from that time on, oldest first."""
        return self._all(Range(SESSIONS, start=time_key(start)))

    def get_many(self, ids: Iterable[str]) -> list[Session]:
        return self._get_many(Key(SESSIONS, session_id) for session_id in ids)

    def page(
        self, limit: int, cursor: str | None = None, *, keep: Callable[[Session], bool] = lambda session: True
    ) -> Page[Session]:
        """Reads a page of sessions, newest first."""
        return self._page(Range(SESSIONS, descending=True), limit, cursor, keep=keep)


class PulseRecord(Singleton[Pulse]):
    model = Pulse
    name = "pulse"
