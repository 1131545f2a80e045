"""The session under which a beat's results are recorded."""

import contextlib
from collections.abc import Iterable

from ivy_heartbeat.blackboard.activity import STALE_AFTER
from ivy_heartbeat.blackboard.board import Blackboard
from ivy_heartbeat.blackboard.records import retry_on_conflict
from ivy_heartbeat.blackboard.table import BlackboardError
from ivy_heartbeat.model.activity import Session
from ivy_heartbeat.model.record import new_id
from ivy_heartbeat.model.structs import replace
from ivy_heartbeat.schedule.due import lies_ahead


class OpenSession:
    def __init__(self, board: Blackboard) -> None:
        now = board.clock()
        self._board = board
        self._seen_at = now
        self._opened = board.sessions.save(Session(id=new_id(now), started_at=now, last_seen_at=now))
        self.id = self._opened.id

    def keep_alive(self) -> None:
        if self._board.clock() - self._seen_at > STALE_AFTER // 3:
            with contextlib.suppress(BlackboardError):  # at worst it reads as stale until it closes
                self._write(self._opened)

    def close(self, progress: str) -> None:
        self._write(replace(self._opened, status="completed", progress=progress))

    def _write(self, session: Session) -> None:
        sessions = self._board.sessions
        self._seen_at = self._board.clock()

        def attempt() -> None:
            # Read it again: if this process was paused for long, another beat has marked the session stale.
            revision = next((stored.revision for stored in sessions.get_many([self.id])), None)
            sessions.save(replace(session, last_seen_at=self._seen_at, revision=revision))

        retry_on_conflict(attempt)


def mark_stale(board: Blackboard, session_ids: Iterable[str]) -> None:
    """Marks the sessions whose beat has died without closing them."""
    sessions, now = board.sessions.get_many(session_ids), board.clock()
    dead = [
        session
        for session in sessions
        if session.status == "active"
        and (session.last_seen_at + STALE_AFTER <= now or lies_ahead(session.last_seen_at, now))
    ]
    board.commit_separately(board.sessions.put(replace(session, status="stale")) for session in dead)
