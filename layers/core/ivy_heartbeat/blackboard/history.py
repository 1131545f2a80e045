"""The spans of each task's status, and the timelines of its incidents."""

from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from ivy_heartbeat.blackboard.records import Repository
from ivy_heartbeat.blackboard.table import Index, Key, Range
from ivy_heartbeat.model.clock import DAY
from ivy_heartbeat.model.history import IncidentEntry, Span
from ivy_heartbeat.model.record import time_key, time_of_id

RETENTION = 400 * DAY
_INCIDENTS = "incident#"


class Spans(Repository[Span]):
    model = Span

    def key(self, record: Span) -> Key:
        return Key(f"span#{record.task}", record.id)

    def expires_at(self, record: Span) -> int:
        return record.end + RETENTION

    def ending_after(self, task: str, start: int) -> list[Span]:
        """Reads a task's spans that reach past a time, oldest first."""
        return self._all(Range(f"span#{task}", start=time_key(start + 1)))


class IncidentEnd(NamedTuple):
    """What an index says of an incident that has ended."""

    task: str
    incident_id: str
    at: int
    key: Key


class IncidentEntries(Repository[IncidentEntry]):
    """An incident's opening is stored under the incident's id, and its later entries directly after it."""

    model = IncidentEntry

    def key(self, record: IncidentEntry) -> Key:
        sort = record.incident_id if record.kind == "opened" else f"{record.incident_id}/{record.id}"
        return Key(_INCIDENTS + record.task, sort)

    def indexes(self, record: IncidentEntry) -> Mapping[Index, Key]:
        places = {Index.LISTING: Key("incident", record.id)}
        if record.is_end:
            places[Index.SUBSET] = Key("incident-end", record.id)
        return places

    def expires_at(self, record: IncidentEntry) -> int:
        return record.at + RETENTION

    def of_incident(self, task: str, incident_id: str) -> list[IncidentEntry]:
        entries = self._all(Range(_INCIDENTS + task, start=incident_id, end=f"{incident_id}/~"))
        return [entry for entry in entries if entry.incident_id == incident_id]

    def latest_of_task(self, task: str, limit: int) -> list[IncidentEntry]:
        """Reads a task's entries backwards: the latest incident first, and its last step first."""
        return self._all(Range(_INCIDENTS + task, descending=True, limit=limit))

    def between(self, start: str, end: str, limit: int | None = None) -> list[IncidentEntry]:
        """Reads the entries of all tasks whose ids lie in a range, oldest first."""
        return self._all(Range("incident", start=start, end=end, limit=limit), Index.LISTING)

    def ends_since(self, start: int) -> Iterator[IncidentEnd]:
        """Finds the incidents that have ended from a time on, without reading them."""
        span = Range("incident-end", start=time_key(max(start, self._clock() - RETENTION + 1)))
        for id, key in self._table.query_index(Index.SUBSET, span):
            task, incident_id = key.partition.removeprefix(_INCIDENTS), key.sort.partition("/")[0]
            yield IncidentEnd(task, incident_id, time_of_id(id), key)

    def read_ends(self, ends: Iterable[IncidentEnd]) -> dict[str, IncidentEntry]:
        """Reads the last entries of incidents, by the incidents' ids."""
        return {entry.incident_id: entry for entry in self._get_many(end.key for end in ends)}

    def openings(self, tasks_and_ids: Iterable[tuple[str, str]]) -> dict[str, IncidentEntry]:
        """Reads the first entries of incidents, by the incidents' ids."""
        keys = (Key(_INCIDENTS + task, incident_id) for task, incident_id in tasks_and_ids)
        return {entry.incident_id: entry for entry in self._get_many(keys)}
