"""Sync: the one-way export of knowledge and taught memories. One runs at a time, under its queue's lease."""

import math
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace

from pydantic.alias_generators import to_camel

from ivy_heartbeat.blackboard.board import Blackboard
from ivy_heartbeat.blackboard.jobs import HeldQueue
from ivy_heartbeat.blackboard.sync import SYNC_QUEUE, SyncState
from ivy_heartbeat.blackboard.table import BlackboardError
from ivy_heartbeat.brain.export import Export
from ivy_heartbeat.brain.notes import FOLDERS, KNOWLEDGE_FOLDER, MEMORIES_FOLDER
from ivy_heartbeat.brain.vaults import open_vault
from ivy_heartbeat.model.activity import new_event
from ivy_heartbeat.model.brain import SyncResult
from ivy_heartbeat.model.config import has_reference
from ivy_heartbeat.model.errors import IvyError, Refused
from ivy_heartbeat.model.host import Host
from ivy_heartbeat.model.job import Job
from ivy_heartbeat.model.message import Message, MessageQueue
from ivy_heartbeat.model.record import JsonObject, new_id
from ivy_heartbeat.model.text import counted, one_line
from ivy_heartbeat.net.deadline import Deadline
from ivy_heartbeat.secrets import Secrets

REQUEST_SECONDS = 15  # API Gateway waits 29, and the batch under way still has to end
_WORKER_MARGIN_SECONDS = 15


@dataclass(frozen=True, kw_only=True)
class SyncStatus:
    path: str | None  # as typed
    last: SyncResult | None
    pending: bool  # a job is to do or finish one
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
    """None when a job will finish it."""
    path = _required(board.checklist.get().settings.sync_path)
    if not (host.on_lambda and has_reference(path)):  # there, only the worker may resolve one
        with board.jobs.hold(SYNC_QUEUE) as queue:
            if queue and (result := _sync(queue, board, host, path, Deadline(seconds).remaining, actor)):
                return result
    now = board.clock()
    board.jobs.save(Job(id=new_id(now), queue=SYNC_QUEUE, next_step="Sync", created_at=now))
    message_queue.send([Message("jobs", queue=SYNC_QUEUE)])  # if it is not sent, the next tick finds the job
    return None


def sync_now(board: Blackboard, host: Host, path: str | None, *, actor: str) -> SyncResult:
    """However long it takes."""
    path = _required(path)
    with board.jobs.hold(SYNC_QUEUE) as queue:
        result = _sync(queue, board, host, path, lambda: math.inf, actor) if queue else None
    if result is None:
        raise Refused("another sync is under way. Try again in a minute")
    return result


def process(queue: HeldQueue, board: Blackboard, host: Host, remaining: Callable[[], float]) -> None:
    """One sync serves all the jobs that were waiting when it began. Out of time, they wait for a tick."""
    jobs, path = board.jobs.in_queue(SYNC_QUEUE), board.checklist.get().settings.sync_path
    try:
        if (
            jobs
            and path
            and not _sync(queue, board, host, path, lambda: remaining() - _WORKER_MARGIN_SECONDS, "worker")
        ):
            return
    except Refused:
        pass  # on record, as an error event and in the status; trying again would not mend the path
    board.table.commit_each([[board.jobs.delete(job)] for job in jobs])


def result_json(result: SyncResult) -> JsonObject:
    return {to_camel(key): value for key, value in asdict(result).items()}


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
    state = board.sync.get()
    return state if state.path == path else SyncState(path=path, revision=state.revision)


def _sync(
    queue: HeldQueue, board: Blackboard, host: Host, path: str, remaining: Callable[[], float], actor: str
) -> SyncResult | None:
    record, state, secrets = board.sync, _state(board, path), Secrets(host)
    try:
        resolved = secrets.resolve(path)
        vault = open_vault(resolved, host)
        if resolved != path:
            secrets.protect(vault.location)  # errors name it in this form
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
    done = export.done
    return SyncResult(
        knowledge_written=before.knowledge_written + done[KNOWLEDGE_FOLDER, "written"],
        knowledge_removed=before.knowledge_removed + done[KNOWLEDGE_FOLDER, "removed"],
        memories_written=before.memories_written + done[MEMORIES_FOLDER, "written"],
        memories_removed=before.memories_removed + done[MEMORIES_FOLDER, "removed"],
        left_alone=sum(done[folder, "left alone"] for folder in FOLDERS),  # each pass meets them again
        timestamp=now,
    )
