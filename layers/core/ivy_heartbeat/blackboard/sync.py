"""What sync has done: its last result, and each file that it wrote."""

from ivy_heartbeat.blackboard.records import Repository, Singleton
from ivy_heartbeat.blackboard.table import Key, Range
from ivy_heartbeat.model.brain import SyncResult
from ivy_heartbeat.model.record import Record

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
