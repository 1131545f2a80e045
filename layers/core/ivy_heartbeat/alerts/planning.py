"""Reads what routing needs, and turns its decisions into a plan for the job runner."""

from collections.abc import Callable, Iterable, Iterator, Sequence

from ivy_heartbeat.alerts.notice_events import notice_event
from ivy_heartbeat.alerts.routing import route
from ivy_heartbeat.alerts.routing.facts import Decision, Facts, is_stale, notice_in
from ivy_heartbeat.alerts.routing.holds import USER_HOLDS
from ivy_heartbeat.alerts.sending import Sender
from ivy_heartbeat.blackboard.board import Blackboard
from ivy_heartbeat.blackboard.table import Write
from ivy_heartbeat.jobs.attempt import JobContext
from ivy_heartbeat.jobs.queue_type import Plan
from ivy_heartbeat.model.job import CHANNEL_QUEUE, Job, Untold
from ivy_heartbeat.model.record import new_token
from ivy_heartbeat.model.structs import replace
from ivy_heartbeat.model.task import Task


def plan_delivery(context: JobContext, jobs: list[Job], sender: Sender) -> Plan:
    """Routes every job, due or not, since what made it wait may have changed."""
    board, stored = context.board, {job.id: job for job in jobs}
    facts = read_facts(board, sender, jobs)
    decisions = route(jobs, facts)
    changes: dict[str | None, list[Write]] = {}  # by task, since one task's changes belong together
    ready: list[Job] = []
    # If a task's changes take several commits, a crash must not leave an end whose alert has been dropped.
    for decision in sorted(
        decisions, key=lambda each: (each.action == "drop", not notice_in(each.job).is_end)
    ):
        job, writes = _carried_out(board, decision, stored[decision.job.id])
        changes.setdefault(notice_in(job).task, []).extend(writes)
        if decision.action == "send":
            ready.append(job)
    for task, write in _changes_of_knowledge(board, facts, jobs, decisions):
        changes[task].append(write)
    batches = list(_batches(sorted(ready, key=lambda job: job.id), facts, sender))
    return Plan(batches, [writes for writes in changes.values() if writes])


def read_facts(board: Blackboard, sender: Sender, jobs: Sequence[Job]) -> Facts:
    names = list(dict.fromkeys(filter(None, (notice_in(job).task for job in jobs))))
    tasks = {task.name: task for task in board.tasks.get_with_removed(names)}
    alerting = {
        each.task for each in map(notice_in, jobs) if each.task and each.kind in ("alert", "reminder")
    }
    _add_linked(
        board, tasks, alerting, lambda task: task.definition.dependents if task.state.is_failing else ()
    )
    _add_linked(board, tasks, alerting, lambda task: task.definition.depends_on)
    # A parent's recovery first asks its dependents to run again. Read them last, or we could see the
    # recovery without that request.
    dependents = [name for name in alerting if name in tasks and tasks[name].definition.depends_on]
    tasks |= {task.name: task for task in board.tasks.get_many(dependents)}
    return Facts(
        channel=sender.name,
        is_set=sender.kind is not None,
        settings=sender.settings,
        mutes=board.mutes.get(),
        tasks=tasks,
        untold=board.untold.of(sender.name) if any(notice_in(job).incident_id for job in jobs) else {},
        now=board.clock(),
    )


def _add_linked(
    board: Blackboard, tasks: dict[str, Task], start: Iterable[str], links: Callable[[Task], Sequence[str]]
) -> None:
    """Adds to `tasks` all that can be reached by these links, with one read for each step."""
    step, seen = set(start), set(start)
    while step := {linked for name in step if name in tasks for linked in links(tasks[name])} - seen:
        seen |= step
        tasks |= {task.name: task for task in board.tasks.get_many(sorted(step - tasks.keys()))}


