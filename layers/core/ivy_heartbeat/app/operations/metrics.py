"""The heartbeat's figures in Prometheus's text format."""

from collections.abc import Iterator

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.exposition import generate_latest
from prometheus_client.registry import Collector

from ivy_heartbeat.app.operations.status import HeartbeatStatus, tick_status
from ivy_heartbeat.blackboard.board import Blackboard
from ivy_heartbeat.blackboard.history import condition_of, last_seen_condition
from ivy_heartbeat.model.clock import DAY, SECOND, to_datetime
from ivy_heartbeat.model.job import CHANNEL_QUEUE
from ivy_heartbeat.model.task import Task

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"

_TASK_GAUGES = {
    "up": "1 if the task's latest result was a pass or a warning, 0 if it failed. Absent if not known.",
    "in_maintenance": "1 while the task is in maintenance.",
    "incident_open": "1 while the task has an open incident.",
    "duration_seconds": "How long the task's latest run took.",
    "last_run_timestamp_seconds": "When the task last ran.",
    "certificate_remaining_seconds": "Time until the certificate expires, in whole days, as last seen.",
}
_UP = {"up": 1, "warning": 1, "down": 0}


def metrics_text(board: Blackboard) -> bytes:
    return generate_latest(_Heartbeat(board))


class _Heartbeat(Collector):
    def __init__(self, board: Blackboard) -> None:
        self._board = board

    def collect(self) -> Iterator[Metric]:
        status = tick_status(self._board)
        yield GaugeMetricFamily("ivy_running", "1 while ticks succeed.", status.running)
        yield CounterMetricFamily("ivy_beats", "Ticks that have run a task.", status.pulse.beat_count)
        yield from _of_tasks(self._board.tasks.all(), status)
        yield _waiting_notices(self._board, status)
        yield _model_calls(self._board, status)


def _of_tasks(tasks: list[Task], status: HeartbeatStatus) -> list[GaugeMetricFamily]:
    gauges = {
        name: GaugeMetricFamily(f"ivy_task_{name}", meaning, labels=["task", "group"])
        for name, meaning in _TASK_GAUGES.items()
    }
    for task in tasks:
        for name, value in _task_values(task, status).items():
            if value is not None:
                gauges[name].add_metric([task.name, task.definition.group], value)
    return list(gauges.values())


def _task_values(task: Task, status: HeartbeatStatus) -> dict[str, float | None]:
    state, now = task.state, status.now
    up = _UP.get(last_seen_condition(task, now))
    return {
        "up": up if status.running or up == 0 else None,  # a failure stays, or an alert on it would resolve
        "in_maintenance": condition_of(task, now) == "maintenance",
        "incident_open": state.incident is not None,
        "duration_seconds": state.last_run_at and state.last_duration_ms / SECOND,
        "last_run_timestamp_seconds": state.last_run_at and state.last_run_at / SECOND,
        "certificate_remaining_seconds": state.cert_days and state.cert_days * DAY / SECOND,
    }


def _waiting_notices(board: Blackboard, status: HeartbeatStatus) -> Metric:
    gauge = GaugeMetricFamily(
        "ivy_notices_waiting", "Notices that have not been sent yet.", labels=["channel"]
    )
    settings = status.checklist.settings
    counts = dict.fromkeys([*settings.default_channels, *settings.channels], 0)
    for queue, count in board.jobs.count_by_queue().items():
        if queue.startswith(CHANNEL_QUEUE):
            counts[queue.removeprefix(CHANNEL_QUEUE)] = count
    for channel, count in counts.items():
        gauge.add_metric([channel], count)
    return gauge


def _model_calls(board: Blackboard, status: HeartbeatStatus) -> Metric:
    meaning = "Model calls since midnight in the checklist's time zone."
    gauge = GaugeMetricFamily("ivy_model_calls_today", meaning, labels=["account"])
    today = to_datetime(status.now, status.checklist.settings.timezone).date()
    counts = {"": 0} | {usage.account: usage.calls for usage in board.usage.of_all_accounts(today)}
    for account, calls in counts.items():
        gauge.add_metric([account or "personas"], calls)
    return gauge
