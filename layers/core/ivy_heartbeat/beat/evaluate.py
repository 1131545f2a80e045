"""Runs checks side by side, and stops waiting for each at its deadline."""

import contextlib
import logging
import math
import queue
import time
from dataclasses import dataclass, field
from typing import Literal

from ivy_heartbeat.beat.claim import Claim
from ivy_heartbeat.beat.pauses import PauseDetector
from ivy_heartbeat.beat.run_check import CheckOutput, run_check
from ivy_heartbeat.beat.runtime import Runtime
from ivy_heartbeat.blackboard.check_states import CheckState
from ivy_heartbeat.model.checklist import Settings
from ivy_heartbeat.model.clock import SECOND, format_duration
from ivy_heartbeat.model.errors import OutOfResources
from ivy_heartbeat.model.lazy import load
from ivy_heartbeat.model.result import Result
from ivy_heartbeat.model.text import one_line
from ivy_heartbeat.model.threads import in_background
from ivy_heartbeat.net.deadline import Deadline

GRACE_SECONDS = 1.0  # after the deadline, for a check that was stopped to say what it saw

logger = logging.getLogger(__name__)

Disturbance = Literal["paused", "out of resources"]


@dataclass(frozen=True)
class Evaluated:
    """One finished run of a task."""

    claim: Claim
    result: Result
    duration_ms: int
    check_state: CheckState | None = None
    disturbance: Disturbance | None = None  # why a failure may be this process's fault and not the task's


@dataclass(eq=False)
class _Evaluation:
    claim: Claim
    deadline: Deadline
    pauses_before: int
    started: float = field(default_factory=time.monotonic)
    stopped_at: float | None = None

    @property
    def next_step_at(self) -> float:
        return self.deadline.at if self.stopped_at is None else self.stopped_at + GRACE_SECONDS


class Evaluators:
    """The checks that are running. One that is late is left behind on its thread, and its answer dropped."""

    def __init__(self, runtime: Runtime, settings: Settings) -> None:
        self._runtime = runtime
        self._settings = settings
        self._pauses = PauseDetector()
        self._answers: queue.SimpleQueue[tuple[_Evaluation, Evaluated]] = queue.SimpleQueue()
        self._running: set[_Evaluation] = set()
        self._load_failures: dict[str, Result] = {}

    def __len__(self) -> int:
        return len(self._running)

    def prepare(self, type_name: str) -> None:
        """Loads a check type and its slow imports, so that no task's time limit pays for that."""
        try:
            check = self._runtime.checks[type_name]
            check.config.model_rebuild()
            for module in check.imports:
                load(module)
        except (Exception, SystemExit) as error:
            logger.exception("cannot load the check type %r", type_name)
            summary = f"cannot load the check type {type_name!r}: {type(error).__name__}: {error}"
            self._load_failures[type_name] = Result.error(one_line(summary)).because("check type")

    def start(self, claim: Claim) -> None:
        deadline = Deadline(claim.task.definition.timeout_ms / SECOND)
        evaluation = _Evaluation(claim, deadline, self._pauses.count())
        self._running.add(evaluation)
        if failure := self._load_failures.get(claim.task.definition.type):
            self._answer(evaluation, CheckOutput(claim.error_instead_of_running or failure))
            return
        try:
            in_background(
                lambda: self._answer(evaluation, run_check(self._runtime, self._settings, claim, deadline))
            )
        except OutOfResources as error:
            self._answer(evaluation, CheckOutput(Result.error(str(error)), out_of_resources=True))

    def collect(self, wait_seconds: float) -> list[Evaluated]:
        """Gives the runs that have ended or timed out. Waits for the first, but never past a deadline."""
        soonest = min((each.next_step_at for each in self._running), default=math.inf)
        ended = self._take_answers(max(0.0, min(wait_seconds, soonest - time.monotonic())))
        now = time.monotonic()
        if now < soonest:
            return ended
        for evaluation in [each for each in self._running if each.next_step_at <= now]:
            if evaluation.stopped_at is None:
                evaluation.stopped_at = now
                evaluation.deadline.expire()
            else:
                self._running.remove(evaluation)
                limit = format_duration(evaluation.claim.task.definition.timeout_ms)
                timeout = Result.error(f"timed out after {limit}").because("timeout")
                ended.append(self._ended(evaluation, CheckOutput(timeout)))
        return ended

    def close(self) -> list[Evaluated]:
        """Stops whatever still runs, and gives the runs that had ended before that."""
        ended = self._take_answers(0)
        for evaluation in self._running:
            evaluation.deadline.expire()
        self._pauses.close()
        return ended

    def _answer(self, evaluation: _Evaluation, output: CheckOutput) -> None:
        self._answers.put((evaluation, self._ended(evaluation, output)))

    def _ended(self, evaluation: _Evaluation, output: CheckOutput) -> Evaluated:
        disturbance: Disturbance | None = None
        if output.out_of_resources:
            disturbance = "out of resources"
        elif output.result.status != "ok" and self._pauses.count() > evaluation.pauses_before:
            disturbance = "paused"
        duration_ms = round((time.monotonic() - evaluation.started) * SECOND)
        return Evaluated(evaluation.claim, output.result, duration_ms, output.check_state, disturbance)

    def _take_answers(self, wait_seconds: float) -> list[Evaluated]:
        ended: list[Evaluated] = []
        with contextlib.suppress(queue.Empty):
            while True:
                evaluation, evaluated = self._answers.get(timeout=wait_seconds)
                wait_seconds = 0
                if evaluation in self._running:
                    self._running.remove(evaluation)
                    ended.append(evaluated)
        return ended
