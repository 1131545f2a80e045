"""What is stored of the brain: knowledge, the count of taught memories, and what sync has exported."""

import hashlib
from collections.abc import Callable, Mapping

from ivy_heartbeat.blackboard.records import Page, Repository, Singleton
from ivy_heartbeat.blackboard.table import Index, Key, Range
from ivy_heartbeat.model.brain import PRIMARY_TOPICS, Knowledge, SyncResult
from ivy_heartbeat.model.record import Record
from ivy_heartbeat.model.text import fold

SYNC_QUEUE = "sync"  # its lease lets one sync run at a time
# Other ids start with a digit, so these come first when read backwards.
_PRIMARY_PLACES = {topic: f"primary-{9 - place}" for place, topic in enumerate(PRIMARY_TOPICS)}


class MemoryTally(Record, kw_only=True):
    taught: int = 0


class MemoryTallyRecord(Singleton[MemoryTally], kind="memory-tally"):
    """The number of taught memories. It is changed in the same commit as they are."""


def _topic_partition(topic: str) -> str:
    return "topic#" + hashlib.sha256(fold(topic).encode()).hexdigest()[:24]


class KnowledgeEntries(Repository[Knowledge], kind="knowledge"):
    def key_of(self, entry_id: str) -> Key:
        return Key(self.kind, _PRIMARY_PLACES.get(entry_id, entry_id))

    def key(self, record: Knowledge) -> Key:
        return self.key_of(record.id)

    def indexes(self, record: Knowledge) -> Mapping[Index, Key]:
        return {Index.SUBSET: Key(_topic_partition(record.topic), self.key(record).sort)}

    def get(self, entry_id: str) -> Knowledge | None:
        entry = self._get(self.key_of(entry_id))
        return entry if entry and entry.id == entry_id else None

    def page(
        self,
        limit: int,
        cursor: str | None = None,
        *,
        topic: str = "",
        keep: Callable[[Knowledge], bool] = lambda entry: True,
    ) -> Page[Knowledge]:
        span = Range(_topic_partition(topic) if topic else self.kind, descending=True)
        return self._page(span, limit, cursor, index=Index.SUBSET if topic else None, keep=keep)


class Seeding(Record, kw_only=True):
    at: int | None = None


class SeedingRecord(Singleton[Seeding], kind="knowledge-seeding"):
    """Notes that the PRIMARY entries have been created, so that a deleted one is not created again."""


class SyncState(Record, kw_only=True):
    path: str = ""  # as typed; the rest is about this path only
    last: SyncResult | None = None
    unfinished: SyncResult | None = None  # what a sync that ran out of time has done so far
    failure: str = ""


class SyncRecord(Singleton[SyncState], kind="sync"):
    """How the latest sync went."""


class SyncedFile(Record, kw_only=True):
    vault: str  # a digest of the folder or prefix
    name: str
    # Of each content that sync may have left there. There are two while a write is under way.
    digests: tuple[str, ...] = ()
    settled: bool = False  # the last of them is known to be written


class SyncedFiles(Repository[SyncedFile], kind="synced"):
    def key(self, record: SyncedFile) -> Key:
        return Key(f"synced#{record.vault}", record.name)

    def in_vault(self, vault: str) -> dict[str, SyncedFile]:
        return {file.name: file for file in self._all(Range(f"synced#{vault}"))}
