"""Runs checks side by side, and stops waiting for each at its deadline."""

import contextlib
import logging
import math
import queue
import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Literal

from msgspec import Struct, field

from ivy_heartbeat.beat.claim import Claim
from ivy_heartbeat.beat.pauses import PauseDetector
from ivy_heartbeat.beat.run_check import PROBE_RUN, CheckOutput, CheckRun, plain_config
from ivy_heartbeat.beat.runtime import Runtime
from ivy_heartbeat.blackboard.check_states import CheckState
from ivy_heartbeat.model.checklist import Settings
from ivy_heartbeat.model.clock import SECOND, format_duration
from ivy_heartbeat.model.errors import OutOfResources
from ivy_heartbeat.model.lazy import load
from ivy_heartbeat.model.result import Result
from ivy_heartbeat.model.structs import Frozen
from ivy_heartbeat.model.task import Task
from ivy_heartbeat.model.text import one_line
from ivy_heartbeat.model.threads import in_background
from ivy_heartbeat.net.deadline import Deadline

if TYPE_CHECKING:
    from ivy_heartbeat.beat.probe_run import ProbeRun

GRACE_SECONDS = 1.0  # after the deadline, for a check that was stopped to say what it saw
# While many checks run, their answers are left to gather for a moment: each batch costs two commits.
_MANY, _GATHER_SECONDS = 64, 0.03
_GATHER_SECONDS_EACH = 0.0001  # for each running check, where that comes to more

logger = logging.getLogger(__name__)

Disturbance = Literal["paused", "out of resources", "too busy"]


class Evaluated(Frozen):
    """One finished run of a task."""

    claim: Claim
    result: Result
    duration_ms: int
    check_state: CheckState | None = None
    disturbance: Disturbance | None = None  # why a failure may be this process's fault and not the task's


class _Evaluation(Struct, eq=False):
    claim: Claim
    deadline: Deadline
    pauses_before: int
    started: float = field(default_factory=time.monotonic)
    stopped_at: float | None = None
    run: CheckRun | None = None

    @property
    def probe(self) -> "ProbeRun | None":
        return self.run.probe if self.run else None

    @property
    def next_step_at(self) -> float:
        return self.deadline.at if self.stopped_at is None else self.stopped_at + GRACE_SECONDS


class Evaluators:
    """The checks that are running. One that is late is left behind on its thread, and its answer dropped.

    A probe has no thread while it waits for its server. Its steps before and after that get one only if they
    may be slow, and are otherwise taken by the caller, inside `start` and `collect`.
    """

    def __init__(self, runtime: Runtime, settings: Settings) -> None:
        runtime.require_own_tasks()  # every run of a check passes here
        self._runtime = runtime
        self._settings = settings
        self._pauses = PauseDetector()
        # The runs that have ended, and the probes that can be assessed, each with the time of its answer.
        self._answers: queue.SimpleQueue[tuple[_Evaluation, Evaluated | float]] = queue.SimpleQueue()
        self._running: set[_Evaluation] = set()
        self._load_failures: dict[str, Result] = {}

    def __len__(self) -> int:
        return len(self._running)

    def prepare(self, tasks: Sequence[Task]) -> None:
        """Loads these tasks' check types and slow imports, so that no task's time limit pays for that."""
        by_type: dict[str, list[Task]] = {}
        for task in tasks:
            by_type.setdefault(task.definition.type, []).append(task)
        for type_name in by_type.keys() - self._load_failures.keys():
            self._prepare_type(type_name, by_type[type_name])

    def _prepare_type(self, type_name: str, tasks: list[Task]) -> None:
        try:
            check = self._runtime.checks[type_name]
            if any(plain_config(check, task) is None for task in tasks):
                check.config.model_rebuild()
            for module in (*check.imports, PROBE_RUN) if check.is_probe else check.imports:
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
        run = evaluation.run = CheckRun(self._runtime, self._settings, claim, deadline)
        step = partial(run.start, lambda: self._answers.put((evaluation, time.monotonic())))
        self._take_step(evaluation, step, on_a_thread=run.needs_thread)

    def collect(self, wait_seconds: float) -> list[Evaluated]:
        """Gives the runs that have ended or timed out. Waits for the first, but never past a deadline."""
        soonest = min((each.next_step_at for each in self._running), default=math.inf)
        if len(self._running) > _MANY and self._answers.qsize() < _MANY:
            time.sleep(min(wait_seconds, max(_GATHER_SECONDS, _GATHER_SECONDS_EACH * len(self._running))))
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
            if evaluation.probe:
                evaluation.probe.interrupt()
        self._pauses.close()
        return ended

    def _take_step(
        self, evaluation: _Evaluation, step: Callable[[], CheckOutput | None], *, on_a_thread: bool
    ) -> None:
        def take() -> None:
            if output := step():
                self._answer(evaluation, output)

        try:
            in_background(take) if on_a_thread else take()
        except OutOfResources as error:
            self._answer(evaluation, CheckOutput(Result.error(str(error)), out_of_resources=True))

    def _assess(self, evaluation: _Evaluation, answered_at: float) -> None:
        run = evaluation.run
        assert run and run.probe
        evaluation.started += time.monotonic() - answered_at  # the wait for `collect` is not the task's time
        self._take_step(evaluation, run.assess, on_a_thread=run.probe.has_body)

    def _answer(self, evaluation: _Evaluation, output: CheckOutput) -> None:
        self._answers.put((evaluation, self._ended(evaluation, output)))

    def _ended(self, evaluation: _Evaluation, output: CheckOutput) -> Evaluated:
        disturbance: Disturbance | None = None
        if output.out_of_resources:
            disturbance = "out of resources"
        elif output.result.status != "ok" and self._pauses.count() > evaluation.pauses_before:
            disturbance = "paused"
        elif "slow" in output.result.causes and evaluation.probe and evaluation.probe.was_held_up:
            disturbance = "too busy"
        duration_ms = round((time.monotonic() - evaluation.started) * SECOND)
        return Evaluated(evaluation.claim, output.result, duration_ms, output.check_state, disturbance)

    def _take_answers(self, wait_seconds: float) -> list[Evaluated]:
        ended: list[Evaluated] = []
        with contextlib.suppress(queue.Empty):
            while True:
                evaluation, answer = self._answers.get(timeout=wait_seconds)
                wait_seconds = 0
                if evaluation not in self._running:
                    continue
                if isinstance(answer, Evaluated):
                    self._running.remove(evaluation)
                    evaluation.run = None  # ends a cycle, so that its memory is freed at once
                    ended.append(answer)
                else:
                    self._assess(evaluation, answer)
        return ended
