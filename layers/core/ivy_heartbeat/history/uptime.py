"""Uptime by time, from a task's spans."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import date, datetime, time, timedelta
from typing import Literal
from zoneinfo import ZoneInfo

from ivy_heartbeat.blackboard.board import Blackboard
from ivy_heartbeat.history.spans import LATE, awaits_first_ping, is_in_maintenance, is_resting, span_so_far
from ivy_heartbeat.model.batches import batches
from ivy_heartbeat.model.clock import to_datetime, to_millis
from ivy_heartbeat.model.history import UP, Span
from ivy_heartbeat.model.structs import Frozen
from ivy_heartbeat.model.task import Task

DAYS_SHOWN = 90
_READERS = 16  # each task's spans are one query, and on DynamoDB most of its time is waiting
_TASKS_IN_MEMORY = 128

Condition = Literal["up", "warning", "down", "maintenance", "paused", "unknown"]


class Uptime(Frozen):
    up_ms: int = 0
    down_ms: int = 0

    def __add__(self, other: "Uptime") -> "Uptime":
        return Uptime(self.up_ms + other.up_ms, self.down_ms + other.down_ms)

    @property
    def percent(self) -> float | None:
        """Rounded down to three decimals, so that 100 means no downtime. None if no time counts."""
        total = self.up_ms + self.down_ms
        return 100_000 * self.up_ms // total / 1000 if total else None

    def __str__(self) -> str:
        return "no data" if self.percent is None else f"{self.percent:g}%"


class UptimeSeries(Frozen):
    """The time up and down in each of a row of periods."""

    up_ms: list[int]
    down_ms: list[int]

    def __iter__(self) -> Iterator[Uptime]:
        return map(Uptime, self.up_ms, self.down_ms)

    @property
    def periods_down(self) -> int:
        return len(self.down_ms) - self.down_ms.count(0)

    @property
    def total(self) -> Uptime:
        return Uptime(sum(self.up_ms), sum(self.down_ms))


def uptimes(board: Blackboard, tasks: Sequence[Task], edges: Sequence[int]) -> Iterator[UptimeSeries]:
    """Gives for each task its uptime in each period between two neighbouring `edges`."""
    now = board.clock()
    with ThreadPoolExecutor(_READERS, "uptime") as pool:
        each = pool.map if board.table.is_remote and len(tasks) > 1 else map
        for batch in batches(tasks, _TASKS_IN_MEMORY):
            stored = each(lambda task: board.spans.ending_after(task.name, edges[0]), batch)
            for task, spans in zip(batch, stored, strict=True):
                yield _split(_with_open_span(task, spans, now), edges, now)


def last_days(now: int, timezone: str, count: int = DAYS_SHOWN) -> tuple[list[date], list[int]]:
    """Gives the last days in a zone, ending with today, and the `edges` between them."""
    today = to_datetime(now, timezone).date()
    days = [today + timedelta(days=offset) for offset in range(1 - count, 2)]
    return days[:-1], [to_millis(datetime.combine(day, time(), ZoneInfo(timezone))) for day in days]


def uptime_by_day(board: Blackboard, task: Task, timezone: str) -> dict[date, Uptime]:
    """Gives a task's uptime on each of the last 90 days, oldest first."""
    days, edges = last_days(board.clock(), timezone)
    [periods] = uptimes(board, [task], edges)
    return dict(zip(days, periods, strict=True))


def condition_of(task: Task, now: int) -> Condition:
    """Says in one word how a task is doing."""
    if task.state.standing == "scheduled" and is_in_maintenance(task, now):
        return "maintenance"
    return last_seen_condition(task, now)


def last_seen_condition(task: Task, now: int) -> Condition:
    """As `condition_of`, whatever the maintenance. A pass does not count once the next run is overdue."""
    state = task.state
    if state.standing != "scheduled":
        return "paused" if state.standing == "disabled" else "unknown"
    if is_resting(task):
        return "paused"
    if state.last_status is None:
        return "unknown"
    if state.last_status != "ok" and not state.is_warning:
        return "down"
    # A task has no span if it was stopped since its last run, or if that run was stored in format 1.
    stands_until = state.span.until if state.span else state.due_at or 0
    if awaits_first_ping(task) or now > stands_until + LATE:
        return "unknown"
    return "warning" if state.is_warning else "up"


def _with_open_span(task: Task, stored: list[Span], now: int) -> list[Span]:
    """Adds the open span, unless a beat has ended and stored it since the task was read."""
    current = span_so_far(task, now)
    if current is None or (stored and stored[-1].end > current.start):
        return stored
    return [*stored, current]


def _split(spans: list[Span], edges: Sequence[int], now: int) -> UptimeSeries:
    up, down = [0] * (len(edges) - 1), [0] * (len(edges) - 1)
    for span in spans:
        totals = up if span.status in UP else down
        for start, end in span.counted:
            start, end = max(start, edges[0]), min(end, edges[-1], now)
            period = bisect_right(edges, start) - 1
            while start < end:
                reached = min(end, edges[period + 1])
                totals[period] += reached - start
                start, period = reached, period + 1
    return UptimeSeries(up, down)
