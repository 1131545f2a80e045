"""Takes due tasks through claim, evaluation and record, under one session."""

import contextlib
import time
from collections import deque
from collections.abc import Callable, Sequence

from ivy_heartbeat.beat.claim import Claim, claim, release
from ivy_heartbeat.beat.evaluate import GRACE_SECONDS, Evaluated, Evaluators
from ivy_heartbeat.beat.handover import hand_over_jobs, hand_over_tasks
from ivy_heartbeat.beat.record import record
from ivy_heartbeat.beat.runtime import Budget, Runtime
from ivy_heartbeat.beat.session import OpenSession
from ivy_heartbeat.blackboard.table import BlackboardError
from ivy_heartbeat.model.checklist import Settings
from ivy_heartbeat.model.clock import SECOND
from ivy_heartbeat.model.task import Task

# New notices wait this long for the rest of their beat, so that one outage is one message. It is a little
# over the default timeout, and keeps a slower check from holding them up.
GATHER_SECONDS = 35
_POLL_SECONDS = 0.5

Progress = Callable[[int, int], object]  # tasks done, tasks in all


class Runner:
    """One thread does all the writing, in batches. The evaluators only evaluate."""

    def __init__(
        self,
        runtime: Runtime,
        settings: Settings,
        budget: Budget,
        *,
        force: bool = False,
        may_hand_over: bool = True,
    ) -> None:
        self._runtime = runtime
        self._budget = budget
        self._force = force
        self._may_hand_over = may_hand_over
        self._evaluators = Evaluators(runtime, settings)
        self._waiting: deque[Task] = deque()
        self._held: dict[str, Claim] = {}
        self._queues: set[str] = set()
        self._queues_since = 0.0
        self._longest_timeout = 0

        self.results: list[Evaluated] = []
        self.queued: set[str] = set()
        self.failures: list[str] = []
        self.late_ms = 0

    @property
    def progress(self) -> str:
        passed = sum(evaluated.result.status == "ok" for evaluated in self.results)
        return f"{passed}/{len(self.results)} checks passed"

    def run(self, tasks: Sequence[Task], tick_at: int, on_progress: Progress | None = None) -> None:
        # Longest overdue first, so that no task starves.
        self._waiting.extend(sorted(tasks, key=lambda task: task.state.due_at or 0))
        self._longest_timeout = max(task.definition.timeout_ms for task in tasks)
        session = OpenSession(self._runtime.board)
        with contextlib.ExitStack() as ending:
            # In reverse, and each even if the one before it fails.
            ending.callback(lambda: session.close(self.progress))
            ending.callback(self._hand_over_jobs)
            ending.callback(lambda: release(self._runtime.board, list(self._held.values())))
            ending.callback(lambda: self._record(session, self._evaluators.close()))
            for type_name in {task.definition.type for task in tasks}:
                self._evaluators.prepare(type_name)
            while (self._waiting or self._evaluators) and not self._runtime.stopping.is_set():
                self._start_more(tick_at)
                if on_progress:
                    on_progress(len(tasks) - len(self._waiting) - len(self._evaluators), len(tasks))
                if self._evaluators:
                    self._record(session, self._evaluators.collect(_POLL_SECONDS))
                if self._queues and time.monotonic() - self._queues_since > GATHER_SECONDS:
                    self._hand_over_jobs()
                session.keep_alive()

    def _start_more(self, tick_at: int) -> None:
        self._shed_what_cannot_finish()
        free = min(self._runtime.threads - len(self._evaluators), len(self._waiting))
        if not free:
            return
        tasks = [self._waiting.popleft() for _ in range(free)]
        claimed = claim(self._runtime.board, tasks, tick_at, force=self._force)
        self._note(claimed.failures)
        self._held |= {each.task.name: each for each in claimed.claims}
        now = self._runtime.clock()
        for each in claimed.claims:
            self.late_ms = max(self.late_ms, now - (each.task.state.due_at or now))
            self._evaluators.start(each)

    def _shed_what_cannot_finish(self) -> None:
        fits_ms = (self._budget.remaining() - GRACE_SECONDS) * SECOND
        if self._longest_timeout <= fits_ms:
            return
        too_long = [task for task in self._waiting if task.definition.timeout_ms > fits_ms]
        self._waiting = deque(task for task in self._waiting if task.definition.timeout_ms <= fits_ms)
        self._longest_timeout = max((task.definition.timeout_ms for task in self._waiting), default=0)
        # A worker never queues its own batch again: Lambda cuts such chains. A later tick does.
        if too_long and self._may_hand_over:
            sent = hand_over_tasks(self._runtime, too_long)
            self.queued |= sent
            if len(sent) < len(too_long):
                self.failures.append(f"could not queue {len(too_long) - len(sent)} tasks; they stay due")

    def _record(self, session: OpenSession, ended: Sequence[Evaluated]) -> None:
        if not ended:
            return
        recorded = record(self._runtime, session.id, ended)
        for evaluated in ended:
            del self._held[evaluated.claim.task.name]
        self._note(recorded.failures)
        self.results += recorded.results
        if not self._queues:
            self._queues_since = time.monotonic()
        self._queues |= recorded.queues

    def _hand_over_jobs(self) -> None:
        queues, self._queues = self._queues, set()
        hand_over_jobs(self._runtime, queues)

    def _note(self, failures: Sequence[BlackboardError]) -> None:
        self.failures += map(str, failures)
