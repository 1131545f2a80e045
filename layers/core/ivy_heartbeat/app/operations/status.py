"""How the heartbeat is doing, and which notices have not arrived."""

import functools
import re
from collections.abc import Iterable, Iterator
from typing import Literal

from ivy_heartbeat.blackboard.activity import Event, Pulse
from ivy_heartbeat.blackboard.board import Blackboard
from ivy_heartbeat.blackboard.table import Range
from ivy_heartbeat.blackboard.tasks import LoadedChecklist, Rank, RankedName
from ivy_heartbeat.model.checklist import Settings
from ivy_heartbeat.model.clock import MINUTE, format_age
from ivy_heartbeat.model.job import Job
from ivy_heartbeat.model.record import Frozen, replace, time_key, time_of_id
from ivy_heartbeat.model.task import Task, TaskDefinition
from ivy_heartbeat.notices.policy import notice_of_task, why_not_accepted
from ivy_heartbeat.notices.routing.facts import USER_HOLDS

JOBS_EXAMINED = 100

# failing: it is still being tried. unknown: more notices wait than are read, and it may be one of them.
State = Literal["queued", "held", "failing", "given_up", "dropped", "unknown"]

_ENDS: dict[str, State] = {"notice_given_up": "given_up", "notice_dropped": "dropped"}
_SENT = re.compile(r"^sent\b")  # how the summary of a timed task begins when it has queued a message
_EVENTS_READ = 1000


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


class Undelivered(Frozen, kw_only=True):
    """One message on one channel."""

    at: int  # when it was queued, which is also the time of its result and of its findings
    channel: str  # empty if that is not known, or if there is none
    state: State
    why: str
    message: str = ""


class Deliveries:
    """Tells which reminders, briefings and findings have not reached a channel, and why.

    A result that says "sent" has only queued its message. The queue and the log know what became of it.
    Make one for each request: it reads the waiting notices only once.
    """

    def __init__(self, board: Blackboard) -> None:
        self._board = board
        self._now = board.clock()
        self._of_task: dict[str, list[Undelivered]] = {}

    @functools.cached_property
    def waiting(self) -> WaitingNotices:
        return waiting_notices(self._board)

    def waiting_of(self, name: str) -> list[Undelivered]:
        return [self._of_job(job) for job in self._jobs_of({name})]

    def of_task(self, task: Task) -> list[Undelivered]:
        """Gives a reminder's, briefing's or watch's messages that wait, and its latest one if that failed."""
        if not sends_messages(task) or task.state.last_run_at is None:
            return []
        if task.name not in self._of_task:
            found = self.waiting_of(task.name)
            if task.definition.is_timed and _SENT.match(task.state.last_summary):
                found += self._of_latest(task, task.state.last_run_at, found)
            self._of_task[task.name] = found
        return self._of_task[task.name]

    def of_latest_result(self, task: Task) -> list[Undelivered]:
        return [each for each in self.of_task(task) if each.at >= (task.state.last_run_at or 0)]

    def history(self, task: Task, since: int) -> list[Undelivered]:
        """As `of_task`, with all that ended without arriving since then. It reads much more."""
        if not sends_messages(task):
            return []
        ended = [*self._filed_under(task.name, since), *self._filed_under_no_task(since)]
        found = [*_ended(ended, task.name), *self.of_task(task)]
        return list({(each.at, each.channel): each for each in found}.values())

    def of_reminders(self, listed: Iterable[TaskDefinition] = ()) -> list[Undelivered]:
        """Gives the reminders that are due and still wait: the stored ones, and those of these tasks."""
        names = {None, *(each.name for each in listed if not each.instruction)}
        return [self._of_job(job) for job in self._jobs_of(names) if job.notice and job.notice.timed]

    def summary(self, task: Task) -> str:
        """Gives the summary of the task's latest result, with "sent" only if no channel is still owed it."""
        return corrected(task.state.last_summary, self.of_latest_result(task))

    def _jobs_of(self, names: set[str | None]) -> list[Job]:
        return [
            job
            for job in self.waiting.jobs
            if job.notice
            and job.notice.task in names
            and job.notice.kind == "message"
            and not job.came_and_went
        ]

    def _of_job(self, job: Job) -> Undelivered:
        assert job.notice
        return Undelivered(
            at=job.notice.created_at,
            channel=job.channel,
            state="failing" if job.last_error else "held" if job.hold else "queued",
            why=why_waiting(job, self._now),
            message=job.notice.message,
        )

    def _of_latest(self, task: Task, ran_at: int, waiting: list[Undelivered]) -> list[Undelivered]:
        """Looks for signs that the latest message was lost, apart from the jobs that wait."""
        ended = _ended(self._filed_under(task.name, ran_at), task.name)
        if lost := [each for each in ended if each.at >= ran_at]:
            return lost
        if any(each.at >= ran_at for each in waiting):
            return []
        notice = notice_of_task("message", task, "ok", "", ran_at)
        refusals = [why_not_accepted(name, self._settings, notice) for name in task.definition.channels]
        if all(refusals):
            why = next(filter(None, refusals), "the task has no channel")
            return [Undelivered(at=ran_at, channel="", state="dropped", why=why)]
        if not self.waiting.is_complete:
            why = "too many notices are waiting to tell whether it is one of them"
            return [Undelivered(at=ran_at, channel="", state="unknown", why=why)]
        return []

    @functools.cached_property
    def _settings(self) -> Settings:
        return self._board.checklist.get().settings

    def _filed_under(self, name: str, since: int) -> list[Event]:
        page = self._board.events.page(100, task=name, since=since, keep=lambda event: event.type in _ENDS)
        return page.items

    def _filed_under_no_task(self, since: int) -> list[Event]:
        """Reads the part of the log that has dropped notices, without the results that fill the rest."""
        span = Range("event#", start=time_key(since), descending=True, limit=_EVENTS_READ)
        return list(filter(None, map(self._board.events.recover, self._board.table.query(span))))


def sends_messages(task: Task) -> bool:
    return task.definition.is_timed or task.definition.type == "watch"


def verdict(undelivered: list[Undelivered]) -> str:
    """Sums up one message's channels, worst first. Empty if all have it."""
    states = {each.state for each in undelivered}
    if states & {"failing", "given_up", "dropped"}:
        return "not delivered"
    return next(
        (words for words in ("held", "queued") if words in states), "maybe not sent" if states else ""
    )


def corrected(summary: str, undelivered: list[Undelivered]) -> str:
    """Puts what became of a result's message in place of its "sent"."""
    return _SENT.sub(verdict(undelivered) or "sent", summary)


def _ended(events: list[Event], name: str) -> Iterator[Undelivered]:
    for event in events:
        about = event.metadata
        if event.type in _ENDS and about.get("kind") == "message" and about.get("check") == name:
            at, state = time_of_id(about["noticeId"]), _ENDS[event.type]
            yield Undelivered(at=at, channel=about["channel"], state=state, why=about["reason"])
