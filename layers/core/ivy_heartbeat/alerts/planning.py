"""Reads what routing needs, and turns its decisions into a plan for the job runner."""

from collections.abc import Callable, Iterable, Iterator, Sequence

from ivy_heartbeat.alerts.notice_events import notice_event
from ivy_heartbeat.alerts.routing import route
from ivy_heartbeat.alerts.routing.facts import Decision, Facts, notice_in
from ivy_heartbeat.alerts.routing.holds import USER_HOLDS
from ivy_heartbeat.alerts.sending import Sender
from ivy_heartbeat.blackboard.board import Blackboard
from ivy_heartbeat.blackboard.table import Write
from ivy_heartbeat.jobs.attempt import JobContext
from ivy_heartbeat.jobs.queue_type import Plan
from ivy_heartbeat.model.job import CHANNEL_QUEUE, Job
from ivy_heartbeat.model.record import new_token
from ivy_heartbeat.model.structs import replace
from ivy_heartbeat.model.task import Task


def plan_delivery(context: JobContext, jobs: list[Job], sender: Sender) -> Plan:
    """Routes every job, due or not, since what made it wait may have changed."""
    board, stored = context.board, {job.id: job for job in jobs}
    changes: dict[str | None, list[Write]] = {}  # by task, since one task's changes belong together
    ready: list[Job] = []
    decisions = route(jobs, read_facts(board, sender, jobs))
    # If a task's changes take several commits, a crash must not leave an end whose alert has been dropped.
    for decision in sorted(decisions, key=lambda each: (each.action == "drop", each.job.opens)):
        job, writes = _carried_out(board, decision, stored[decision.job.id])
        changes.setdefault(notice_in(job).task, []).extend(writes)
        if decision.action == "send":
            ready.append(job)
    queues = {CHANNEL_QUEUE + channel for each in decisions for channel in each.move_to}
    batches = list(_batches(sorted(ready, key=lambda job: job.id), sender))
    return Plan(batches, [writes for writes in changes.values() if writes], queues)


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


def _copy_for(channel: str, job: Job, all_new: tuple[str, ...]) -> Job:
    """The job for a notice that moves. Its id sorts where the original does."""
    return Job(
        id=f"{job.id}-{new_token()}",
        queue=CHANNEL_QUEUE + channel,
        next_step=job.next_step,
        created_at=job.created_at,
        notice=job.notice,
        addressees=job.addressees + tuple(name for name in all_new if name != channel),
        opens=job.opens,
        came_and_went=job.came_and_went,
        hold=job.hold if job.hold in USER_HOLDS else None,
        hold_reason=job.hold_reason if job.hold in USER_HOLDS else "",
    )


def _batches(ready: Sequence[Job], sender: Sender) -> Iterator[list[Job]]:
    """Groups jobs into messages. What was given up comes last, in case it is what makes the channel fail."""
    sums = [job for job in ready if job.came_and_went]
    notices = [job for job in ready if not job.came_and_went]
    late = {notice_in(job).incident_id for job in notices if job.given_up}
    yield from _bundles([job for job in notices if notice_in(job).incident_id not in late], sender)
    if sums:
        yield sums
    yield from _bundles([job for job in notices if notice_in(job).incident_id in late], sender)


def _bundles(jobs: Sequence[Job], sender: Sender) -> list[list[Job]]:
    by_id = {notice_in(job).id: job for job in jobs}
    return [[by_id[each.id] for each in bundle] for bundle in sender.bundles(list(map(notice_in, jobs)))]