def _carried_out(board: Blackboard, decision: Decision, stored: Job) -> tuple[Job, list[Write]]:
    """Gives the job as it will be stored, and the writes for the decision. A repeated one has none."""
    job, move_to = decision.job, decision.move_to
    writes: list[Write] = [board.jobs.put(_copy_for(channel, job, move_to)) for channel in move_to]
    if move_to:
        writes.append(notice_event(board, "moved", job, f"it goes to {', '.join(move_to)}"))
        job = replace(job, addressees=job.addressees + move_to)
    if decision.action == "drop":
        if decision.reason and not move_to:
            writes.append(notice_event(board, "dropped", job, decision.reason))
        return job, [*writes, board.jobs.delete(job)]
    if decision.reason and (job.hold, job.hold_reason) != (stored.hold, stored.hold_reason):
        writes.append(notice_event(board, "held", job, decision.reason))
    if job == stored:
        return job, writes
    put = board.jobs.put(job)
    return replace(job, revision=put.item.revision), [*writes, put]


def _changes_of_knowledge(
    board: Blackboard, facts: Facts, jobs: Sequence[Job], decisions: Sequence[Decision]
) -> Iterator[tuple[str | None, Write]]:
    """Gives the writes to `Untold` records that follow from the decisions, each with its task."""
    remaining = {notice_in(each.job).incident_id for each in decisions if each.action != "drop"}
    owed = {notice_in(each.job).incident_id for each in decisions if each.is_owed_end}
    for incident_id, task in {each.incident_id: each.task for each in map(notice_in, jobs)}.items():
        untold = facts.untold.get(incident_id or "")
        if untold and incident_id not in remaining:
            yield task, board.untold.delete(untold)
        elif untold and incident_id in owed and not untold.may_know:
            yield task, board.untold.put(replace(untold, may_know=True))
    moved = ((notice_in(each.job), channel) for each in decisions for channel in each.move_to)
    for notice, channel in moved:
        if (
            notice.kind == "alert"
            and notice.incident_id
            and not board.untold.of(channel, [notice.incident_id])
        ):
            yield notice.task, board.untold.put(Untold(channel=channel, incident_id=notice.incident_id))


def _copy_for(channel: str, job: Job, all_new: tuple[str, ...]) -> Job:
    """The job for a notice that moves. Its id sorts where the original does."""
    return Job(
        id=f"{job.id}-{new_token()}",
        queue=CHANNEL_QUEUE + channel,
        next_step=job.next_step,
        created_at=job.created_at,
        notice=job.notice,
        addressees=job.addressees + tuple(name for name in all_new if name != channel),
        came_and_went=job.came_and_went,
        hold=job.hold if job.hold in USER_HOLDS else None,
        hold_reason=job.hold_reason if job.hold in USER_HOLDS else "",
    )


def _batches(ready: Sequence[Job], facts: Facts, sender: Sender) -> Iterator[list[Job]]:
    """Groups jobs into messages. What is stuck comes last, in case it is what makes the channel fail."""
    offline, fresh, sums, stuck = (list[Job]() for _ in range(4))
    is_stuck = {_subject(job) for job in ready if is_stale(job, facts.now) or facts.has_refused(job)}
    for job in ready:
        untold = facts.untold.get(notice_in(job).incident_id or "")
        if untold and untold.offline == "both":
            offline.append(job)
        elif job.came_and_went:
            sums.append(job)
        else:
            (stuck if _subject(job) in is_stuck else fresh).append(job)
    yield from filter(None, [offline, *_bundles(fresh, sender), sums, *_bundles(stuck, sender)])


def _subject(job: Job) -> str:
    """What jobs that must stay in order have in common."""
    return notice_in(job).incident_id or job.id


def _bundles(jobs: Sequence[Job], sender: Sender) -> list[list[Job]]:
    by_id = {notice_in(job).id: job for job in jobs}
    return [[by_id[each.id] for each in bundle] for bundle in sender.bundles(list(map(notice_in, jobs)))]
