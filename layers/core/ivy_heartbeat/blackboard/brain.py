"""What is stored of the brain: knowledge, memories, and what sync has exported."""

import hashlib
import math
from collections.abc import Callable, Mapping

from ivy_heartbeat.blackboard.activity import PulseRecord
from ivy_heartbeat.blackboard.records import Page, Repository, Singleton
from ivy_heartbeat.blackboard.table import Delete, Index, Key, Range
from ivy_heartbeat.model.brain import HALF_LIFE, PRIMARY_TOPICS, Knowledge, Memory, SyncResult
from ivy_heartbeat.model.clock import DAY
from ivy_heartbeat.model.record import Record, time_key
from ivy_heartbeat.model.text import fold

ROUTINE_RETENTION = 7 * DAY

_TAUGHT = "memory"
_ROUTINE = "memory#routine"
_FADING = "memory#fading"
_LASTING = "memory#lasting"
_REFLECTIONS = "memory#reflection"
_LONGEST_ABSENCE = 30 * DAY
_INDEX_LAG = 10  # entries at the head of an index that may point at memories just deleted


class Memories(Repository[Memory]):
    model = Memory

    def key(self, record: Memory) -> Key:
        return Key(_ROUTINE if record.routine else _TAUGHT, record.id)

    def indexes(self, record: Memory) -> Mapping[Index, Key]:
        if record.routine:
            return {Index.SUBSET: Key(_REFLECTIONS, record.id)} if record.stands_until else {}
        return {Index.SUBSET: Key(_FADING if record.fades else _LASTING, f"{_weight(record)}#{record.id}")}

    def expires_at(self, record: Memory) -> int | None:
        return (record.stands_until or record.created_at) + ROUTINE_RETENTION if record.routine else None

    def get(self, memory_id: str) -> Memory | None:
        return next(iter(self._get_many([Key(_TAUGHT, memory_id), Key(_ROUTINE, memory_id)])), None)

    def page(
        self,
        limit: int,
        cursor: str | None = None,
        *,
        routine: bool,
        keep: Callable[[Memory], bool] = lambda memory: True,
    ) -> Page[Memory]:
        """Reads a page of memories, newest first."""
        return self._page(Range(_ROUTINE if routine else _TAUGHT, descending=True), limit, cursor, keep=keep)

    def least_important(self) -> Memory | None:
        """Finds the least important taught memory. Among equals, it is the oldest."""
        now = self._clock()
        heads = [
            memory
            for partition in (_FADING, _LASTING)
            for memory in self._page(Range(partition), _INDEX_LAG, index=Index.SUBSET).items
        ]
        return min(heads, key=lambda memory: (memory.importance_at(now), memory.id), default=None)

    def most_important(self, limit: int) -> list[Memory]:
        """Finds the most important taught memories. Among equals, the newest come first."""
        now = self._clock()
        heads = [
            memory
            for partition in (_FADING, _LASTING)
            for memory in self._page(Range(partition, descending=True), limit, index=Index.SUBSET).items
        ]
        return sorted(heads, key=lambda memory: (memory.importance_at(now), memory.id), reverse=True)[:limit]

    def latest_reflection(self) -> Memory | None:
        # Not one that a wrong clock has dated ahead.
        span = Range(_REFLECTIONS, end=time_key(self._clock() + DAY), descending=True)
        return next(iter(self._page(span, 1, index=Index.SUBSET).items), None)

    def routine_since(self, start: int) -> list[Memory]:
        return self._all(Range(_ROUTINE, start=time_key(start)))

    def expired(self, limit: int) -> list[Delete]:
        """The deletes for routine memories that have run out and are still stored."""
        now = self._clock()
        trusted = PulseRecord(self._table, self._clock).get().trusted_time(now)
        if now - trusted > _LONGEST_ABSENCE:  # more likely a wrong clock
            now = trusted
        old = self._table.query(Range(_ROUTINE, end=time_key(now - ROUTINE_RETENTION + 1), limit=limit))
        return [Delete(item.key, item.revision) for item in old if (item.expires_at or 0) <= now]


def _weight(memory: Memory) -> str:
    """Gives a sort key for importance. It stays true, since memories all fade at the same rate."""
    if memory.importance == 0:
        return "0"
    halvings = math.log2(memory.importance) + (memory.updated_at / HALF_LIFE if memory.fades else 0)
    return f"{halvings + 2000:017.11f}"  # no float is more than 1,074 halvings below 1


class MemoryTally(Record, kw_only=True):
    taught: int = 0


class MemoryTallyRecord(Singleton[MemoryTally]):
    """The number of taught memories. It is changed in the same commit as they are."""

    model = MemoryTally
    name = "memory-tally"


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


SYNC_QUEUE = "sync"  # of the outbox; its lease lets one sync run at a time


class SyncState(Record, kw_only=True):
    path: str = ""  # as typed; the rest is about this path only
    last: SyncResult | None = None
    unfinished: SyncResult | None = None  # what a sync that ran out of time has done so far
    failure: str = ""


class SyncRecord(Singleton[SyncState]):
    model = SyncState
    name = "sync"


class SyncedFile(Record, kw_only=True):
    vault: str  # a digest of the folder or prefix
    name: str
    # Of each content that sync may have left there. There are two while a write is under way.
    digests: tuple[str, ...] = ()
    settled: bool = False  # the last of them is known to be written


class SyncedFiles(Repository[SyncedFile]):
    model = SyncedFile

    def key(self, record: SyncedFile) -> Key:
        return Key(f"synced#{record.vault}", record.name)

    def in_vault(self, vault: str) -> dict[str, SyncedFile]:
        return {file.name: file for file in self._all(Range(f"synced#{vault}"))}
