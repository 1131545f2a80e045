"""One tick: load the checklist, find what is due, run it, and keep the books.

If ticks themselves fail the user is told, and told again when they work.
"""

import contextlib
import logging
import threading
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from ivy_heartbeat.beat import loading, upkeep
from ivy_heartbeat.beat.loading import is_foreign, preview
from ivy_heartbeat.beat.reconcile import reconcile
from ivy_heartbeat.beat.report import Outcome, Report, TickOptions
from ivy_heartbeat.beat.runtime import Budget, Failures, Runtime
from ivy_heartbeat.beat.selection import Selection, mark_for_repair, named, needs_repair, select
from ivy_heartbeat.beat.upkeep import hand_over_jobs, mark_stale, refresh_all, refresh_among
from ivy_heartbeat.blackboard.activity import Outage, Pulse
from ivy_heartbeat.blackboard.board import Waking
from ivy_heartbeat.blackboard.jobs import Mutes
from ivy_heartbeat.blackboard.records import retry_on_conflict
from ivy_heartbeat.blackboard.table import StoreUnavailable
from ivy_heartbeat.blackboard.tasks import LoadedChecklist
from ivy_heartbeat.checklist.sources import FileSource, MissingChecklist, UnreadableChecklist
from ivy_heartbeat.model.checklist import Settings
from ivy_heartbeat.model.clock import MINUTE, SECOND, format_age
from ivy_heartbeat.model.errors import IvyError, NotFound, Refused, safe_text, safe_text_with_stack
from ivy_heartbeat.model.host import IMPORTING
from ivy_heartbeat.model.job import Message, Notice
from ivy_heartbeat.model.record import replace
from ivy_heartbeat.model.schedule import tick_time
from ivy_heartbeat.model.task import Task
from ivy_heartbeat.model.text import one_line
from ivy_heartbeat.notices.policy import delivery_jobs, own_notice

if TYPE_CHECKING:
    from ivy_heartbeat.beat.runner import Runner


def dry_run(runtime: Runtime, options: TickOptions) -> Report:
    at = runtime.clock()
    try:
        checklist, tasks = preview(runtime, adopt=options.adopt)
    except UnreadableChecklist as failure:
        missing = is_missing_file(runtime, failure)
        return Report(at=at, dry_run=True, unreadable=str(failure), checklist_missing=missing)
    tasks = named(tasks, options.names) if options.names else tasks
    selection = select(
        runtime, checklist, tasks, at, force=options.force, named=bool(options.names), complete=True
    )
    return Report(at=at, dry_run=True, checklist=checklist, selection=selection)


def is_missing_file(runtime: Runtime, failure: UnreadableChecklist) -> bool:
    return isinstance(failure, MissingChecklist) and isinstance(runtime.source, FileSource)


HALF_MINUTE = 30 * SECOND

logger = logging.getLogger(__name__)


def tick(runtime: Runtime, options: TickOptions | None = None) -> Report:
    """Runs what is due. If ticks keep failing, the user is told, and told again when they work."""
    options = options or TickOptions()
    at = tick_time(options.scheduled_at, runtime.clock())
    if options.dry_run:
        return dry_run(runtime, options)
    try:
        return _tick(runtime, options, at)
    except (NotFound, Refused):  # the caller asked for the wrong thing; the installation is sound
        raise
    except Exception as error:
        note_failed_tick(runtime, error)
        raise


def evaluate_batch(
    runtime: Runtime, names: Sequence[str], budget: Budget, tick_at: int | None = None
) -> Report:
    """Runs the tasks that a tick, or "Run now", has handed to a worker."""
    at, checklist, failures = tick_time(tick_at, runtime.clock()), runtime.board.checklist.get(), Failures()
    selection = select(runtime, checklist, runtime.board.tasks.get_many(names), at, named=True)

    def runner() -> "Runner":
        return _runner_class()(runtime, checklist.settings, budget, failures, may_hand_over=False)

    outcome = _beat(runtime, runner, selection, failures, counts_as_beat=False)
    return Report(at=at, checklist=checklist, selection=selection, outcome=outcome, errors=failures.errors)


