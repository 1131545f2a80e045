"""Does what a queued message asks for."""

from ivy_heartbeat.beat.report import Report
from ivy_heartbeat.beat.runtime import Budget, Runtime
from ivy_heartbeat.beat.tick import TickOptions, evaluate_batch, tick
from ivy_heartbeat.blackboard.sync import SYNC_QUEUE
from ivy_heartbeat.model.errors import IvyError
from ivy_heartbeat.model.job import CHANNEL_QUEUE, PERSONA_QUEUE
from ivy_heartbeat.model.lazy import load
from ivy_heartbeat.model.message import Message

# Where each type of queue is defined, by the start of its name. Loaded on use, since most ticks have no job.
_QUEUE_TYPES = {
    CHANNEL_QUEUE: "ivy_heartbeat.alerts.delivery:QUEUE_TYPE",
    PERSONA_QUEUE: "ivy_heartbeat.persona.jobs:QUEUE_TYPE",
    SYNC_QUEUE: "ivy_heartbeat.brain.sync:QUEUE_TYPE",
}


def handle_message(runtime: Runtime, message: Message, budget: Budget) -> Report | None:
    """Does the work. Gives the report if that work was to evaluate tasks."""
    if message.kind == "jobs":
        _run_jobs(runtime, message.queue, budget)
        return None
    if message.kind == "tick":
        report = tick(runtime, TickOptions(budget=budget))
    else:
        report = evaluate_batch(runtime, message.tasks, budget, message.tick_at)
    if report.failures:
        raise IvyError(report.failure)
    return report


def _run_jobs(runtime: Runtime, queue: str, budget: Budget) -> None:
    from ivy_heartbeat.jobs.queue_type import QueueType
    from ivy_heartbeat.jobs.runner import run_queue

    prefix, colon, _ = queue.partition(":")
    place = _QUEUE_TYPES.get(prefix + colon)
    queue_type = load(place) if place else QueueType(handlers={})  # with no handler, each job is given up
    run_queue(queue, queue_type, runtime.board, runtime.host, runtime.message_queue, budget.remaining)
