"""All that the status page and the badges may show. Nothing else about a task reaches them."""

import threading
from datetime import date

from ivy_heartbeat.app.operations.status import HeartbeatStatus, tick_status
from ivy_heartbeat.blackboard.board import Blackboard
from ivy_heartbeat.blackboard.history import Condition, Uptime, UptimeSeries, condition_of, last_days, uptimes
from ivy_heartbeat.model.clock import SECOND
from ivy_heartbeat.model.record import Frozen
from ivy_heartbeat.model.task import Task

KEPT_FOR = 30 * SECOND


class PublicTask(Frozen, kw_only=True):
    name: str
    group: str
    condition: Condition
    uptime: Uptime
    by_day: UptimeSeries


class PublicStatus(Frozen, kw_only=True, eq=False):
    at: int
    checked_at: int | None  # the latest run of any of these tasks
    timezone: str
    days: list[date]
    tasks: dict[str, PublicTask]  # by name, in checklist order


def public_status(board: Blackboard) -> PublicStatus:
    heartbeat = tick_status(board)
    now, timezone = heartbeat.now, heartbeat.checklist.settings.timezone
    days, edges = last_days(now, timezone)
    tasks = board.tasks.public()
    shown = {
        task.name: PublicTask(
            name=task.name,
            group=task.definition.group,
            condition=_condition(task, heartbeat),
            uptime=by_day.total,
            by_day=by_day,
        )
        for task, by_day in zip(tasks, uptimes(board, tasks, edges), strict=True)
    }
    checked_at = max(filter(None, (task.state.last_run_at for task in tasks)), default=None)
    return PublicStatus(at=now, checked_at=checked_at, timezone=timezone, days=days, tasks=shown)


def _condition(task: Task, heartbeat: HeartbeatStatus) -> Condition:
    """A stored result says how a task is doing only while ticks go on."""
    condition = condition_of(task, heartbeat.now)
    return condition if heartbeat.running or condition == "paused" else "unknown"


class PublicStatusCache:
    """Works the status out again after a tick, or after 30 seconds. Any other call costs one small read.

    Anyone may ask for the page, so asking often must not mean more work.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._status: PublicStatus | None = None
        self._pulse_revision: str | None = None

    def get(self, board: Blackboard) -> PublicStatus:
        with self._lock:
            revision, status = board.pulse.get().revision, self._status
            if not (
                status and revision == self._pulse_revision and 0 <= board.clock() - status.at < KEPT_FOR
            ):
                status = self._status = public_status(board)
                self._pulse_revision = revision
            return status
