"""Routes the notices of a task's incidents, so that a channel ends up knowing where things stand.

The queue itself says what a channel has been told. Its first alert of an incident (`Job.opens`) stays there
until it is sent or the incident has ended. So if that alert is not there, the channel knows of the incident.
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from msgspec import Struct

from ivy_heartbeat.alerts.routing.dependencies import Dependencies
from ivy_heartbeat.alerts.routing.facts import Decision, Facts, Hold, drop, hold, notice_in
from ivy_heartbeat.alerts.routing.holds import USER_HOLDS, send_unless_held, user_hold
from ivy_heartbeat.model.clock import MINUTE
from ivy_heartbeat.model.job import Job
from ivy_heartbeat.model.structs import Frozen, replace
from ivy_heartbeat.model.task import Task

NOT_NAMED = "the task does not name this channel any more"
_SUPERSEDED = "a later notice of its task says where things stand"


class WaitingIncident(Struct):
    """The notices of one incident that wait for one channel, oldest first."""

    jobs: list[Job]

    @property
    def alerts(self) -> list[Job]:
        return [job for job in self.jobs if notice_in(job).kind == "alert"]

    @property
    def reminders(self) -> list[Job]:
        return [job for job in self.jobs if notice_in(job).kind == "reminder"]

    @property
    def end(self) -> Job | None:
        return next((job for job in self.jobs if notice_in(job).is_end), None)

    @property
    def untold(self) -> Job | None:
        """The first alert, if the channel is certain not to have it."""
        return next((job for job in self.jobs if job.opens and not job.started), None)

    @property
    def was_held(self) -> bool:
        return any(job.hold in USER_HOLDS or job.given_up for job in self.jobs)


def by_incident(jobs: Sequence[Job]) -> list[WaitingIncident]:
    """Splits one task's notices by incident. Those of format 1 have no incident id, so an end parts them."""
    opened = {notice_in(job).incident_id for job in jobs if job.opens} - {""}
    found: dict[str | int | None, WaitingIncident] = {}
    ends = 0
    for job in jobs:
        notice = notice_in(job)
        key = notice.incident_id if notice.incident_id in opened else ends
        found.setdefault(key, WaitingIncident([])).jobs.append(job)
        ends += notice.is_end
    return list(found.values())


