"""Decides which of a channel's notices go now, which wait and which are dropped, and says why. Pure.

Mutes, quiet hours, maintenance, dependencies, gathering and collapsing are all decided in this package.
"""

from collections.abc import Iterator, Sequence

from ivy_heartbeat.model.job import Job
from ivy_heartbeat.model.record import replace
from ivy_heartbeat.notices.routing.dependencies import Dependencies
from ivy_heartbeat.notices.routing.facts import Decision, Facts, drop, notice_in, send_unless_held
from ivy_heartbeat.notices.routing.incidents import NOT_NAMED, IncidentRouter, new_channels

# How long a beat keeps new notices from the workers while other checks still run, so that one outage is one
# message. The usual wait is a little over the default timeout.
GATHER_SECONDS = 35
GATHER_CRITICAL_SECONDS = 2


def route(jobs: Sequence[Job], facts: Facts) -> list[Decision]:
    """Gives one decision for each of a channel's jobs, in their order, which must be oldest first."""
    unique, decisions = _without_copies(jobs)
    by_task: dict[str | None, list[Job]] = {}
    for job in unique:
        by_task.setdefault(notice_in(job).task, []).append(_up_to_date(job, facts))
    dependencies = Dependencies([job for own in by_task.values() for job in own], facts)
    for name, own in by_task.items():
        decisions += (
            _with_affected(each, facts, dependencies) for each in _route_task(name, own, facts, dependencies)
        )
    order = {job.id: position for position, job in enumerate(jobs)}
    return sorted(decisions, key=lambda decision: order[decision.job.id])


def gather_seconds(new_jobs: Sequence[Job]) -> int:
    """How long these jobs may wait for the other results of their beat."""
    notices = (job.notice for job in new_jobs if job.notice)
    is_critical = any(notice.severity == "critical" and not notice.is_end for notice in notices)
    return GATHER_CRITICAL_SECONDS if is_critical else GATHER_SECONDS


def _route_task(
    name: str | None, jobs: list[Job], facts: Facts, dependencies: Dependencies
) -> Iterator[Decision]:
    # When a critical notice skips quiet hours, its task's other notices do too, so that they stay in order.
    is_critical = any(notice_in(job).severity == "critical" and not job.came_and_went for job in jobs)
    about_incidents = [job for job in jobs if notice_in(job).incident_id is not None]
    sums = [job for job in jobs if job.came_and_went]
    if about_incidents:
        for decision in IncidentRouter(facts, dependencies, name, is_critical).route(about_incidents):
            if decision.job.came_and_went:
                sums.append(decision.job)
            else:
                yield decision
    messages = [job for job in jobs if notice_in(job).incident_id is None and not job.came_and_went]
    latest = max((job.id for job in messages if notice_in(job).supersedes), default="")
    for job in messages:
        if notice_in(job).supersedes and job.id < latest and not job.command_started:
            yield drop(job, "a later message of its task takes its place")
        else:
            yield _route_message(job, facts, is_critical=is_critical)
    if sums:  # one job for each task, so that a long mute does not make the queue grow
        first, last = sums[0], sums[-1]
        yield from (drop(job, "") for job in sums[1:])
        notice = replace(notice_in(last), opened_at=notice_in(first).opened_at)
        merged = replace(first, notice=notice, came_and_went=sum(job.came_and_went for job in sums))
        yield _route_message(merged, facts, is_critical=False)


def _route_message(job: Job, facts: Facts, *, is_critical: bool) -> Decision:
    """Decides on a notice that stands alone: a message, or an alert about the checklist or the heartbeat."""
    notice = notice_in(job)
    if not facts.is_among(facts.channels_of(notice.task)):
        return Decision("drop", job, NOT_NAMED, move_to=new_channels(job, facts))
    if reason := facts.why_not_accepted(notice):
        return drop(job, reason)
    return send_unless_held(job, facts, is_critical=is_critical)


def _without_copies(jobs: Sequence[Job]) -> tuple[list[Job], list[Decision]]:
    """Drops the second copy of a notice that has moved here from two channels."""
    first: dict[tuple[str, str], Job] = {}  # by kind too, since a summary has the id of the end it stands for
    for job in jobs:
        first.setdefault((notice_in(job).id, notice_in(job).kind), job)
    unique, kept = list(first.values()), {job.id for job in first.values()}
    copies = [job for job in jobs if job.id not in kept]
    return unique, [drop(job, "the channel gets another copy of it") for job in copies]


def _up_to_date(job: Job, facts: Facts) -> Job:
    """Gives an incident's alert its task's present severity and instruction."""
    notice, task = notice_in(job), facts.task(notice_in(job).task)
    if task is None or notice.incident_id is None or notice.is_end:
        return job
    definition = task.definition
    return replace(
        job, notice=replace(notice, severity=definition.severity, instruction=definition.instruction)
    )


def _with_affected(decision: Decision, facts: Facts, dependencies: Dependencies) -> Decision:
    notice = notice_in(decision.job)
    task = facts.task(notice.task)
    if decision.action != "send" or notice.kind not in ("alert", "reminder") or not task:
        return decision
    counted = replace(notice, affected=dependencies.affected_by(task))
    return replace(decision, job=replace(decision.job, notice=counted))
