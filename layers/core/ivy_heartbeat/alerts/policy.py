"""Makes notices, and the jobs that take them to their channels. Pure."""

import re
from collections.abc import Iterable, Sequence

from ivy_heartbeat.alerts.incidents import STEADY_FOR, Verdict
from ivy_heartbeat.model.checklist import Problem
from ivy_heartbeat.model.clock import format_duration
from ivy_heartbeat.model.job import CHANNEL_QUEUE, Job, Notice, NoticeKind, Untold
from ivy_heartbeat.model.record import new_id
from ivy_heartbeat.model.result import Result
from ivy_heartbeat.model.status import Status
from ivy_heartbeat.model.structs import replace
from ivy_heartbeat.model.task import Task, TaskState

OWN_TITLE = "heartbeat"  # of the notices in which ivy-heartbeat speaks of itself
_PROBLEMS_PER_NOTICE = 10
_FLAPPING = f"It is flapping, so it counts as failing until it has passed for {format_duration(STEADY_FOR)}"


def jobs_of_result(task: Task, verdict: Verdict, result: Result, now: int) -> list[Job]:
    """The jobs that tell of a result: what it did to the incident, and its own message."""
    jobs = []
    if verdict.tell == "recovered":  # also to channels that the task has stopped naming
        notice = notice_of_incident("recovered", task, result.status, result.summary, now)
        jobs += delivery_jobs(notice, task.incident_channels)
    elif verdict.tell:
        after = Task(task.definition, verdict.state)
        notice = notice_of_incident(verdict.tell, after, result.status, result.summary, now)
        named = {name.lower() for name in task.definition.channels}
        channels = [name for name in after.incident_channels if name.lower() in named]
        jobs += delivery_jobs(notice, channels)
    if result.message:
        notice = notice_of_task("message", task, result.status, result.message, now)
        is_timed = task.definition.is_timed
        notice = replace(notice, timed=is_timed, supersedes=is_timed, findings=result.findings)
        jobs += delivery_jobs(notice, task.definition.channels)
    return jobs


def untold_records(before: TaskState, after: TaskState, *, is_offline: bool = False) -> list[Untold]:
    """A record for each channel that this change adds to the task's incident. Commit them with its alerts."""
    if after.incident is None or (before.incident and before.incident.channels is None):
        return []
    had = before.incident.channels or () if before.incident else ()
    return [
        Untold(channel=channel, incident_id=after.incident_id, offline="task" if is_offline else None)
        for channel in dict.fromkeys(after.incident.channels or ())
        if channel not in had
    ]


def notice_of_task(kind: NoticeKind, task: Task, status: Status, message: str, now: int) -> Notice:
    return Notice(
        id=new_id(now),
        kind=kind,
        task=task.name,
        title=task.name,
        status=status,
        severity=task.definition.severity,
        message=message,
        created_at=now,
        description=task.definition.description,
        notes=task.definition.notes if task.definition.send_notes else "",
        group=task.definition.group,
        instruction=task.definition.instruction,
    )


def notice_of_incident(kind: NoticeKind, task: Task, status: Status, message: str, now: int) -> Notice:
    """A notice about the incident that is open in this task's state."""
    incident = task.state.incident
    assert incident
    if kind == "alert" and incident.is_flapping:
        message = f"{message.rstrip('.')}. {_FLAPPING}"
    notice = notice_of_task(kind, task, status, message, now)
    is_warning = task.state.outage is None
    return replace(
        notice, incident_id=task.state.incident_id, opened_at=incident.opened_at, is_warning=is_warning
    )


def notice_of_problems(known: Sequence[Problem], found: Sequence[Problem], now: int) -> Notice | None:
    """One notice for the checklist's new problems that stop a task or a channel, or ignore a key."""
    told = {_identity(problem) for problem in known}
    new = [
        problem for problem in found if (problem.stops or problem.is_told) and _identity(problem) not in told
    ]
    if not new:
        return None
    lines = [problem.located("checklist") for problem in new[:_PROBLEMS_PER_NOTICE]]
    if len(new) > len(lines):
        lines.append("There are more. See them with `ivy-heartbeat validate`")
    return checklist_notice("\n".join(lines), now)


def checklist_notice(message: str, now: int) -> Notice:
    return own_notice("alert", message, now, title="checklist")


def own_notice(kind: NoticeKind, message: str, now: int, *, title: str = OWN_TITLE) -> Notice:
    """A notice that belongs to no task, and stays on the channels for which it is queued."""
    return Notice(
        id=new_id(now),
        kind=kind,
        title=title,
        status="error" if kind == "alert" else "ok",
        severity="medium" if kind == "message" else "high",
        message=message,
        created_at=now,
    )


def delivery_jobs(notice: Notice, channels: Iterable[str]) -> list[Job]:
    """One job for each channel, which sends the notice on it."""
    addressees = tuple(dict.fromkeys(channels))
    return [
        Job(
            id=notice.id,
            queue=CHANNEL_QUEUE + channel,
            next_step="DeliverNotice",
            created_at=notice.created_at,
            notice=notice,
            addressees=addressees,
        )
        for channel in addressees
    ]


def _identity(problem: Problem) -> tuple[str, str]:
    """Identifies a problem without its line numbers, so that one which has only moved is not new."""
    return problem.name, re.sub(r"\d+", "", problem.message)
