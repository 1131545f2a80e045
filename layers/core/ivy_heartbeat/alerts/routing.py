"""Decides which of a channel's notices go now, which wait, and which are not worth sending. Pure."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from ivy_heartbeat.blackboard.mutes import EVERYTHING
from ivy_heartbeat.model.checklist import Settings
from ivy_heartbeat.model.job import Job, Notice
from ivy_heartbeat.schedule.hours import quiet_until


@dataclass
class Routing:
    ready: list[Job] = field(default_factory=list)
    held: list[tuple[Job, int]] = field(default_factory=list)  # each with the time at which its hold ends
    dropped: list[Job] = field(default_factory=list)  # reminders that another notice makes needless


def notice_in(job: Job) -> Notice:
    assert job.notice, "a channel's queue holds only notices"
    return job.notice


def route(jobs: Sequence[Job], settings: Settings, mutes: Mapping[str, int], now: int) -> Routing:
    """Sorts jobs, given oldest first, into ready, held and dropped. Each list keeps their order."""
    notices = [notice_in(job) for job in jobs]
    quiet_ends = quiet_until(settings.quiet_hours, settings.timezone, now) or 0
    newest = {notice.check: notice.id for notice in notices}
    with_alert_or_recovery = {notice.check for notice in notices if notice.kind in ("alert", "recovered")}
    # When a critical notice skips quiet hours, its task's other notices do too, so that they stay in order.
    critical = {notice.check for notice in notices if notice.severity == "critical"}

    routing = Routing()
    for job, notice in zip(jobs, notices, strict=True):
        check = notice.check
        urgent = notice.asked_for or check in critical
        until = max(mutes.get(check, 0), mutes.get(EVERYTHING, 0), 0 if urgent else quiet_ends)
        if notice.kind == "reminder" and (check in with_alert_or_recovery or notice.id != newest[check]):
            routing.dropped.append(job)
        elif until > now:
            routing.held.append((job, until))
        else:
            routing.ready.append(job)
    return routing
