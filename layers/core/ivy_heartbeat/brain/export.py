"""One pass of sync: makes a vault's files match the blackboard, and touches no file but its own."""

import os
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Literal

from ivy_heartbeat.blackboard.board import Blackboard
from ivy_heartbeat.blackboard.jobs import HeldQueue
from ivy_heartbeat.blackboard.sync import SyncedFile
from ivy_heartbeat.blackboard.table import Write
from ivy_heartbeat.brain.knowledge import seeded_entries
from ivy_heartbeat.brain.notes import (
    FOLDERS,
    KNOWLEDGE_FOLDER,
    Note,
    digest,
    knowledge_note,
    memory_note,
    record_id,
)
from ivy_heartbeat.brain.vaults import Vault
from ivy_heartbeat.model.batches import batches
from ivy_heartbeat.model.brain import Knowledge, Memory
from ivy_heartbeat.model.structs import replace

BATCH = 100
_THREADS = 16

Outcome = Literal["written", "removed", "unchanged", "left alone", "kept"]


class Export:
    """Writes and removes a vault's files. It leaves alone any file that differs from what sync wrote."""

    def __init__(
        self, board: Blackboard, vault: Vault, queue: HeldQueue, remaining: Callable[[], float]
    ) -> None:
        self._board = board
        self._vault = vault
        self._vault_id = digest(os.fsencode(vault.location))
        self._queue = queue
        self._remaining = remaining
        self._files = board.synced_files
        self._present: set[str] = set()
        self.done: Counter[tuple[str, Outcome]] = Counter()  # by folder

    def run(self) -> bool:
        """Exports, and says whether it finished in time. If not, the next pass continues the work."""
        known = self._files.in_vault(self._vault_id)
        self._present = {name for folder in FOLDERS for name in self._vault.names(folder)}
        with ThreadPoolExecutor(_THREADS, "sync") as pool:
            for notes in self._notes():
                if not self._renew_and_check_time():
                    return False
                pairs = [(note, known.pop(note.name, None)) for note in notes]
                self._write(pool, [(note, file) for note, file in pairs if not self._is_current(note, file)])
            for unwanted in batches(known.values(), BATCH):
                if not self._renew_and_check_time():
                    return False
                self._remove(pool, unwanted)
        return True

    def _renew_and_check_time(self) -> bool:
        """Renews the queue's lease, and says whether there is time for another batch."""
        self._queue.commit()
        return self._remaining() > 0

    def _notes(self) -> Iterator[list[Note]]:
        entries, cursor = seeded_entries(self._board), None
        while True:
            knowledge = entries.page(BATCH, cursor)
            yield [knowledge_note(entry) for entry in knowledge.items]
            if (cursor := knowledge.cursor) is None:
                break
        while True:
            memories = self._board.memories.page(BATCH, cursor, routine=False)
            yield [memory_note(memory) for memory in memories.items]
            if (cursor := memories.cursor) is None:
                break

    def _is_current(self, note: Note, file: SyncedFile | None) -> bool:
        written = file is not None and file.settled and file.digests == (digest(note.content),)
        return written and note.name in self._present

    def _write(self, pool: ThreadPoolExecutor, changed: Sequence[tuple[Note, SyncedFile | None]]) -> None:
        """Writes these notes, except where the file has been edited by hand."""
        intents: list[tuple[Note, SyncedFile, str | None]] = []
        found = pool.map(self._digest_in_vault, [note.name for note, _ in changed])
        for (note, file), existing in zip(changed, found, strict=True):
            file = file or SyncedFile(vault=self._vault_id, name=note.name)
            wanted = digest(note.content)
            if existing in (None, wanted, *file.digests):
                digests = (wanted,) if existing in (None, wanted) else (str(existing), wanted)
                intents.append((note, replace(file, digests=digests, settled=False), existing))
            else:
                self._count(note.name, "left alone")
        # Record each file before writing it. Otherwise a crash could leave one that looks edited by hand.
        puts = [self._files.put(file) for _, file, _ in intents]
        self._commit(puts)
        due = [note for note, file, existing in intents if existing != file.digests[-1]]
        list(pool.map(lambda note: self._vault.write(note.name, note.content), due))
        for note in due:
            self._count(note.name, "written")
        settled = (
            replace(file, digests=file.digests[-1:], settled=True, revision=put.item.revision)
            for (_, file, _), put in zip(intents, puts, strict=True)
        )
        self._commit([self._files.put(file) for file in settled])

    def _remove(self, pool: ThreadPoolExecutor, files: Sequence[SyncedFile]) -> None:
        def remove(file: SyncedFile) -> Outcome:
            existing = self._digest_in_vault(file.name)
            if existing not in file.digests:
                return "unchanged" if existing is None else "left alone"
            if self._is_still_stored(file.name):
                return "kept"
            self._vault.remove(file.name)
            return "removed"

        outcomes = list(zip(files, pool.map(remove, files), strict=True))
        for file, outcome in outcomes:
            self._count(file.name, outcome)
        self._commit([self._files.delete(file) for file, outcome in outcomes if outcome != "kept"])

    def _is_still_stored(self, name: str) -> bool:
        """Whether a file's record is only missing from the lists, as a damaged one is.

        The file may then be the last sound copy.
        """
        blank: dict[str, Any] = {"content": "", "source": "", "created_at": 0, "updated_at": 0}
        id = record_id(self._vault.read(name))
        if name.startswith(KNOWLEDGE_FOLDER):
            key = self._board.knowledge.key(Knowledge(id=id, topic="", confidence=0, **blank))
        else:
            key = self._board.memories.key(Memory(id=id, type="semantic", **blank))
        return bool(self._board.table.get_many([key]))

    def _digest_in_vault(self, name: str) -> str | None:
        """The digest of the file as it is in the vault, or None if there is no such file."""
        if name not in self._present:
            return None
        # Git and some editors change the line ends of a file that nobody has edited.
        return digest(self._vault.read(name).replace(b"\r\n", b"\n"))

    def _count(self, name: str, outcome: Outcome) -> None:
        self.done[name.partition("/")[0], outcome] += 1

    def _commit(self, writes: Sequence[Write]) -> None:
        """Commits each write by itself. A conflict is raised too: it means that another sync is running."""
        for failure in self._board.table.commit_each([[write] for write in writes]):
            if failure:
                raise failure
