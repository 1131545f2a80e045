"""Words the messages that stand for many incidents: those that came and went, and those of being offline."""

from collections.abc import Sequence

from ivy_heartbeat.alerts.policy import OWN_TITLE, own_notice
from ivy_heartbeat.alerts.routing.facts import notice_in
from ivy_heartbeat.model.clock import wall_time
from ivy_heartbeat.model.job import Job, Notice
from ivy_heartbeat.model.structs import replace
from ivy_heartbeat.model.text import counted, one_line

_TASKS_LISTED = 30


def summing_up(jobs: Sequence[Job], timezone: str) -> Notice:
    """Each job stands for one task. The notice's id stays the same from one try to the next."""
    total = sum(job.came_and_went for job in jobs)
    lines = [_line(job, timezone) for job in jobs[:_TASKS_LISTED]]
    if len(jobs) > len(lines):
        lines.append(f"…and {len(jobs) - len(lines):,} more. See `ivy-heartbeat incidents`")
    latest = max(map(notice_in, jobs), key=lambda notice: notice.id)
    return Notice(
        id=f"{latest.id}-summary-{total}",
        kind="message",
        title=OWN_TITLE,
        status="ok",
        severity="low",
        message="\n".join([f"{counted(total, 'incident')} came and went while notices were held:", *lines]),
        created_at=latest.created_at,
    )


def offline_notice(jobs: Sequence[Job], timezone: str) -> Notice:
    """Stands for the alerts of tasks that could not connect while their channel could not either."""
    first, names = notice_in(jobs[0]), list(dict.fromkeys(notice_in(job).title for job in jobs))
    more = f" and {len(names) - _TASKS_LISTED:,} more" if len(names) > _TASKS_LISTED else ""
    message = (
        f"This machine seems to have been offline from {wall_time(first.created_at, timezone)}. Neither this "
        f"channel nor these tasks could connect: {', '.join(names[:_TASKS_LISTED])}{more}. "
        "They are looked at again, and you get an alert for any that still fails."
    )
    return replace(
        own_notice("message", message, max(job.created_at for job in jobs)), id=f"{first.id}-offline"
    )


def _line(job: Job, timezone: str) -> str:
    notice = notice_in(job)
    start, end = (
        wall_time(at, timezone) for at in (notice.opened_at or notice.created_at, notice.created_at)
    )
    times = "once" if job.came_and_went == 1 else f"{job.came_and_went:,} times"
    return f"{notice.title}: failed {times} between {start} and {end} ({one_line(notice.message, 120)})"
