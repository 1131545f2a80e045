"""Sync: the one-way export of knowledge and taught memories. One runs at a time, under its queue's lease."""

import hashlib
import json
import math
import os
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Literal

from pydantic.alias_generators import to_camel

from ivy_heartbeat.blackboard.activity import new_event
from ivy_heartbeat.blackboard.board import Blackboard
from ivy_heartbeat.blackboard.brain import SYNC_QUEUE, SyncedFile, SyncState
from ivy_heartbeat.blackboard.job_handling import Attempt, Done, GiveUp, Outcome, Plan, Postpone, QueueType
from ivy_heartbeat.blackboard.jobs import HeldQueue
from ivy_heartbeat.blackboard.message_queues import announce_jobs
from ivy_heartbeat.blackboard.table import BlackboardError, Write
from ivy_heartbeat.brain.knowledge import seeded_entries
from ivy_heartbeat.brain.vaults import Vault, open_vault
from ivy_heartbeat.model.brain import Knowledge, Memory, SyncResult
from ivy_heartbeat.model.checklist import has_reference
from ivy_heartbeat.model.clock import iso
from ivy_heartbeat.model.errors import IvyError, Refused
from ivy_heartbeat.model.host import Host
from ivy_heartbeat.model.job import Job, MessageQueue
from ivy_heartbeat.model.record import Frozen, JsonObject, as_dict, batches, new_id, replace
from ivy_heartbeat.model.text import counted, fold, one_line
from ivy_heartbeat.net.deadline import Deadline
from ivy_heartbeat.system.secrets import Secrets

KNOWLEDGE_FOLDER = "knowledge"
MEMORIES_FOLDER = "memories"
FOLDERS = (KNOWLEDGE_FOLDER, MEMORIES_FOLDER)

_TITLE_LENGTH = 50  # at four bytes a character, a name stays within the 255 that file systems take
# JSON allows these characters in a string, but YAML refuses them or reads them as line breaks.
_NOT_IN_YAML = re.compile("[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")


class Note(Frozen):
    name: str  # folder/file.md
    content: bytes


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:32]


def knowledge_note(entry: Knowledge) -> Note:
    properties = {"topic": entry.topic, "confidence": entry.confidence, "primary": entry.primary}
    return _note(KNOWLEDGE_FOLDER, entry.topic, entry, properties)


def memory_note(memory: Memory) -> Note:
    properties: dict[str, object] = {"type": memory.type, "importance": memory.importance}
    if memory.context:  # as text, since Obsidian shows no nested properties
        properties["context"] = json.dumps(memory.context, ensure_ascii=False)
    return _note(MEMORIES_FOLDER, memory.content, memory, properties)


def record_id(content: bytes) -> str:
    """The id in a note that is as sync wrote it."""
    return str(json.loads(content.splitlines()[1].removeprefix(b"id: ")))


def _note(folder: str, title: str, record: Knowledge | Memory, own: dict[str, object]) -> Note:
    properties = {
        "id": record.id,
        **own,
        "source": record.source,
        "created": iso(record.created_at),
        "updated": iso(record.updated_at),
    }
    front_matter = "".join(f"{key}: {_scalar(value)}\n" for key, value in properties.items())
    words = "-".join(re.findall(r"[^\W_]+", fold(title[: 4 * _TITLE_LENGTH])))[:_TITLE_LENGTH].rstrip("-")
    # The id's digest separates records with the same title, and avoids names that Windows reserves ("con").
    name = f"{folder}/{words or 'note'}-{digest(record.id.encode())[:12]}.md"
    return Note(name, f"---\n{front_matter}---\n\n{record.content}\n".encode())


def _scalar(value: object) -> str:
    if isinstance(value, float):
        value = round(value, 4)  # YAML 1.1 reads 1e-05 as text
    return _NOT_IN_YAML.sub(lambda found: f"\\u{ord(found[0]):04x}", json.dumps(value, ensure_ascii=False))


BATCH = 100
_THREADS = 16

ExportOutcome = Literal["written", "removed", "unchanged", "left alone", "kept"]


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
        self.done: Counter[tuple[str, ExportOutcome]] = Counter()  # by folder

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
        def remove(file: SyncedFile) -> ExportOutcome:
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

    def _count(self, name: str, outcome: ExportOutcome) -> None:
        self.done[name.partition("/")[0], outcome] += 1

    def _commit(self, writes: Sequence[Write]) -> None:
        """Commits each write by itself. A conflict is raised too: it means that another sync is running."""
        for failure in self._board.table.commit_each([[write] for write in writes]):
            if failure:
                raise failure


REQUEST_SECONDS = 15  # API Gateway waits 29 s, and a batch of files that has been started must still finish
_WORKER_MARGIN_SECONDS = 15


class SyncStatus(Frozen, kw_only=True):
    path: str | None  # as typed in the checklist
    last: SyncResult | None
    pending: bool  # a sync job is waiting
    failure: str  # of the latest attempt

    @property
    def configured(self) -> bool:
        return self.path is not None

    @property
    def last_sync(self) -> int | None:
        return self.last.timestamp if self.last else None


