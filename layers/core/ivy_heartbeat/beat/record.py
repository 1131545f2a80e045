"""Commits a result: the task's state, its event, its memories and its jobs, all or nothing."""

import logging
from collections.abc import Sequence
from typing import NamedTuple

from msgspec import Struct, field

from ivy_heartbeat.alerts.incidents import judge, runs_counted
from ivy_heartbeat.alerts.policy import jobs_of_result, untold_records
from ivy_heartbeat.beat.evaluate import Evaluated
from ivy_heartbeat.beat.related import ask_related_to_run, channels_to_reconsider, request_after_run
from ivy_heartbeat.beat.repair import with_default_schedule
from ivy_heartbeat.beat.runtime import Runtime
from ivy_heartbeat.blackboard.board import Blackboard
from ivy_heartbeat.blackboard.commit_size import MAX_BYTES_PER_COMMIT, fits
from ivy_heartbeat.blackboard.table import BlackboardError, Conflict, Put, Write
from ivy_heartbeat.history.changes import with_history
from ivy_heartbeat.model.activity import RESULT_EVENT, Event
from ivy_heartbeat.model.errors import IvyError, TooLarge, safe_text
from ivy_heartbeat.model.finding import Finding, Findings
from ivy_heartbeat.model.job import CHANNEL_QUEUE, Job, wake_up_job
from ivy_heartbeat.model.record import new_id
from ivy_heartbeat.model.result import Result
from ivy_heartbeat.model.structs import replace
from ivy_heartbeat.model.task import RECENT_RESULTS, Task, TaskState
from ivy_heartbeat.model.text import shorten
from ivy_heartbeat.schedule.due import lies_ahead, rescheduled, rescheduled_after_edit
from ivy_heartbeat.schedule.timed import timing_after_run

_STORED_SUMMARY = 200  # keeps a task's state within one DynamoDB write unit
_ATTEMPTS = 5

logger = logging.getLogger(__name__)


class Recorded(Struct):
    results: list[Evaluated] = field(default_factory=list)
    jobs: list[Job] = field(default_factory=list)  # those that came with the results
    asked_to_run: set[str] = field(default_factory=set)  # tasks that may have been asked to run at once
    failures: list[BlackboardError] = field(default_factory=list)

    def add(self, commit: "_Commit") -> None:
        self.results.append(commit.evaluated)
        self.jobs += commit.jobs
        if commit.runs_again:
            self.asked_to_run.add(commit.evaluated.claim.task.name)


class _Commit(NamedTuple):
    evaluated: Evaluated
    state: Put
    others: list[Write]
    jobs: list[Job]
    runs_again: bool


def record(runtime: Runtime, session_id: str, ended: Sequence[Evaluated]) -> Recorded:
    """Commits each result by itself.

    A result whose lease has passed to another beat is dropped. An edit made during the run is kept.
    """
    board, recorded = runtime.board, Recorded()
    try:
        recorded.asked_to_run = ask_related_to_run(board, ended)
    except BlackboardError as error:  # an alert too many is better than a result lost
        recorded.failures.append(error)
    commits = [_commit(runtime, session_id, each, each.claim.task) for each in ended]
    for attempt in range(1, _ATTEMPTS + 1):
        failures = board.table.commit_each([[each.state, *each.others] for each in commits])
        in_doubt: dict[str, tuple[_Commit, BlackboardError]] = {}
        for commit, failure in zip(commits, failures, strict=True):
            if failure is None:
                recorded.add(commit)
            else:
                in_doubt[commit.evaluated.claim.task.name] = (commit, failure)
        commits = []
        for task in _read_again(runtime, list(in_doubt), recorded):
            commit, failure = in_doubt[task.name]
            is_held = commit.evaluated.claim.is_held_in(task.state)
            if task.state.revision == commit.state.item.revision:  # only the reply was lost
                recorded.add(commit)
            elif is_held and attempt < _ATTEMPTS:
                commits.append(_commit(runtime, session_id, commit.evaluated, task))
            elif is_held or not isinstance(failure, Conflict):
                recorded.failures.append(failure)
        if not commits:
            break
    return recorded


def _read_again(runtime: Runtime, names: list[str], recorded: Recorded) -> list[Task]:
    try:
        return runtime.board.tasks.get_many(names) if names else []
    except BlackboardError as failure:  # the beat's other checks go on
        recorded.failures.append(failure)
        return []


def _commit(runtime: Runtime, session_id: str, evaluated: Evaluated, task: Task) -> _Commit:
    """Prepares a result's writes. A result that cannot be stored is replaced by an error that says so."""
    try:
        return _writes(runtime, session_id, evaluated, task)
    except Exception as error:
        logger.exception("cannot store the result of %r", task.name)
        result = Result.error(f"its result cannot be stored: {safe_text(error)}").because("unstorable")
        failed = Evaluated(evaluated.claim, result, evaluated.duration_ms)
    try:
        return _writes(runtime, session_id, failed, task)
    except Exception:  # so the fault is in the task's schedule
        return _writes(runtime, session_id, failed, with_default_schedule(task))


