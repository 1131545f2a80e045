"""Sync: the one-way export of knowledge and taught memories. One runs at a time, under its queue's lease."""

import hashlib
import json
import math
import os
import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import chain

from pydantic.alias_generators import to_camel

from ivy_heartbeat.blackboard.activity import Memories, new_event
from ivy_heartbeat.blackboard.board import Blackboard
from ivy_heartbeat.blackboard.brain import SYNC_QUEUE, SyncedFile, SyncState
from ivy_heartbeat.blackboard.job_handling import Attempt, Done, GiveUp, Outcome, Plan, Postpone, QueueType
from ivy_heartbeat.blackboard.jobs import HeldQueue
from ivy_heartbeat.blackboard.message_queues import announce_jobs
from ivy_heartbeat.blackboard.records import every_record
from ivy_heartbeat.blackboard.table import BlackboardError, Key, Write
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

BATCH = 100
REQUEST_SECONDS = 15  # API Gateway waits 29 s, and a batch of files that has been started must still finish
_WORKER_MARGIN_SECONDS = 15
_THREADS = 16
_TITLE_LENGTH = 50  # at four bytes a character, a name stays within the 255 that file systems take
# JSON allows these characters in a string, but YAML refuses them or reads them as line breaks.
_NOT_IN_YAML = re.compile("[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")


class Note(Frozen):
    name: str  # folder/file.md
    content: bytes


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:32]


def note_of(record: Knowledge | Memory) -> Note:
    """Gives the Markdown file for an entry or a memory."""
    properties: JsonObject = {"id": record.id}
    if isinstance(record, Knowledge):
        folder, title = "knowledge", record.topic
        properties |= {"topic": record.topic, "confidence": record.confidence, "primary": record.primary}
    else:
        folder, title = "memories", record.content
        properties |= {"type": record.type, "importance": record.importance}
        if record.context:  # as text, since Obsidian shows no nested properties
            properties["context"] = json.dumps(record.context, ensure_ascii=False)
    properties |= {
        "source": record.source,
        "created": iso(record.created_at),
        "updated": iso(record.updated_at),
    }
    front_matter = "".join(f"{key}: {_scalar(value)}\n" for key, value in properties.items())
    words = "-".join(re.findall(r"[^\W_]+", fold(title[: 4 * _TITLE_LENGTH])))[:_TITLE_LENGTH].rstrip("-")
    # The id's digest separates records with the same title, and avoids names that Windows reserves ("con").
    name = f"{folder}/{words or 'note'}-{_digest(record.id.encode())[:12]}.md"
    return Note(name, f"---\n{front_matter}---\n\n{record.content}\n".encode())


def _scalar(value: object) -> str:
    if isinstance(value, float):
        value = round(value, 4)  # YAML 1.1 reads 1e-05 as text
    return _NOT_IN_YAML.sub(lambda found: f"\\u{ord(found[0]):04x}", json.dumps(value, ensure_ascii=False))