class IncidentRouter(Frozen):
    """Decides on the incident notices of one task."""

    facts: Facts
    dependencies: Dependencies
    check: str | None
    is_critical: bool

    def route(self, jobs: Sequence[Job]) -> Iterator[Decision]:
        incidents = by_incident(jobs)
        for incident, following in zip(incidents, [*incidents[1:], None], strict=True):
            end = incident.end
            if end is None:
                yield from self._while_open(incident)
            elif following and not incident.untold and (end.given_up or self.facts.has_refused(end)):
                # The channel still takes the task to be failing, so it is owed the next incident's end.
                following.jobs = [replace(job, started=job.started or job.opens) for job in following.jobs]
                yield from (drop(job, _SUPERSEDED) for job in incident.jobs)
            else:
                yield from self._after_end(incident, end, is_last=following is None)

    @property
    def _task(self) -> Task | None:
        return self.facts.tasks.get(self.check or "")

    @property
    def _is_named(self) -> bool:
        return self.facts.is_among(self.facts.channels_of(self.check))

    def _while_open(self, incident: WaitingIncident) -> Iterator[Decision]:
        incident_id, task = notice_in(incident.jobs[0]).incident_id, self._task
        if incident_id and not (task and task.state.incident_id == incident_id):
            yield from map(self._without_its_end, incident.jobs)
            return

        alerts = incident.alerts
        if len(alerts) > 1 and (
            alerts[0].hold or alerts[0].given_up or self._alert(alerts[0]).action == "hold"
        ):
            # The first job says what the channel knows, so it stays, and takes over the latest notice.
            for earlier, job in pairwise(alerts):
                yield drop(replace(job, notice=earlier.notice), _SUPERSEDED)
            alerts = [replace(alerts[0], notice=alerts[-1].notice, refused_by=alerts[-1].refused_by)]
        decisions = [self._alert(job) for job in alerts]
        yield from decisions

        reminders = incident.reminders
        if not any(
            each.action != "drop" and each.job.hold not in ("unwanted", "refused") for each in decisions
        ):
            yield from map(self._reminder, reminders[-1:])
            reminders = reminders[:-1]
        yield from (drop(job, "another notice of its task is waiting") for job in reminders)

    def _without_its_end(self, job: Job) -> Decision:
        """The incident is over, and its end is not among the jobs. It may have come since they were read."""
        if job.outlived:
            return drop(job, "its incident is over")
        return Decision("hold", replace(job, outlived=True, not_before=self.facts.now + MINUTE))

    def _alert(self, job: Job) -> Decision:
        facts, task = self.facts, self._task
        if not self._is_named:  # the task's present channels have alerts of their own
            return hold(job, Hold("not named", NOT_NAMED), facts.now) if job.opens else drop(job, NOT_NAMED)
        if reason := facts.why_not_accepted(notice_in(job)):
            return hold(job, Hold("unwanted", reason), facts.now) if job.opens else drop(job, reason)
        if task and not job.started and (why := self.dependencies.hold_of(job, task)):
            return hold(job, why, facts.now)
        return send_unless_held(job, facts, is_critical=self.is_critical, is_open=True)

    def _reminder(self, job: Job) -> Decision:
        task = self._task
        if reason := self.facts.why_not_accepted(notice_in(job)) if self._is_named else NOT_NAMED:
            return drop(job, reason)
        if task and task.state.incident and task.state.incident.acknowledged_at is not None:
            return drop(job, "its incident has been acknowledged")
        if task and (parent := self.dependencies.explaining(job, task)):
            return drop(job, f"it depends on {parent.name}, which is failing")
        return send_unless_held(job, self.facts, is_critical=self.is_critical, is_open=True)

    def _after_end(self, incident: WaitingIncident, end: Job, *, is_last: bool) -> Iterator[Decision]:
        if reason := self._why_needless(incident, end, is_last=is_last):
            yield from (drop(job, reason) for job in incident.jobs)
            return
        yield from (drop(job, "its incident is over") for job in incident.reminders)
        if self._is_named:
            yield from self._on_this_channel(incident, end)
            return

        # The channel still gets the end if it may have had the alert.
        if self.facts.is_set and not incident.untold:
            decisions = list(self._on_this_channel(incident, end))
        else:
            decisions = [drop(job, NOT_NAMED) for job in (*incident.alerts, end)]
        move_to = new_channels(end, self.facts)
        for each in decisions:
            yield replace(each, move_to=move_to) if each.job.opens or each.job.id == end.id else each

    def _why_needless(self, incident: WaitingIncident, end: Job, *, is_last: bool) -> str | None:
        """The reason why nothing at all needs to be said of an incident that has ended, if there is one."""
        task, untold = self._task, incident.untold
        if untold and untold.hold == "not named" and not task:
            return NOT_NAMED
        if untold and (
            self.dependencies.explains_ended(untold, notice_in(end), task)
            if task
            else untold.hold == "parent"
        ):
            return "it failed only while a task that it depends on was failing"
        has_moved_here = not self.facts.is_among(end.addressees)
        if has_moved_here and is_last and task and self.facts.is_among(task.incident_channels):
            return "the channel has been told of a later incident"
        return None

    def _on_this_channel(self, incident: WaitingIncident, end: Job) -> Iterator[Decision]:
        """Decides on the alerts and the end of an incident that is over."""
        facts, untold, alerts = self.facts, incident.untold, incident.alerts
        is_unwanted = untold and facts.why_not_accepted(notice_in(untold))
        is_held = incident.was_held or user_hold(notice_in(end), facts, is_critical=self.is_critical)
        if untold and is_held and not is_unwanted:
            yield from (drop(job, "it came and went while it was held, and is summed up") for job in alerts)
            # `route` merges these, and decides on the one that remains.
            yield Decision("send", _summed_up(alerts[-1], end))
            return

        for job in alerts:
            if reason := facts.why_not_accepted(notice_in(job)):
                yield drop(job, reason)
            elif facts.has_refused(job) or (not job.opens and (is_held or job.hold)):
                yield drop(job, "its incident is over")
            else:
                yield send_unless_held(job, facts, is_critical=self.is_critical)
        # Whoever got the alert gets its end, whatever has become of the severity or the instruction since.
        judged = notice_in(end) if is_unwanted else replace(notice_in(end), severity="critical")
        if reason := facts.why_not_accepted(judged):
            yield drop(end, reason)
        else:
            yield send_unless_held(end, facts, is_critical=self.is_critical)


def new_channels(job: Job, facts: Facts) -> tuple[str, ...]:
    """The present channels of the job's task for which its notice has not been queued."""
    had = {name.lower() for name in (facts.channel, *job.addressees)}
    return tuple(name for name in facts.channels_of(notice_in(job).task) if name.lower() not in had)


def _summed_up(alert: Job, end: Job) -> Job:
    """Turns an incident's end into its task's line in the message that sums up what came and went."""
    line = replace(
        notice_in(end),
        kind="message",
        message=notice_in(alert).message,
        opened_at=notice_in(end).opened_at or notice_in(alert).created_at,
        incident_id=None,
        instruction="",
        notes="",
    )
    return replace(end, notice=line, came_and_went=1, given_up=False, refused_by=None)