def _tick(runtime: Runtime, options: TickOptions, at: int) -> Report:
    board, failures, unreadable = runtime.board, Failures(), ""
    try:
        checklist, just_stored = reconcile(runtime, options.budget, adopt=options.adopt)
    except UnreadableChecklist as failure:
        checklist, just_stored, unreadable = board.checklist.get(), set(), str(failure)
        if not _runs_stored_tasks(runtime, checklist, failure):
            return _without_checklist(runtime, failure, at)

    runtime.require_own_tasks(checklist)
    pulse = upkeep.note_tick(board)
    waking = _wake(runtime, at, failures)
    woken = [*_reached(waking.tasks, at), *just_stored]
    tasks = _candidates(runtime, options, woken)
    if damaged := [task for task in tasks if needs_repair(task)]:
        with failures.contained():
            mark_for_repair(board, damaged)
            checklist, _ = reconcile(runtime, options.budget)
            tasks = _candidates(runtime, options, woken)
    with failures.contained():
        upkeep.store_postponed(board, tasks)
    with failures.contained():
        upkeep.review_edited(runtime, woken, tasks)

    complete = options.list_all or options.force
    selection = select(
        runtime, checklist, tasks, at, force=options.force, named=bool(options.names), complete=complete
    )
    if options.follow_up and _needs_follow_up(selection.due, waking, at):
        runtime.message_queue.send([Message("tick")], delay_ms=max(0, at + HALF_MINUTE - runtime.clock()))

    def runner() -> "Runner":
        return _runner_class()(
            runtime,
            checklist.settings,
            options.budget,
            failures,
            options.force,
            on_progress=options.on_progress,
        )

    outcome = _beat(runtime, runner, selection, failures, counts_as_beat=True)
    report = Report(
        at=at,
        checklist=checklist,
        selection=selection,
        outcome=outcome,
        unreadable=unreadable,
        errors=failures.errors,
    )
    if report.errors:
        note_failed_tick(runtime, report.errors[0])
    elif report.shows_health:
        note_good_tick(runtime, pulse)
    return report


def _runner_class() -> type["Runner"]:
    """Imports the code that runs and records checks, which a tick with nothing due does without."""
    with IMPORTING:
        from ivy_heartbeat.beat.runner import Runner
    return Runner


def _beat(
    runtime: Runtime,
    runner: Callable[[], "Runner"],
    selection: Selection,
    failures: Failures,
    *,
    counts_as_beat: bool,
) -> Outcome:
    """Runs the due tasks and keeps the books. A tick and a worker's batch both end here."""
    logger.debug("%d of %d tasks are due", len(selection.due), selection.total)
    outcome = runner().run(selection.due, selection.at) if selection.due else Outcome()
    if runtime.host.on_lambda:
        with failures.contained():
            refresh_among(runtime, [each.claim.task for each in outcome.results])
    if outcome.results or outcome.queued:
        with failures.contained():
            upkeep.note_beat(runtime.board, outcome, counts_as_beat=counts_as_beat)
    return outcome


def _wake(runtime: Runtime, at: int, failures: Failures) -> Waking:
    """Finds what needs attention now or before the next tick, and attends to the sessions and jobs."""
    board = runtime.board
    if not runtime.host.on_lambda:
        with failures.contained():
            refresh_all(runtime)
    waking = board.waking(at + HALF_MINUTE)
    with failures.contained():
        mark_stale(board, _reached(waking.sessions, at))
    queues = set(_reached(waking.queues, at))
    with failures.contained():
        queues |= _queue_reminders(runtime, _reached(waking.reminders, at))
    hand_over_jobs(runtime, queues)
    return waking


def _queue_reminders(runtime: Runtime, ids: list[str]) -> set[str]:
    """Turns the stored reminders that are due into notices, and gives their job queues."""
    if not ids:
        return set()
    from ivy_heartbeat.timed.reminders import queue_due_reminders

    return queue_due_reminders(runtime.board, runtime.host, ids)


def _candidates(runtime: Runtime, options: TickOptions, woken: list[str]) -> list[Task]:
    """Reads the tasks that this tick has to decide on, in checklist order."""
    tasks = runtime.board.tasks
    if options.names:
        try:
            found = [tasks.get(name) for name in options.names]
        except NotFound:
            found = tasks.all()  # so that the error can suggest a name
        found = named(found, options.names)
    elif options.list_all or options.force:
        return tasks.all()
    else:
        found = tasks.get_many(list(dict.fromkeys(woken)))
    return sorted(found, key=lambda task: task.definition.position)


def _runs_stored_tasks(runtime: Runtime, checklist: LoadedChecklist, failure: UnreadableChecklist) -> bool:
    """True if the tasks last stored go on while the checklist cannot be read, so that no check is missed.

    A file that is gone stops them: deleting it is how a laptop's user stops the heartbeat.
    """
    return _is_own(runtime, checklist) and not is_missing_file(runtime, failure)


def _without_checklist(runtime: Runtime, failure: UnreadableChecklist, at: int) -> Report:
    """Runs no task. Stored reminders and the notices that are waiting still go out."""
    if _is_own(runtime, runtime.board.checklist.get()):
        waking = runtime.board.waking(at)
        hand_over_jobs(runtime, {*waking.queues, *_queue_reminders(runtime, list(waking.reminders))})
    return Report(at=at, unreadable=str(failure), checklist_missing=is_missing_file(runtime, failure))


def _is_own(runtime: Runtime, checklist: LoadedChecklist) -> bool:
    return bool(checklist.location) and not is_foreign(runtime, checklist)


