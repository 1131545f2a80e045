"""Makes notices, and the jobs that take them to their channels. Pure."""

import hashlib
import re
from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple, get_args

from msgspec.structs import astuple

from ivy_heartbeat.blackboard.activity import new_event
from ivy_heartbeat.blackboard.board import Blackboard
from ivy_heartbeat.blackboard.spans import with_history
from ivy_heartbeat.blackboard.table import Conflict, Write
from ivy_heartbeat.model.checklist import Problem, Settings
from ivy_heartbeat.model.clock import MINUTE, format_duration
from ivy_heartbeat.model.job import CHANNEL_QUEUE, Job, Notice, NoticeKind, Untold
from ivy_heartbeat.model.record import JsonObject, new_id, replace
from ivy_heartbeat.model.result import Result
from ivy_heartbeat.model.schedule import lies_ahead
from ivy_heartbeat.model.task import MAX_CHANNELS, Severity, Status, Task, TaskDefinition, TaskState
from ivy_heartbeat.model.text import one_line
from ivy_heartbeat.notices.incidents import STEADY_FOR, Verdict

_SEVERITIES = get_args(Severity)  # lowest first


def accepts(channel_name: str, settings: Settings, notice: Notice) -> bool:
    """Whether the channel takes this notice, going by `kinds`, `min_severity` and the rule for agents.

    A channel that is built in or not set takes everything.
    """
    return why_not_accepted(channel_name, settings, notice) is None


def why_not_accepted(channel_name: str, settings: Settings, notice: Notice) -> str | None:
    """The reason why the channel does not take this notice, or None if it does."""
    channel = settings.channel(channel_name)
    if channel is None:
        return None
    if channel.is_agent and (not notice.instruction or notice.persona_id):
        return "an agent's channel takes only notices of tasks that have an instruction"
    if channel.kinds and notice.kind not in channel.kinds:
        return f"the channel's kinds do not include {notice.kind}"
    is_below = _SEVERITIES.index(notice.severity) < _SEVERITIES.index(channel.min_severity)
    if is_below and notice.kind != "message":
        return f"the channel's min_severity is {channel.min_severity}"
    return None


def is_agent_channel(channel_name: str, settings: Settings) -> bool:
    """Whether a notice on this channel sets an agent to work."""
    channel = settings.channel(channel_name)
    return channel is not None and channel.is_agent


def channel_digest(channel_name: str, settings: Settings) -> str:
    """A short text that changes when the channel's definition does. Empty if the settings have none."""
    channel = settings.channel(channel_name)
    return hashlib.blake2s(ascii(astuple(channel)).encode(), digest_size=8).hexdigest() if channel else ""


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


Fate = Literal["sent", "held", "dropped", "moved", "refused", "given_up"]

SENT_EVENT = "notice_sent"
_VERBS = {"refused": "set aside", "given_up": "gave up"}


def notice_event(board: Blackboard, fate: Fate, job: Job, reason: str, when: str = "") -> Write:
    """An event of the type `notice_<fate>`. One for a notice that failed is an error, and keeps its text.

    Only errors are filed under the task, so that its own log stays a list of its results.
    """
    notice = job.notice
    assert notice
    what = "summary of what came and went" if job.came_and_went else f"{notice.kind} notice"
    summary = f"{_VERBS.get(fate, fate)} the {what} for {notice.title} on '{job.channel}'{when}: {reason}"
    failure: JsonObject = {"status": "error", "message": notice.message} if fate in _VERBS else {}
    routine = {"routine": True} if fate == "sent" and not (job.hold_reason or job.last_error) else {}
    event = new_event(
        f"notice_{fate}",
        one_line(summary, 700),
        board.clock(),
        actor="ivy-heartbeat",
        task=notice.task if failure else None,
        check=notice.title,
        channel=job.channel,
        noticeId=notice.id,
        kind=notice.kind,
        reason=one_line(reason, 300),
        **failure | routine,
    )
    return board.events.put(event)


# A task may be missing only because the checklist was read while it was being saved.
CLOSE_REMOVED_AFTER = 10 * MINUTE


class Reviewed(NamedTuple):
    state: TaskState
    writes: list[Write]  # commit these with the state
    queues: set[str]  # that get new jobs


def marked_for_review(state: TaskState, stored: TaskDefinition | None, now: int) -> TaskState:
    """Has a tick look at the open incident of a task that is being changed. `stored` is as it was before."""
    if state.incident is None:
        return replace(state, review_at=None, removed_definition=None)
    if state.incident.channels is None and stored:
        state = replace(state, incident=replace(state.incident, channels=stored.channels))
    if state.standing != "removed":
        return replace(state, review_at=0, removed_definition=None)
    kept = replace(stored or TaskDefinition(name=state.name, type="unknown"), config={}, revision=None)
    return replace(state, review_at=now + CLOSE_REMOVED_AFTER, removed_definition=kept)


def is_review_due(state: TaskState, now: int) -> bool:
    at = state.review_at
    return at is not None and (at <= now or lies_ahead(at - CLOSE_REMOVED_AFTER, now))


def review_incidents(board: Blackboard, names: Sequence[str]) -> set[str]:
    """Reviews those of these tasks that are due for it, and gives the queues that have new jobs.

    A task that changes meanwhile stays marked, and the next tick reviews it.
    """
    now = board.clock()
    due = [task for task in board.tasks.get_with_removed(names) if is_review_due(task.state, now)]
    reviews = [reviewed(board, task, now) for task in due]
    commits = [[board.tasks.states.put(each.state), *each.writes] for each in reviews]
    for failure in board.table.commit_each(commits):
        if failure and not isinstance(failure, Conflict):
            raise failure
    return {queue for each in reviews for queue in each.queues}


def reviewed(board: Blackboard, task: Task, now: int) -> Reviewed:
    """Closes the incident of a task that is disabled or gone, or tells it to channels that were added."""
    state, incident = replace(task.state, review_at=None, removed_definition=None), task.state.incident
    jobs: list[Job] = []
    writes: list[Write] = []
    if incident and state.standing in ("disabled", "removed"):
        what = "disabled" if state.standing == "disabled" else "removed from the checklist"
        notice = notice_of_incident("closed", task, _status(state), f"the task was {what}", now)
        jobs = delivery_jobs(notice, task.incident_channels)
        state, writes = with_history(board, task, replace(state, incident=None, failures=0), now)
    elif incident and state.standing == "scheduled":
        known = {name.lower() for name in task.incident_channels}
        added = tuple(name for name in task.definition.channels if name.lower() not in known)
        summary = (
            state.last_summary if state.is_failing else "it passes, but has not yet counted as recovered"
        )
        jobs = delivery_jobs(notice_of_incident("alert", task, _status(state), summary, now), added)
        channels = (*task.incident_channels, *added)[-2 * MAX_CHANNELS :]  # its end must fit one transaction
        before = replace(state, incident=replace(incident, channels=task.incident_channels))
        state = replace(state, incident=replace(incident, channels=channels))
        writes = list(map(board.untold.put, untold_records(before, state)))
    return Reviewed(state, [*writes, *map(board.jobs.put, jobs)], {job.queue for job in jobs})


def _status(state: TaskState) -> Status:
    return "error" if state.last_status == "error" else "alert"
