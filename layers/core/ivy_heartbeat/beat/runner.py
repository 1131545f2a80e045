"""Takes due tasks through claim, evaluation and record, under one session."""

import contextlib
import logging
import math
import time
from collections import Counter, deque
from collections.abc import Sequence

from ivy_heartbeat.beat.claim import Claim, claim, release
from ivy_heartbeat.beat.evaluate import GRACE_SECONDS, Evaluated, Evaluators
from ivy_heartbeat.beat.record import Recorded, record
from ivy_heartbeat.beat.report import Report, TickOptions
from ivy_heartbeat.beat.runtime import Failures, Runtime
from ivy_heartbeat.beat.upkeep import OpenSession, hand_over_tasks
from ivy_heartbeat.blackboard.message_queues import announce_jobs
from ivy_heartbeat.model.clock import SECOND
from ivy_heartbeat.model.errors import IvyError
from ivy_heartbeat.model.record import batches, replace
from ivy_heartbeat.model.task import Task

MAX_RERUNS = 4  # of a task whose run was disturbed; after that its result is recorded as it is
MAX_WAIT_TO_RUN_LAST_SECONDS = 180  # long enough for a watch that asks a local model
GATHER_SECONDS = 35  # how long new notices wait for the other checks: a little over the default timeout
GATHER_CRITICAL_SECONDS = 2
_START_MARGIN_SECONDS = 5  # left over, so that a task that has waited still fits this beat
_POLL_SECONDS = 0.5
_CLAIMED_AT_ONCE = 256  # so that the first checks run while the others are claimed

logger = logging.getLogger(__name__)


