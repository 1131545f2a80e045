"""Knowledge: the PRIMARY entries, and then the rest, newest first."""

import hashlib
from collections.abc import Callable, Mapping

from ivy_heartbeat.blackboard.records import Page, Repository, Singleton
from ivy_heartbeat.blackboard.table import Index, Key, Range
from ivy_heartbeat.model.brain import PRIMARY_TOPICS, Knowledge
from ivy_heartbeat.model.record import Record
from ivy_heartbeat.model.search import fold

KNOWLEDGE = "knowledge"
# Other ids start with a digit, so these come first when read backwards.
_PRIMARY_PLACES = {topic: f"primary-{9 - place}" for place, topic in enumerate(PRIMARY_TOPICS)}


def _place_of(entry_id: str) -> str:
    return _PRIMARY_PLACES.get(entry_id, entry_id)


def _topic_partition(topic: str) -> str:
    return "topic#" + hashlib.sha256(fold(topic).encode()).hexdigest()[:24]


class KnowledgeEntries(Repository[Knowledge]):
    model = Knowledge

    def key(self, record: Knowledge) -> Key:
        return Key(KNOWLEDGE, _place_of(record.id))

    def indexes(self, record: Knowledge) -> Mapping[Index, Key]:
        return {Index.SUBSET: Key(_topic_partition(record.topic), _place_of(record.id))}

    def get(self, entry_id: str) -> Knowledge | None:
        entry = self._get(Key(KNOWLEDGE, _place_of(entry_id)))
        return entry if entry and entry.id == entry_id else None

    def page(
        self,
        limit: int,
        cursor: str | None = None,
        *,
        topic: str = "",
        keep: Callable[[Knowledge], bool] = lambda entry: True,
    ) -> Page[Knowledge]:
        span = Range(_topic_partition(topic) if topic else KNOWLEDGE, descending=True)
        return self._page(span, limit, cursor, index=Index.SUBSET if topic else None, keep=keep)


class Seeding(Record, kw_only=True):
    at: int | None = None


class SeedingRecord(Singleton[Seeding]):
    """Notes that the PRIMARY entries have been created, so that a deleted one is not created again."""

    model = Seeding
    name = "knowledge-seeding"
