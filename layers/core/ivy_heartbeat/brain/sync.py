"""Sync: the one-way export of knowledge and taught memories. One runs at a time, under its queue's lease."""

import math
from collections.abc import Callable
from dataclasses import asdict

from pydantic.alias_generators import to_camel

from ivy_heartbeat.blackboard.board import Blackboard
from ivy_heartbeat.blackboard.jobs import HeldQueue
from ivy_heartbeat.blackboard.sync import SYNC_QUEUE, SyncState
from ivy_heartbeat.blackboard.table import BlackboardError
from ivy_heartbeat.brain.export import Export
from ivy_heartbeat.brain.notes import FOLDERS, KNOWLEDGE_FOLDER, MEMORIES_FOLDER
from ivy_heartbeat.brain.vaults import open_vault
from ivy_heartbeat.jobs.announce import announce_jobs
from ivy_heartbeat.jobs.attempt import Attempt
from ivy_heartbeat.jobs.outcomes import Done, GiveUp, Outcome, Postpone
from ivy_heartbeat.jobs.queue_type import Plan, QueueType
from ivy_heartbeat.model.activity import new_event
from ivy_heartbeat.model.brain import SyncResult
from ivy_heartbeat.model.errors import IvyError, Refused
from ivy_heartbeat.model.host import Host
from ivy_heartbeat.model.job import Job
from ivy_heartbeat.model.message import MessageQueue
from ivy_heartbeat.model.record import JsonObject, new_id
from ivy_heartbeat.model.references import has_reference
from ivy_heartbeat.model.structs import Frozen, replace
from ivy_heartbeat.model.text import counted, one_line
from ivy_heartbeat.net.deadline import Deadline
from ivy_heartbeat.secrets import Secrets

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