class Runner:
    """Runs one beat. The checks run side by side, and this thread does all the writing, in batches."""

    def __init__(self, runtime: Runtime, report: Report, options: TickOptions, failures: Failures) -> None:
        """`report` is the tick's so far. It says which tasks are due."""
        self._runtime = runtime
        self._report = report
        self._options = options
        self._failures = failures

        self._waiting: deque[Task] = deque()
        self._longest_timeout = 0  # of the waiting tasks
        self._last: list[Task] = []  # they join the waiting tasks once the others have been recorded
        self._last_starts_by = math.inf
        self._held: dict[str, Claim] = {}  # the leases that this beat holds, by task
        self._at_once = runtime.threads
        self._started_at_once: dict[str, int] = {}  # what `_at_once` was when each task started
        self._reruns: Counter[str] = Counter()
        self._queues: set[str] = set()  # job queues with new jobs that no worker knows of yet
        self._hand_over_at = math.inf  # when those have waited long enough for the rest of the beat
        self._has_critical = False

        self._results: dict[str, Evaluated] = {}  # the latest of each task
        self._queued: set[str] = set()
        self._late_ms = 0

    def run(self) -> Report:
        tasks = self._report.selection.due
        with contextlib.ExitStack() as ending:
            # The callbacks run in reverse order, and each runs even if the one before it fails.
            session = OpenSession(self._runtime.board)
            ending.callback(lambda: session.close(self._report_so_far().progress))
            ending.callback(self._hand_over_jobs)
            ending.callback(lambda: release(self._runtime.board, list(self._held.values())))
            evaluators = Evaluators(self._runtime, self._report.checklist.settings)
            ending.callback(lambda: self._record(session, _undisturbed(evaluators.close())))
            evaluators.prepare(tasks)
            self._line_up(tasks)
            if all(self._runtime.checks[name].is_probe for name in {task.definition.type for task in tasks}):
                self._at_once = self._runtime.probes
            while (self._waiting or self._last or evaluators) and not self._runtime.stopping.is_set():
                self._release_last(evaluators)
                self._start_more(evaluators)
                if self._options.on_progress:
                    unfinished = len(self._waiting) + len(self._last) + len(evaluators)
                    self._options.on_progress(max(0, len(tasks) - unfinished), len(tasks))
                if evaluators:
                    asked = self._record(session, self._rerun_disturbed(evaluators.collect(_POLL_SECONDS)))
                    with self._failures.contained():
                        self._run_next(evaluators, asked)
                if time.monotonic() >= self._hand_over_at:
                    self._hand_over_jobs()
                session.keep_alive()
        return self._report_so_far()

    def _report_so_far(self) -> Report:
        results = sorted(self._results.values(), key=lambda each: each.claim.task.definition.position)
        return replace(self._report, results=results, queued=self._queued, late_ms=self._late_ms)

    def _line_up(self, tasks: Sequence[Task]) -> None:
        """Puts the longest overdue first, so that no task starves, and sets aside those that run last.

        When a laptop wakes, all is due at once, and a briefing would otherwise miss the night's findings.
        """
        ordered = sorted(tasks, key=lambda task: task.state.due_at or 0)
        types = {task.definition.type for task in tasks}
        last_types = {name for name in types if self._runtime.checks[name].runs_last}
        self._wait([task for task in ordered if task.definition.type not in last_types])
        self._last = [task for task in ordered if task.definition.type in last_types]
        needed = max((task.definition.timeout_ms for task in self._last), default=0) / SECOND
        spare = self._options.budget.remaining() - needed - GRACE_SECONDS - _START_MARGIN_SECONDS
        self._last_starts_by = time.monotonic() + min(MAX_WAIT_TO_RUN_LAST_SECONDS, spare)

    def _release_last(self, evaluators: Evaluators) -> None:
        others_are_done = not self._waiting and not evaluators
        if self._last and (others_are_done or time.monotonic() >= self._last_starts_by):
            self._wait(self._last)
            self._last = []

    def _wait(self, tasks: Sequence[Task]) -> None:
        self._waiting.extend(tasks)
        self._longest_timeout = max([self._longest_timeout, *(task.definition.timeout_ms for task in tasks)])

    def _run_next(self, evaluators: Evaluators, names: set[str]) -> None:
        """Puts first in line those of these tasks that have been asked to run.

        One that is running is left alone. If its request outlasts that run, its beat puts it in line then.
        """
        idle = sorted(names - self._held.keys())
        tasks = self._runtime.board.tasks.get_many(idle) if idle else []
        if asked := [task for task in tasks if task.state.run_request]:
            evaluators.prepare(asked)
            first = {task.name for task in asked}
            self._last = [task for task in self._last if task.name not in first]
            rest, self._waiting = self._waiting, deque()
            self._wait([*asked, *(task for task in rest if task.name not in first)])

    def _start_more(self, evaluators: Evaluators) -> None:
        self._hand_over_what_cannot_finish()
        free = min(self._at_once - len(evaluators), len(self._waiting))
        for batch in batches(range(free), _CLAIMED_AT_ONCE):
            self._start(evaluators, [self._waiting.popleft() for _ in batch])

    def _start(self, evaluators: Evaluators, tasks: list[Task]) -> None:
        claimed = claim(self._runtime.board, tasks, self._report.at, force=self._options.force)
        self._failures += claimed.failures
        self._held |= {each.task.name: each for each in claimed.claims}
        now = self._runtime.clock()
        for each in claimed.claims:
            self._late_ms = max(self._late_ms, now - (each.task.state.due_at or now))
            self._started_at_once[each.task.name] = self._at_once
            logger.debug("running %r", each.task.name)
        evaluators.start(*claimed.claims)

    def _hand_over_what_cannot_finish(self) -> None:
        """Gives workers the waiting tasks whose timeout is longer than the time that this beat has left."""
        fits_ms = (self._options.budget.remaining() - GRACE_SECONDS) * SECOND
        if self._longest_timeout <= fits_ms:
            return
        too_long = [task for task in self._waiting if task.definition.timeout_ms > fits_ms]
        self._waiting = deque(task for task in self._waiting if task.definition.timeout_ms <= fits_ms)
        self._longest_timeout = max((task.definition.timeout_ms for task in self._waiting), default=0)
        # A worker never queues its own batch again: Lambda cuts such chains. A later tick does.
        if too_long and not self._options.is_batch:
            with self._failures.contained():
                sent = hand_over_tasks(self._runtime, too_long, self._report.at)
                self._queued |= sent
                if len(sent) < len(too_long):
                    raise IvyError(f"could not queue {len(too_long) - len(sent)} tasks; they stay due")

    def _rerun_disturbed(self, ended: Sequence[Evaluated]) -> list[Evaluated]:
        """Lines up again the tasks whose failure this process may have caused. Gives the other results."""
        again = {
            each.claim.task.name: each
            for each in ended
            if each.disturbance and self._reruns[each.claim.task.name] < MAX_RERUNS
        }
        for name, evaluated in again.items():
            why, summary = evaluated.disturbance, evaluated.result.summary
            logger.info("running %r again, since this process was %s: %s", name, why, summary)
            self._reruns[name] += 1
            if evaluated.disturbance == "out of resources":
                # Tasks that started together run short together, and that halves the number only once.
                self._at_once = min(self._at_once, max(1, self._started_at_once[name] // 2))
        if again:
            release(self._runtime.board, [self._held.pop(name) for name in again])
            self._wait(self._runtime.board.tasks.get_many(list(again)))
        return [each for each in ended if each.claim.task.name not in again]

    def _record(self, session: OpenSession, ended: Sequence[Evaluated]) -> set[str]:
        """Records the results, and gives the names of the tasks that they may have asked to run."""
        if not ended:
            return set()
        recorded = record(self._runtime, session.id, ended)
        self._failures += recorded.failures
        for each in ended:
            del self._held[each.claim.task.name]
        for each in recorded.results:
            name = each.claim.task.name
            self._results[name] = each
            logger.debug("recorded %r: %s in %d ms", name, each.result.status, each.duration_ms)
        if recorded.jobs:
            self._gather(recorded)
        return recorded.asked_to_run

    def _gather(self, recorded: Recorded) -> None:
        """Keeps new jobs from the workers for a short time, so that one outage makes one message."""
        notices = (job.notice for job in recorded.jobs if job.notice)
        is_critical = any(notice.severity == "critical" and not notice.is_end for notice in notices)
        self._has_critical |= is_critical
        # An earlier critical alert may be waiting for the result of its task's parent.
        has_parent = any(each.claim.task.definition.dependents for each in recorded.results)
        is_urgent = is_critical or (self._has_critical and has_parent)
        seconds = GATHER_CRITICAL_SECONDS if is_urgent else GATHER_SECONDS
        self._hand_over_at = min(self._hand_over_at, time.monotonic() + seconds)
        self._queues |= {job.queue for job in recorded.jobs}

    def _hand_over_jobs(self) -> None:
        queues, self._queues, self._hand_over_at = self._queues, set(), math.inf
        announce_jobs(self._runtime.message_queue, queues)


def _undisturbed(ended: Sequence[Evaluated]) -> list[Evaluated]:
    return [each for each in ended if not each.disturbance]