def sync_status(board: Blackboard) -> SyncStatus:
    path = board.checklist.get().settings.sync_path
    state = _state(board, path or "")
    pending = bool(board.jobs.in_queue(SYNC_QUEUE))
    return SyncStatus(path=path, last=state.last, pending=pending, failure=state.failure)


def request_sync(
    board: Blackboard,
    host: Host,
    message_queue: MessageQueue,
    *,
    seconds: float = REQUEST_SECONDS,
    actor: str = "api",
) -> SyncResult | None:
    """Syncs for up to `seconds`. If that does not finish it, queues a job for the rest and gives None."""
    path = _required(board.checklist.get().settings.sync_path)
    if not (host.on_lambda and has_reference(path)):  # on AWS, only the worker may read secrets
        with board.jobs.hold(SYNC_QUEUE) as queue:
            if queue and (result := _sync(queue, board, host, path, Deadline(seconds).remaining, actor)):
                return result
    now = board.clock()
    board.jobs.save(Job(id=new_id(now), queue=SYNC_QUEUE, next_step="Sync", created_at=now))
    announce_jobs(message_queue, [SYNC_QUEUE])
    return None


def sync_now(board: Blackboard, host: Host, path: str | None, *, actor: str) -> SyncResult:
    """Syncs to the end, however long that takes."""
    path = _required(path)
    with board.jobs.hold(SYNC_QUEUE) as queue:
        result = _sync(queue, board, host, path, lambda: math.inf, actor) if queue else None
    if result is None:
        raise Refused("another sync is under way. Try again in a minute")
    return result


def result_json(result: SyncResult) -> JsonObject:
    return {to_camel(key): value for key, value in as_dict(result).items()}


def describe(result: SyncResult) -> str:
    text = (
        f"knowledge: {result.knowledge_written} written, {result.knowledge_removed} removed; "
        f"memories: {result.memories_written} written, {result.memories_removed} removed"
    )
    return f"{text}; {counted(result.left_alone, 'edited file')} left alone" if result.left_alone else text


def _required(path: str | None) -> str:
    if not path:
        raise Refused("sync is not set up. Put `sync: {path: ~/vault/ivy}` in the checklist's front matter")
    return path


def _state(board: Blackboard, path: str) -> SyncState:
    """The stored state of sync, or an empty one if that is about another path."""
    state = board.sync.get()
    return state if state.path == path else SyncState(path=path, revision=state.revision)


def _sync(
    queue: HeldQueue, board: Blackboard, host: Host, path: str, remaining: Callable[[], float], actor: str
) -> SyncResult | None:
    """Exports once. Gives None if time ran out. On a failure, records it and raises `Refused`."""
    record, state, secrets = board.sync, _state(board, path), Secrets(host)
    try:
        resolved = secrets.resolve(path)
        vault = open_vault(resolved, host)
        if resolved != path:
            secrets.protect(vault.location)  # error messages show the path in this form
        export = Export(board, vault, queue, remaining)
        finished = export.run()
    except BlackboardError:
        raise
    except IvyError as error:
        failure = one_line(secrets.scrub(str(error)), 500)
        event = new_event("sync_failed", failure, board.clock(), actor=actor, status="error")
        queue.commit(record.put(replace(state, failure=failure, unfinished=None)), board.events.put(event))
        raise Refused(failure) from None

    result = _total(state.unfinished or SyncResult(), export, board.clock())
    if not finished:
        queue.commit(record.put(replace(state, unfinished=result, failure="")))
        return None
    summary, counts = f"Synced {describe(result)}", result_json(result)
    event = new_event("sync_completed", summary, result.timestamp, actor=actor, **counts)
    queue.commit(
        record.put(replace(state, last=result, unfinished=None, failure="")), board.events.put(event)
    )
    return result


def _total(before: SyncResult, export: Export, now: int) -> SyncResult:
    """Adds this pass's counts to those of earlier passes that ran out of time."""
    done = export.done
    return SyncResult(
        knowledge_written=before.knowledge_written + done[KNOWLEDGE_FOLDER, "written"],
        knowledge_removed=before.knowledge_removed + done[KNOWLEDGE_FOLDER, "removed"],
        memories_written=before.memories_written + done[MEMORIES_FOLDER, "written"],
        memories_removed=before.memories_removed + done[MEMORIES_FOLDER, "removed"],
        left_alone=sum(done[folder, "left alone"] for folder in FOLDERS),  # every pass counts all of them
        timestamp=now,
    )


def _sync_job(attempt: Attempt) -> Outcome:
    """One sync serves all the jobs that were waiting when it began."""
    context, path = attempt.context, attempt.context.settings.sync_path
    if not path:
        return Done()

    def remaining() -> float:
        return context.seconds_left() - _WORKER_MARGIN_SECONDS

    try:
        result = _sync(context.queue, context.board, context.host, path, remaining, "worker")
    except Refused as error:  # another try would fail in the same way
        return GiveUp(str(error), writes=())  # the failure is on record already
    return Done() if result else Postpone()


QUEUE_TYPE = QueueType(handlers={"Sync": _sync_job}, plan=lambda context, jobs: Plan([jobs] if jobs else []))