def _reached(wake_times: dict[str, int], now: int) -> list[str]:
    return [name for name, at in wake_times.items() if at <= now]


def _needs_follow_up(due: list[Task], waking: Waking, now: int) -> bool:
    between_minutes = any(at > now and at % MINUTE for at in waking.tasks.values())
    return between_minutes or any(
        (not task.schedule.cron and task.schedule.interval_ms < MINUTE)
        or (task.definition.retry_interval_ms or MINUTE) < MINUTE
        for task in due
    )


TELL_AFTER = 3  # failed ticks in a row. A full or locked store is told at once

_one_at_a_time = threading.Lock()  # the ticks of `serve` overlap, and must not both tell


def note_failed_tick(runtime: Runtime, error: Exception) -> None:
    """Counts the failure, and tells each default channel once. Never raises."""
    try:
        _unless_busy(lambda: _note_failure(runtime, error))
    except Exception as failure:
        logger.error("could not tell that ticks are failing: %s", safe_text_with_stack(failure))


def note_good_tick(runtime: Runtime, pulse: Pulse) -> None:
    """Ends the outage, if there is one, and tells the channels that heard of it."""
    board = runtime.board
    board.outage_file.reserve()
    if not (board.outage_file.read() or pulse.outage):
        return

    def attempt() -> set[str]:
        stored = board.pulse.get()
        outage = board.outage_file.read() or stored.outage
        jobs = delivery_jobs(_recovery(outage, board.clock()), outage.told) if outage else []
        board.commit(board.pulse.put(replace(stored, outage=None)), *map(board.jobs.put, jobs))
        board.outage_file.write(None)
        return {job.queue for job in jobs}

    _unless_busy(lambda: hand_over_jobs(runtime, retry_on_conflict(attempt)))


def _unless_busy(step: Callable[[], None]) -> None:
    """Takes the step unless another tick is at it. That one may be waiting for a channel or a lock."""
    if _one_at_a_time.acquire(blocking=False):
        try:
            step()
        finally:
            _one_at_a_time.release()


def _note_failure(runtime: Runtime, error: Exception) -> None:
    board, now = runtime.board, runtime.clock()
    is_unavailable = isinstance(error, StoreUnavailable)
    outage = board.outage_file.read()
    with contextlib.suppress(IvyError):
        outage = outage or board.pulse.get().outage
    outage = outage or Outage(since=now)
    outage = replace(
        outage,
        reason=one_line(safe_text(error)),
        failed_ticks=outage.failed_ticks + 1,
        lasting=outage.lasting or is_unavailable or outage.failed_ticks + 1 >= TELL_AFTER,
    )
    if outage.lasting:
        outage = replace(outage, told=outage.told + _tell(runtime, outage))
    board.outage_file.write(outage)
    if not is_unavailable:  # for `status` and the dashboard on other machines
        with contextlib.suppress(Exception):  # writing the pulse may be what fails
            board.pulse.update(lambda pulse: replace(pulse, outage=outage))


def _tell(runtime: Runtime, outage: Outage) -> tuple[str, ...]:
    """Sends the notice to the default channels that have not had it, and gives those that took it."""
    # Imported here because most ticks do not fail.
    from ivy_heartbeat.notices.channels import Sender
    from ivy_heartbeat.notices.routing.facts import is_muted_or_quiet

    settings, now = _settings(runtime), runtime.clock()
    notice = own_notice("alert", f"Ticks are failing, so checks may not run: {outage.reason}", now)
    if is_muted_or_quiet(notice, settings, _mutes(runtime), now):
        return ()  # the first failed tick after that tells
    told = []
    for channel in dict.fromkeys(settings.default_channels):
        sender = Sender(channel, settings, runtime.host)
        # On Lambda a tick may not publish to SNS. The stack's alarm on failed ticks does that.
        if channel in outage.told or (runtime.host.on_lambda and sender.kind == "sns"):
            continue
        if failure := sender.send([notice], now):
            logger.warning(
                "could not tell the channel %r that ticks are failing: %s", channel, failure.reason
            )
        else:
            told.append(channel)
    return tuple(told)


def _settings(runtime: Runtime) -> Settings:
    """The settings last stored or, if those cannot be read, the checklist's own."""
    with contextlib.suppress(IvyError):
        stored = runtime.board.checklist.get()
        if stored.digest:
            return stored.settings
    document = loading.read(runtime, LoadedChecklist(), adopt=False).document
    return loading.parse(runtime, document).settings if document else Settings()


def _mutes(runtime: Runtime) -> Mutes:
    with contextlib.suppress(IvyError):
        return runtime.board.mutes.get()
    return Mutes()


def _recovery(outage: Outage, now: int) -> Notice:
    return own_notice(
        "recovered", f"Ticks work again, after failing for {format_age(now - outage.since)}", now
    )
