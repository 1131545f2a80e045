"""How the heartbeat is doing, at a cost that does not grow with the tasks' records."""

from ivy_heartbeat.alerts.routing.holds import USER_HOLDS
from ivy_heartbeat.blackboard.board import Blackboard
from ivy_heartbeat.blackboard.checklist import LoadedChecklist
from ivy_heartbeat.blackboard.tasks import Rank, RankedName
from ivy_heartbeat.model.activity import Pulse
from ivy_heartbeat.model.clock import MINUTE, format_age
from ivy_heartbeat.model.job import Job
from ivy_heartbeat.model.structs import Frozen, replace

JOBS_EXAMINED = 100


class HeartbeatStatus(Frozen):
    now: int
    checklist: LoadedChecklist
    pulse: Pulse
    ranked: list[RankedName]  # every task's name, trouble first
    failure: str = ""  # why ticks keep failing; empty while they work

    @property
    def running(self) -> bool:
        allowed = max(3 * self.checklist.settings.tick_ms, 3 * MINUTE)
        ticked_at = self.pulse.last_tick_at
        return not self.failure and ticked_at is not None and abs(self.now - ticked_at) <= allowed

    @property
    def task_count(self) -> int:
        return len(self.ranked)

    @property
    def enabled_count(self) -> int:
        return sum(each.rank not in (Rank.FAULTY, Rank.DISABLED) for each in self.ranked)


def heartbeat_status(board: Blackboard) -> HeartbeatStatus:
    return replace(tick_status(board), ranked=board.tasks.ranked())


def tick_status(board: Blackboard) -> HeartbeatStatus:
    """Gives the status with no tasks in it, for a caller that asks only whether ticks succeed."""
    pulse = board.pulse.get()
    outage = board.outage_file.read() or pulse.outage
    failure = outage.reason if outage and outage.lasting else ""
    return HeartbeatStatus(board.clock(), board.checklist.get(), pulse, [], failure)


class WaitingNotices(Frozen):
    jobs: list[Job]  # those that a channel has failed to take come first
    is_complete: bool

    @property
    def failing_channels(self) -> list[str]:
        return list(dict.fromkeys(job.channel for job in self.jobs if job.last_error))


def waiting_notices(board: Blackboard) -> WaitingNotices:
    """Reads the oldest notices that have not been sent."""
    page = board.jobs.waiting(JOBS_EXAMINED)
    jobs = [job for job in page.items if job.notice]
    return WaitingNotices(sorted(jobs, key=lambda job: not job.last_error), not page.cursor)


def failing_agents(board: Blackboard) -> list[str]:
    """A line for each task whose agent's command failed at its last run."""
    troubles = [each for each in board.channel_troubles.all() if each.kind == "command"]
    in_use = {
        task.name: task.definition.channels for task in board.tasks.get_many([each.task for each in troubles])
    }
    return [
        f"the agent '{each.channel}' failed for {each.task}: {each.reason}"
        for each in troubles
        if each.channel in in_use.get(each.task, ())
    ]


def why_waiting(job: Job, now: int) -> str:
    """Says why a notice has not been sent and, if that is known, when it will be."""
    error = f" ({job.last_error})" if job.last_error else ""
    if job.hold and job.hold not in USER_HOLDS:  # it ends with a result or an edit, and not at a known time
        return f"held: {job.hold_reason}{error}"
    if job.not_before <= now:
        return f"at the next tick{error}"
    wait = format_age(job.not_before - now)
    if job.hold:
        return f"held for {wait}: {job.hold_reason}{error}"
    return f"next try in {wait}{error}" if error else f"held for {wait}"
