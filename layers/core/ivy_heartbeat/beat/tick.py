"""One tick, from the checklist to the queue."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from ivy_heartbeat.beat import upkeep
from ivy_heartbeat.beat.due_status import RUN_ELSEWHERE, DueStatus, due_status
from ivy_heartbeat.beat.handover import hand_over_jobs
from ivy_heartbeat.beat.pings import refresh_tokens
from ivy_heartbeat.beat.reconcile import loading
from ivy_heartbeat.beat.reconcile.store import preview, reconcile
from ivy_heartbeat.beat.report import Report
from ivy_heartbeat.beat.runner import Progress, Runner
from ivy_heartbeat.beat.runtime import Budget, Runtime
from ivy_heartbeat.beat.session import mark_stale
from ivy_heartbeat.blackboard.board import Waking
from ivy_heartbeat.blackboard.tasks import Rank
from ivy_heartbeat.checklist.sources import FileSource, MissingChecklist, UnreadableChecklist
from ivy_heartbeat.model.brain import Memory
from ivy_heartbeat.model.clock import MINUTE, SECOND
from ivy_heartbeat.model.errors import NotFound
from ivy_heartbeat.model.message import Message
from ivy_heartbeat.model.record import new_id
from ivy_heartbeat.model.task import Task
from ivy_heartbeat.model.text import one_line

HALF_MINUTE = 30 * SECOND


@dataclass(frozen=True, kw_only=True)
class TickOptions:
    dry_run: bool = False
    force: bool = False
    only: str | None = None
    adopt: bool = False
    list_all: bool = False  # decide on every task, not only on those that the wake index names
    follow_up: bool = False  # the caller ticks once a minute; queue a tick between, if a task needs it
    budget: Budget = field(default_factory=Budget)
    on_progress: Progress | None = None


def tick(runtime: Runtime, options: TickOptions | None = None) -> Report:
    options = options or TickOptions()
    report = Report(at=runtime.clock(), dry_run=options.dry_run)
    try:
        if options.dry_run:
            report.checklist, tasks = preview(runtime, adopt=options.adopt)
            _select(runtime, report, _only(tasks, options.only), options)
            return report
        report.checklist, just_stored = reconcile(runtime, options.budget, adopt=options.adopt)
    except UnreadableChecklist as failure:
        if not _may_run_stored_tasks(runtime, report, failure):
            return report
        just_stored = set()
    _beat(runtime, report, options, just_stored)
    return report


def evaluate_batch(runtime: Runtime, names: Sequence[str], budget: Budget) -> Report:
    """A worker's share of a beat."""
    report = Report(at=runtime.clock(), checklist=runtime.board.checklist.get())
    tasks = runtime.board.tasks.get_many(names) if report.checklist.settings.enabled else []
    if due := [task for task in tasks if due_status(task, report.at).due]:
        runner = Runner(runtime, report.checklist.settings, budget, may_hand_over=False)
        runner.run(due, report.at)
        report.results, report.failures, report.late_ms = runner.results, runner.failures, runner.late_ms
        runtime.board.pulse.update(lambda pulse: replace(pulse, late_ms=max(pulse.late_ms, runner.late_ms)))
    return report


def _may_run_stored_tasks(runtime: Runtime, report: Report, failure: UnreadableChecklist) -> bool:
    """Whether to run the tasks last stored. The run has failed all the same, but no check is missed."""
    loaded = runtime.board.checklist.get()
    is_ours = bool(loaded.location) and not loading.is_foreign(runtime, loaded) and not report.dry_run
    if isinstance(failure, MissingChecklist) and isinstance(runtime.source, FileSource):
        report.nothing_to_run = str(failure)
        if is_ours:
            hand_over_jobs(runtime, runtime.board.waking(report.at).queues)
        return False
    report.failures.append(str(failure))
    if is_ours:
        report.checklist = loaded
    return is_ours