def _writes(runtime: Runtime, session_id: str, evaluated: Evaluated, task: Task) -> _Commit:
    board, now, result = runtime.board, runtime.clock(), evaluated.result
    verdict = judge(task, result, evaluated.claim.run_at)
    jobs = [*result.jobs, *jobs_of_result(task, verdict, result, now)]
    to_wake = {CHANNEL_QUEUE + channel for channel in channels_to_reconsider(task, verdict.state)}
    jobs += [wake_up_job(queue, now) for queue in sorted(to_wake - {job.queue for job in jobs})]
    state = state_after(task, evaluated, verdict.state)
    # An edit or a ping that came in during the run is not in this result.
    changed_meanwhile = task.state.revision != evaluated.claim.task.state.revision
    reschedule = (
        rescheduled_after_edit if changed_meanwhile and task.definition.sets_own_time else rescheduled
    )
    state, history = with_history(board, task, reschedule(Task(task.definition, state), now), now, result)
    put = board.tasks.states.put(state)
    others: list[Write] = [
        *history,
        board.events.put(_event(session_id, evaluated, now)),
        *map(board.memories.put, result.memories),
        *map(board.untold.put, untold_records(task.state, state, is_offline=result.is_offline)),
    ]
    if result.findings:
        others.append(
            board.findings.put(Findings(id=new_id(now), task=task.name, at=now, items=result.findings))
        )
    if evaluated.check_state:
        others.append(board.check_states.put(evaluated.check_state))
    jobs, job_puts = _fitted(board, jobs, [put, *others])
    others += job_puts
    if len({write.key for write in others}) < len(others):
        raise IvyError("two of its memories or jobs have the same id")
    return _Commit(evaluated, put, others, jobs, runs_again=state.run_request is not None)


def _fitted(board: Blackboard, jobs: list[Job], beside: list[Write]) -> tuple[list[Job], list[Put]]:
    """Gives the jobs, and their writes, in a form that fits one commit with the result's other writes.

    Each channel's notice has its own copy of the findings. If that is too much, the copies lose their
    excerpts, or else are left out. The notice's text still names every finding.
    """
    for form in (jobs, map(_without_excerpts, jobs), (_with_findings(job, ()) for job in jobs)):
        shortened = list(form)
        puts = list(map(board.jobs.put, shortened))
        if fits([*beside, *puts]):
            return shortened, puts
    raise TooLarge(
        f"with its notices it is over the limit of {MAX_BYTES_PER_COMMIT // 10**6} MB or 100 records"
    )


def _without_excerpts(job: Job) -> Job:
    findings = job.notice.findings if job.notice else ()
    return _with_findings(job, tuple(replace(each, excerpt="") for each in findings))


def _with_findings(job: Job, findings: tuple[Finding, ...]) -> Job:
    return replace(job, notice=replace(job.notice, findings=findings)) if job.notice else job


def state_after(task: Task, evaluated: Evaluated, judged: TaskState) -> TaskState:
    """Enters the run in the state that `judge` has given for the task, and ends its lease."""
    state, result, claim = task.state, evaluated.result, evaluated.claim
    asked_meanwhile = state.run_request != claim.task.state.run_request
    start_afresh = state.first_run_at is None or lies_ahead(state.first_run_at, claim.run_at)
    return replace(
        request_after_run(judged, asked_meanwhile, has_passed=not judged.is_down),
        damaged=False,
        lease=None,
        lost_leases=0,
        first_run_at=claim.run_at if start_afresh else state.first_run_at,
        run_count=state.run_count + 1,
        last_run_at=claim.run_at,
        last_status=result.status,
        last_summary=shorten(result.summary, _STORED_SUMMARY),
        last_duration_ms=evaluated.duration_ms,
        recent=(state.recent + result.status[0] * runs_counted(state, result))[-RECENT_RESULTS:],
        check_again_at=result.check_again_at,
        timing=timing_after_run(task, claim.task.state.timing, claim.run_at, is_ok=result.status != "error"),
    )


def _event(session_id: str, evaluated: Evaluated, now: int) -> Event:
    definition, result = evaluated.claim.task.definition, evaluated.result
    own = {
        "checkName": definition.name,
        "checkType": definition.type,
        "status": result.status,
        "severity": definition.severity,
    }
    return Event(
        id=new_id(now),
        type=RESULT_EVENT,
        at=now,
        actor_id=session_id,
        summary=result.summary,
        task=definition.name,
        duration_ms=evaluated.duration_ms,
        kept_ms=definition.keep_results_ms,
        metadata=own | result.details | own,
    )
