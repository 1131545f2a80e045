"""Decides what a result means for a task's incident, and whether anyone is told. Pure."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import islice

from ivy_heartbeat.alerts.reminders import is_reminder_due
from ivy_heartbeat.model.checklist import Problem
from ivy_heartbeat.model.clock import DAY
from ivy_heartbeat.model.job import CHANNEL_QUEUE, Job, Notice, NoticeKind
from ivy_heartbeat.model.record import new_id
from ivy_heartbeat.model.result import Result
from ivy_heartbeat.model.task import Incident, Task, cause_digest

MAX_CAUSES = 2000
FORGET_CAUSE_AFTER = DAY
_PROBLEMS_PER_NOTICE = 10


@dataclass(frozen=True)
class Verdict:
    failures: int
    incident: Incident | None
    tell: NoticeKind | None = None


def judge(task: Task, result: Result, now: int) -> Verdict:
    """The task's count of failures and its incident after this result, and the notice to send, if any."""
    incident = task.state.incident
    if result.status == "ok":
        return Verdict(0, None, "recovered" if incident else None)

    failures = task.state.failures + 1
    causes = dict.fromkeys(_digests(result), now)
    if incident is None:
        if failures < task.definition.alert_after:
            return Verdict(failures, None)
        return Verdict(failures, Incident(id=new_id(now), opened_at=now, told_at=now, causes=causes), "alert")

    has_new_cause = not causes.keys() <= incident.causes.keys()
    incident = replace(incident, causes=_remembered(incident.causes, causes, result, now))
    if has_new_cause:
        return Verdict(failures, replace(incident, told_at=now), "alert")

    if is_reminder_due(task, incident.told_at, now):
        return Verdict(failures, replace(incident, told_at=now), "reminder")
    return Verdict(failures, incident)


def notice_of_result(kind: NoticeKind, task: Task, result: Result, now: int) -> Notice:
    return Notice(
        id=new_id(now),
        kind=kind,
        check=task.name,
        status=result.status,
        severity=task.definition.severity,
        message=result.message if kind == "message" else result.summary,
        created_at=now,
        timed=kind == "message" and task.definition.is_timed,
        description=task.definition.description,
        notes=task.definition.notes if task.definition.send_notes else "",
        group=task.definition.group,
        instruction=task.definition.instruction,
        findings=result.findings if kind == "message" else (),
    )


def notice_of_problems(known: Sequence[Problem], found: Sequence[Problem], now: int) -> Notice | None:
    """One notice for all the new problems in the checklist that stop a task or a channel."""
    told = {_identity(problem) for problem in known}
    new = [problem for problem in found if problem.stops and _identity(problem) not in told]
    if not new:
        return None
    lines = [problem.located("checklist") for problem in new[:_PROBLEMS_PER_NOTICE]]
    if len(new) > len(lines):
        lines.append("There are more. See them with `ivy-heartbeat validate`")
    return checklist_notice("\n".join(lines), now)


def checklist_notice(message: str, now: int) -> Notice:
    return Notice(
        id=new_id(now),
        kind="alert",
        check="checklist",
        status="error",
        severity="high",
        message=message,
        created_at=now,
    )


def delivery_jobs(notice: Notice, channels: Iterable[str]) -> list[Job]:
    """One job for each channel, which sends the notice on it."""
    return [
        Job(
            id=notice.id,
            queue=CHANNEL_QUEUE + channel,
            next_step="DeliverNotice",
            created_at=notice.created_at,
            notice=notice,
        )
        for channel in dict.fromkeys(channels)
    ]


def _digests(result: Result) -> list[str]:
    """A short hash of each of the result's causes, or of its status if it names none."""
    return [cause_digest(cause) for cause in result.causes[:MAX_CAUSES] or (result.status,)]


def _remembered(known: dict[str, int], present: dict[str, int], result: Result, now: int) -> dict[str, int]:
    """The causes to remember. Past ones stay for a day, so that alternating causes are each told once."""
    # An `error` result could not look, so it is no evidence that an earlier cause has gone.
    oldest = now - FORGET_CAUSE_AFTER if result.status == "alert" else 0
    past = (
        (cause, seen_at) for cause, seen_at in known.items() if cause not in present and seen_at >= oldest
    )
    return present | dict(islice(past, MAX_CAUSES - len(present)))


def _identity(problem: Problem) -> tuple[str, str]:
    """Identifies a problem without its line numbers, so that one which has only moved is not new."""
    return problem.name, re.sub(r"\d+", "", problem.message)