def _beat(runtime: Runtime, report: Report, options: TickOptions, just_stored: set[str]) -> None:
    board, now = runtime.board, report.at
    upkeep.note_tick(board, runtime.clock())
    if not runtime.host.on_lambda:  # there it would cost every idle tick a request for each token
        refresh_tokens(board, runtime.host)
    waking = board.waking(now + HALF_MINUTE)
    mark_stale(board, _reached(waking.sessions, now))
    hand_over_jobs(runtime, _reached(waking.queues, now))

    tasks = _candidates(runtime, options, [*_reached(waking.tasks, now), *just_stored])
    if runtime.clock() - now >= MINUTE:  # or what others have stored since would seem to lie in the future
        now = report.at = runtime.clock()
    upkeep.store_postponed(board, tasks, now)
    due = _select(runtime, report, tasks, options)
    if options.follow_up and _needs_follow_up(due, waking, now):
        runtime.message_queue.send([Message("tick")], delay_ms=max(0, now + HALF_MINUTE - runtime.clock()))
    if not due:
        return

    runner = Runner(runtime, report.checklist.settings, options.budget, force=options.force)
    runner.run(due, now, options.on_progress)
    _complete(report, runner)
    if runner.results:
        _remember(runtime, report, runner.progress)


def _reached(wake_times: dict[str, int], now: int) -> list[str]:
    return [name for name, at in wake_times.items() if at <= now]


def _candidates(runtime: Runtime, options: TickOptions, woken: list[str]) -> list[Task]:
    tasks = runtime.board.tasks
    if options.only is not None:
        return _only([tasks.get(options.only)], options.only)
    if options.list_all or options.force:
        return tasks.all()
    return sorted(tasks.get_many(list(dict.fromkeys(woken))), key=lambda task: task.definition.position)


def _only(tasks: list[Task], name: str | None) -> list[Task]:
    if name is None:
        return tasks
    if chosen := [task for task in tasks if task.name == name and task.state.standing != "faulty"]:
        return chosen
    raise NotFound(f"there is no task named {name!r} that can run. Try `ivy-heartbeat validate`")


def _select(runtime: Runtime, report: Report, tasks: list[Task], options: TickOptions) -> list[Task]:
    """Fills in the report's decisions and counts, and gives the tasks that are due."""
    checklist = report.checklist
    sound = [upkeep.settled(task, report.at) for task in tasks if task.state.standing != "faulty"]
    report.decisions = [due_status(task, report.at, force=options.force) for task in sound]
    due = [decision.task for decision in report.decisions if decision.due and checklist.settings.enabled]

    if options.dry_run or options.list_all or options.force or options.only is not None:
        total, report.disabled = len(sound), sum(decision.disabled for decision in report.decisions)
    else:
        total, report.disabled = checklist.task_count, len(runtime.board.tasks.ranked(first=Rank.DISABLED))
    report.skipped = max(0, total - report.disabled - len(due))

    if not checklist.settings.enabled:
        report.nothing_to_run = f"{checklist.source} is switched off by `enabled: false`"
    elif not checklist.task_count and not due:
        report.nothing_to_run = f"{checklist.source}: {checklist.why_empty or 'no task can run'}"
    elif total <= report.disabled and not due and options.only is None:
        report.nothing_to_run = f"{checklist.source}: every task is disabled"
    return due


def _needs_follow_up(due: list[Task], waking: Waking, now: int) -> bool:
    between_minutes = any(at > now and at % MINUTE for at in waking.tasks.values())
    return between_minutes or any(
        not task.schedule.cron and task.schedule.interval_ms < MINUTE for task in due
    )


def _complete(report: Report, runner: Runner) -> None:
    report.results = sorted(runner.results, key=lambda evaluated: evaluated.claim.task.definition.position)
    report.queued, report.late_ms = runner.queued, runner.late_ms
    report.failures += runner.failures
    ours = runner.queued | {evaluated.claim.task.name for evaluated in runner.results}
    for index, decision in enumerate(report.decisions):
        if decision.due and decision.task.name not in ours:
            note = "the run failed" if runner.failures else RUN_ELSEWHERE
            report.decisions[index] = DueStatus(decision.task, False, note)
            report.skipped += 1


def _remember(runtime: Runtime, report: Report, progress: str) -> None:
    board, now = runtime.board, runtime.clock()
    board.pulse.update(
        lambda pulse: replace(
            pulse, last_beat_at=now, beat_count=pulse.beat_count + 1, late_ms=report.late_ms
        )
    )
    troubled = [each.claim.task.name for each in report.results if each.result.status != "ok"]
    content = f"Heartbeat: {progress}." + (f" Not ok: {', '.join(troubled[:10])}." if troubled else "")
    memory = Memory(
        id=new_id(now),
        type="episodic",
        content=one_line(content),
        source="heartbeat",
        importance=0.4 if troubled else 0.2,
        created_at=now,
        updated_at=now,
        routine=True,
    )
    board.memories.save(memory)
    board.table.purge(now)
