"""Events, heartbeats and agents as `observe` and `agent list` give them, newest first."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

from ivy_heartbeat.blackboard.activity import STALE_AFTER
from ivy_heartbeat.blackboard.board import Blackboard
from ivy_heartbeat.blackboard.records import MAX_EXAMINED, Page
from ivy_heartbeat.model.activity import RESULT_EVENT, Event, Session
from ivy_heartbeat.model.clock import iso
from ivy_heartbeat.model.record import JsonObject

AGENT_NAME = "ivy-heartbeat"
PROJECT = "heartbeat-check"
MAX_PAGES = 100  # a filter looks at this many pages, and then says that there may be more

T = TypeVar("T")


@dataclass(frozen=True, kw_only=True)
class Filter:
    task: str | None = None
    type: str | None = None
    session_id: str | None = None
    since: int = 0
    limit: int = 20


@dataclass(frozen=True)
class Listing:
    items: list[JsonObject]
    gave_up: bool  # before the limit or the end was reached


def list_events(board: Blackboard, wanted: Filter) -> Listing:
    events, gave_up = _events(board, wanted, wanted.type)
    return Listing([_event_json(event) for event in events], gave_up)


def list_heartbeats(board: Blackboard, wanted: Filter) -> Listing:
    """Lists heartbeats. They are not stored, but made from result events and each session's summary."""
    events, gave_up = _events(board, wanted, RESULT_EVENT)
    beats = [
        (event.at, _heartbeat_json(event.actor_id, event.at, event.summary, event.metadata))
        for event in events
    ]
    if wanted.session_id:
        sessions = board.sessions.get_many([wanted.session_id])
    else:
        sessions = board.sessions.page(wanted.limit, keep=lambda session: bool(session.progress)).items
    closing = [
        (session.last_seen_at, _heartbeat_json(session.id, session.last_seen_at, session.progress, {}))
        for session in sessions
        if session.progress and session.last_seen_at >= wanted.since and not wanted.task
    ]
    newest_first = sorted(closing + beats, key=lambda beat: -beat[0])
    return Listing([beat for _, beat in newest_first[: wanted.limit]], gave_up)


def list_agents(board: Blackboard, *, include_ended: bool, limit: int) -> Listing:
    now = board.clock()
    if include_ended:
        sessions, _ = _gather(board.sessions.page, limit)
    else:
        open_ids = sorted(board.waking(now + 2 * STALE_AFTER).sessions, reverse=True)
        sessions = [each for each in board.sessions.get_many(open_ids) if _status(each, now) == "active"]
    return Listing([_agent_json(session, now) for session in sessions[:limit]], False)


def _events(board: Blackboard, wanted: Filter, event_type: str | None) -> tuple[list[Event], bool]:
    since = wanted.since
    if wanted.session_id:
        since = max([since, *(each.started_at for each in board.sessions.get_many([wanted.session_id]))])

    def keep(event: Event) -> bool:
        return event_type in (None, event.type) and wanted.session_id in (None, event.actor_id)

    return _gather(
        lambda limit, cursor: board.events.page(limit, cursor, task=wanted.task, since=since, keep=keep),
        wanted.limit,
    )


def _gather(page_of: Callable[[int, str | None], Page[T]], limit: int) -> tuple[list[T], bool]:
    found: list[T] = []
    cursor = None
    for _ in range(MAX_PAGES):
        page = page_of(min(limit - len(found), MAX_EXAMINED), cursor)
        found += page.items
        if not (cursor := page.cursor) or len(found) >= limit:
            return found, False
    return found, True


def _status(session: Session, now: int) -> str:
    """Gives a session's status. One whose beat has died reads as stale even before a tick marks it."""
    return (
        "stale"
        if session.status == "active" and session.last_seen_at + STALE_AFTER <= now
        else session.status
    )


def _event_json(event: Event) -> JsonObject:
    return {
        "id": event.id,
        "timestamp": iso(event.at),
        "type": event.type,
        "actor_id": event.actor_id,
        "summary": event.summary,
        "metadata": event.metadata,
    }


def _heartbeat_json(session_id: str, at: int, progress: str, metadata: JsonObject) -> JsonObject:
    return {"session_id": session_id, "timestamp": iso(at), "progress": progress, "metadata": metadata}


def _agent_json(session: Session, now: int) -> JsonObject:
    return {
        "session_id": session.id,
        "agent_name": AGENT_NAME,
        "project": PROJECT,
        "status": _status(session, now),
        "started_at": iso(session.started_at),
        "last_seen_at": iso(session.last_seen_at),
    }
