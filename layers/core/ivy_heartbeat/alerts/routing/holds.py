"""The holds that the user has asked for: mutes, quiet hours and maintenance."""

from ivy_heartbeat.alerts.routing.facts import Decision, Facts, Hold, hold, notice_in, send
from ivy_heartbeat.blackboard.mutes import Mutes
from ivy_heartbeat.model.checklist import Settings
from ivy_heartbeat.model.job import Job, Notice
from ivy_heartbeat.schedule.hours import quiet_until
from ivy_heartbeat.schedule.maintenance import maintenance_until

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
