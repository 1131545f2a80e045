"""Does what a queued message asks for."""

from collections.abc import Iterable

from ivy_heartbeat.beat.handover import hand_over_jobs
from ivy_heartbeat.beat.report import Report
from ivy_heartbeat.beat.runtime import Budget, Runtime
from ivy_heartbeat.beat.tick import TickOptions, evaluate_batch, tick
from ivy_heartbeat.blackboard.jobs import HeldLane
from ivy_heartbeat.blackboard.sync import SYNC_LANE
from ivy_heartbeat.model.errors import IvyError
from ivy_heartbeat.model.job import PERSONA_LANE
from ivy_heartbeat.model.message import Message


def handle_message(runtime: Runtime, message: Message, budget: Budget) -> Report | None:
    """Gives the report, if the message had tasks evaluated."""
    if message.kind == "lane":
        _work_off(runtime, message.lane, budget)
        return None
    if message.kind == "tick":
        report = tick(runtime, TickOptions(budget=budget))
    else:
        report = evaluate_batch(runtime, message.tasks, budget)
    if report.failures:
        raise IvyError(report.failure)
    return report


def _work_off(runtime: Runtime, lane: str, budget: Budget) -> None:
    jobs = runtime.board.jobs
    seen: set[str] = set()
    # A message for a job that comes while the lane is held is turned away, so look again after letting go.
    while ready := {job.id for job in jobs.in_lane(lane) if job.not_before <= runtime.clock()} - seen:
        seen |= ready
        with jobs.hold(lane) as held:
            if held is None or budget.remaining() <= 0:
                return
            lanes_with_new_jobs = _work(runtime, held, budget)
        hand_over_jobs(runtime, lanes_with_new_jobs)


def _work(runtime: Runtime, lane: HeldLane, budget: Budget) -> Iterable[str]:
    # Imported here, since most ticks have no job.
    if lane.name.startswith(PERSONA_LANE):
        from ivy_heartbeat.persona.worker import work_off

        return work_off(lane, runtime.board, runtime.host, budget.remaining)
    if lane.name == SYNC_LANE:
        from ivy_heartbeat.brain import sync

        sync.work_off(lane, runtime.board, runtime.host, budget.remaining)
        return ()
    from ivy_heartbeat.alerts.delivery import deliver

    deliver(lane, runtime.board, runtime.host, budget.remaining)
    return ()
