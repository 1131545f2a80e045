"""The spans of each task's status, and the timelines of its incidents."""

from collections.abc import Mapping

from ivy_heartbeat.blackboard.records import Repository
from ivy_heartbeat.blackboard.table import Index, Key
from ivy_heartbeat.model.clock import DAY
from ivy_heartbeat.model.history import IncidentEntry, Span

RETENTION = 400 * DAY


class Spans(Repository[Span]):
    model = Span

    def key(self, record: Span) -> Key:
        return Key(f"span#{record.task}", record.id)

    def indexes(self, record: Span) -> Mapping[Index, Key]:
        return {Index.LISTING: Key("span", record.id)}

    def expires_at(self, record: Span) -> int:
        return record.end + RETENTION


class IncidentEntries(Repository[IncidentEntry]):
    """An incident's opening is stored under the incident's id, and its later entries directly after it."""

    model = IncidentEntry

    def key(self, record: IncidentEntry) -> Key:
        sort = record.incident_id if record.kind == "opened" else f"{record.incident_id}/{record.id}"
        return Key(f"incident#{record.task}", sort)

    def indexes(self, record: IncidentEntry) -> Mapping[Index, Key]:
        places = {Index.LISTING: Key("incident", record.id)}
        if record.is_end:
            places[Index.SUBSET] = Key("incident-end", record.id)
        return places

    def expires_at(self, record: IncidentEntry) -> int:
        return record.at + RETENTION
