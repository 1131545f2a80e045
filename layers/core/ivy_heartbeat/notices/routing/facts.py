"""What routing decides from, and the form of its decisions."""

from collections import ChainMap
from collections.abc import Iterable, Mapping
from typing import Literal, NamedTuple, cast

from msgspec import field

from ivy_heartbeat.blackboard.job_handling import failing_for
from ivy_heartbeat.blackboard.jobs import Mutes
from ivy_heartbeat.model.checklist import Settings
from ivy_heartbeat.model.clock import DAY
from ivy_heartbeat.model.job import HoldKind, Job, Notice, Untold
from ivy_heartbeat.model.record import Frozen, replace
from ivy_heartbeat.model.schedule import maintenance_until, quiet_until
from ivy_heartbeat.model.task import Task
from ivy_heartbeat.notices.policy import channel_digest, why_not_accepted

# A hold with no end is lifted by a result or an edit, which wakes the queue. This is only a safety net.
_LOOK_AGAIN_AFTER = DAY


class Facts(Frozen, kw_only=True):
    """Everything but the waiting notices that bears on one channel."""

    channel: str
    is_set: bool  # the channel is defined or built in, so it can be tried
    settings: Settings
    mutes: Mutes
    tasks: Mapping[str, Task]  # those of the notices, and those above and below them in `depends_on`
    untold: Mapping[str, Untold] = field(default_factory=dict)  # by incident id
    now: int

    def is_among(self, channels: Iterable[str]) -> bool:
        return self.channel.lower() in map(str.lower, channels)

    def why_not_accepted(self, notice: Notice) -> str | None:
        return why_not_accepted(self.channel, self.settings, notice)

    def has_refused(self, job: Job) -> bool:
        """True if the channel, as it is defined at present, has refused this notice."""
        return job.refused_by is not None and job.refused_by == channel_digest(self.channel, self.settings)

    def task(self, name: str | None) -> Task | None:
        return self.tasks.get(name) if name else None

    def knows_nothing_of(self, incident_id: str | None) -> bool:
        """True if the channel is certain not to have heard of this incident."""
        untold = self.untold.get(incident_id or "")
        return untold is not None and not untold.may_know

    def knowing(self, incident_id: str) -> "Facts":
        """These facts, but with a channel that may know of this incident."""
        untold = self.untold.get(incident_id)
        changed = {incident_id: replace(untold, may_know=True)} if untold else {}
        return replace(self, untold=ChainMap(changed, cast(dict[str, Untold], self.untold)))

    def channels_of(self, name: str | None) -> tuple[str, ...]:
        """Where this task's notices belong. One of no task stays, unless its channel is gone."""
        if task := self.task(name):
            return task.definition.channels
        return (self.channel,) if self.is_set else self.settings.default_channels


class Hold(NamedTuple):
    kind: HoldKind
    reason: str
    until: int | None = None  # None: until something changes


class Decision(Frozen):
    action: Literal["send", "hold", "drop"]
    job: Job  # as it is to be stored or sent
    reason: str = ""
    move_to: tuple[str, ...] = ()  # channels that get the notice in place of this one, or as well
    is_owed_end: bool = False  # the channel takes the task to be failing, so it may as well know the incident


def notice_in(job: Job) -> Notice:
    assert job.notice, "a channel's queue holds only notices"
    return job.notice


def is_stale(job: Job, now: int) -> bool:
    """True if the notice has failed for a day. From then on it counts as held, and holds up no other."""
    return failing_for(job, now) >= DAY


def send(job: Job) -> Decision:
    return Decision("send", replace(job, hold=None, not_before=0) if job.hold else job)


def drop(job: Job, reason: str) -> Decision:
    return Decision("drop", job, reason)


def hold(job: Job, why: Hold, now: int) -> Decision:
    until = why.until
    if until is None:
        is_unchanged = job.hold_reason == why.reason and now < job.not_before <= now + _LOOK_AGAIN_AFTER
        until = job.not_before if is_unchanged else now + _LOOK_AGAIN_AFTER
    return Decision("hold", replace(job, hold=why.kind, hold_reason=why.reason, not_before=until), why.reason)


USER_HOLDS = ("mute", "quiet hours", "maintenance")
REFUSED = "the channel refused it, so it is set aside and offered again now and then"


def user_hold(notice: Notice, facts: Facts, *, is_critical: bool, is_open: bool = False) -> Hold | None:
    """The hold on this notice that ends last, if there is any.

    Maintenance holds only what says that a task is failing, which `is_open` stands for.
    """
    task, settings, now = facts.task(notice.task), facts.settings, facts.now
    holds = []
    if until := facts.mutes.muted_until(
        notice.task or "", task.definition.groups if task else notice.group, now
    ):
        holds.append(Hold("mute", "it is muted", until))
    is_urgent = is_critical or notice.asked_for or notice.timed
    if not is_urgent and (until := quiet_until(settings.quiet_hours, settings.timezone, now)):
        holds.append(Hold("quiet hours", "it is quiet hours", until))
    if is_open and task and (until := maintenance_until(task.definition.maintenance, now)):
        holds.append(Hold("maintenance", "the task is in maintenance", until))
    return max(holds, key=lambda each: each.until or 0, default=None)


def is_muted_or_quiet(notice: Notice, settings: Settings, mutes: Mutes, now: int) -> bool:
    """Whether a mute or quiet hours hold this notice, for callers that are not routing a queue."""
    facts = Facts(channel="", is_set=True, settings=settings, mutes=mutes, tasks={}, now=now)
    return user_hold(notice, facts, is_critical=notice.severity == "critical") is not None


def send_unless_held(job: Job, facts: Facts, *, is_critical: bool, is_open: bool = False) -> Decision:
    """The last step for a notice that the channel should get."""
    notice = notice_in(job)
    if facts.has_refused(job) and job.hold == "refused" and facts.now < job.not_before:
        return hold(job, Hold("refused", REFUSED, job.not_before), facts.now)
    why = user_hold(notice, facts, is_critical=is_critical, is_open=is_open)
    return hold(job, why, facts.now) if why else send(job)