class _Export:
    """One pass over a vault. It leaves alone any file that differs from what sync wrote."""

    def __init__(self, board: Blackboard, vault: Vault, pool: ThreadPoolExecutor) -> None:
        self._board, self._vault, self._pool = board, vault, pool
        self._vault_id = _digest(os.fsencode(vault.location))
        self._present = vault.names("knowledge") | vault.names("memories")
        self.counts: Counter[str] = Counter()  # by the fields of `SyncResult`

    def run(self, has_time: Callable[[], bool]) -> bool:
        """Exports, and says whether it finished in time. If not, the next pass continues the work."""
        known = self._board.synced_files.in_vault(self._vault_id)
        unknown = SyncedFile(vault=self._vault_id, name="")
        entries = every_record(seeded_entries(self._board).page)
        memories = every_record(partial(self._board.memories.page, routine=False))
        for notes in batches(chain(map(note_of, entries), map(note_of, memories)), BATCH):
            if not has_time():
                return False
            pairs = [(note, known.pop(note.name, replace(unknown, name=note.name))) for note in notes]
            self._write([(note, file) for note, file in pairs if not self._is_current(note, file)])
        for unwanted in batches(known.values(), BATCH):
            if not has_time():
                return False
            self._remove(unwanted)
        return True

    def _is_current(self, note: Note, file: SyncedFile) -> bool:
        return file.settled and file.digests == (_digest(note.content),) and note.name in self._present

    def _write(self, changed: Sequence[tuple[Note, SyncedFile]]) -> None:
        """Writes these notes, except where the file has been edited by hand."""
        files, due = [], []
        found = self._pool.map(self._digest_in_vault, [note.name for note, _ in changed])
        for (note, file), existing in zip(changed, found, strict=True):
            wanted = _digest(note.content)
            if existing not in (None, wanted, *file.digests):
                self.counts["left_alone"] += 1
                continue
            digests = (wanted,) if existing in (None, wanted) else (str(existing), wanted)
            files.append(replace(file, digests=digests, settled=False))
            due += [note] if existing != wanted else []
        # Record each file before writing it. Otherwise a crash could leave one that looks edited by hand.
        puts = list(map(self._board.synced_files.put, files))
        self._commit(puts)
        list(self._pool.map(lambda note: self._vault.write(note.name, note.content), due))
        self.counts.update(f"{note.name.partition('/')[0]}_written" for note in due)
        settled = (
            replace(file, digests=file.digests[-1:], settled=True, revision=put.item.revision)
            for file, put in zip(files, puts, strict=True)
        )
        self._commit(map(self._board.synced_files.put, settled))

    def _remove(self, files: Sequence[SyncedFile]) -> None:
        """Removes the files of deleted records, and forgets them."""

        def remove(file: SyncedFile) -> str:
            existing = self._digest_in_vault(file.name)
            if existing not in file.digests:
                return "gone" if existing is None else "left_alone"
            if self._is_still_stored(file.name):
                return "kept"
            self._vault.remove(file.name)
            return f"{file.name.partition('/')[0]}_removed"

        outcomes = list(self._pool.map(remove, files))
        self.counts.update(each for each in outcomes if each not in ("gone", "kept"))
        forgotten = (file for file, outcome in zip(files, outcomes, strict=True) if outcome != "kept")
        self._commit(map(self._board.synced_files.delete, forgotten))

    def _is_still_stored(self, name: str) -> bool:
        """True if the file's record is damaged, and so not listed. The file may be the last sound copy."""
        id = json.loads(self._vault.read(name).splitlines()[1].removeprefix(b"id: "))
        key = self._board.knowledge.key_of(id) if name.startswith("knowledge") else Key(Memories.kind, id)
        return bool(self._board.table.get_many([key]))

    def _digest_in_vault(self, name: str) -> str | None:
        # Git and some editors change the line ends of a file that nobody has edited.
        return _digest(self._vault.read(name).replace(b"\r\n", b"\n")) if name in self._present else None

    def _commit(self, writes: Iterable[Write]) -> None:
        """Commits each write by itself. A conflict is raised too: it means that another sync is running."""
        for failure in filter(None, self._board.table.commit_each([[write] for write in writes])):
            raise failure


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
    state, secrets = _state(board, path), Secrets(host)

    def has_time() -> bool:
        queue.commit()  # renews the lease
        return remaining() > 0

    try:
        resolved = secrets.resolve(path)
        vault = open_vault(resolved, host)
        if resolved != path:
            secrets.protect(vault.location)  # error messages show the path in this form
        with vault.errors_as_refused(), ThreadPoolExecutor(_THREADS, "sync") as pool:
            export = _Export(board, vault, pool)
            finished = export.run(has_time)
    except BlackboardError:
        raise
    except IvyError as error:
        failure = one_line(secrets.scrub(str(error)), 500)
        event = new_event("sync_failed", failure, board.clock(), actor=actor, status="error")
        queue.commit(
            board.sync.put(replace(state, failure=failure, unfinished=None)), board.events.put(event)
        )
        raise Refused(failure) from None

    # Add the counts of earlier passes that ran out of time. But every pass counts all the files left alone.
    export.counts.update(as_dict(replace(state.unfinished or SyncResult(), left_alone=0)))
    result = replace(SyncResult(**export.counts), timestamp=board.clock())
    if not finished:
        queue.commit(board.sync.put(replace(state, unfinished=result, failure="")))
        return None
    summary, counts = f"Synced {describe(result)}", result_json(result)
    event = new_event("sync_completed", summary, result.timestamp, actor=actor, **counts)
    queue.commit(
        board.sync.put(replace(state, last=result, unfinished=None, failure="")), board.events.put(event)
    )
    return result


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
