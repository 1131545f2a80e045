"""Does what a queued message asks for."""

from collections.abc import Iterable

from ivy_heartbeat.beat.handover import hand_over_jobs
from ivy_heartbeat.beat.report import Report
from ivy_heartbeat.beat.runtime import Budget, Runtime
from ivy_heartbeat.beat.tick import TickOptions, evaluate_batch, tick
from ivy_heartbeat.blackboard.jobs import HeldQueue
from ivy_heartbeat.blackboard.sync import SYNC_QUEUE
from ivy_heartbeat.model.errors import IvyError
from ivy_heartbeat.model.job import PERSONA_QUEUE
from ivy_heartbeat.model.message import Message


def handle_message(runtime: Runtime, message: Message, budget: Budget) -> Report | None:
    """Gives the report, if the message had tasks evaluated."""
    if message.kind == "jobs":
        _process(runtime, message.queue, budget)
        return None
    if message.kind == "tick":
        report = tick(runtime, TickOptions(budget=budget))
    else:
        report = evaluate_batch(runtime, message.tasks, budget)
    if report.failures:
        raise IvyError(report.failure)
    return report


def _process(runtime: Runtime, queue: str, budget: Budget) -> None:
    jobs = runtime.board.jobs
    seen: set[str] = set()
    # A message for a job that comes while the queue is held is turned away, so look again after letting go.
    while ready := {job.id for job in jobs.in_queue(queue) if job.not_before <= runtime.clock()} - seen:
        seen |= ready
        with jobs.hold(queue) as held:
            if held is None or budget.remaining() <= 0:
                return
            queues_with_new_jobs = _work(runtime, held, budget)
        hand_over_jobs(runtime, queues_with_new_jobs)


def _work(runtime: Runtime, queue: HeldQueue, budget: Budget) -> Iterable[str]:
    # Imported here, since most ticks have no job.
    if queue.name.startswith(PERSONA_QUEUE):
        from ivy_heartbeat.persona.jobs import process

        return process(queue, runtime.board, runtime.host, budget.remaining)
    if queue.name == SYNC_QUEUE:
        from ivy_heartbeat.brain import sync

        sync.process(queue, runtime.board, runtime.host, budget.remaining)
        return ()
    from ivy_heartbeat.alerts.delivery import deliver

    deliver(queue, runtime.board, runtime.host, budget.remaining)
    return ()
