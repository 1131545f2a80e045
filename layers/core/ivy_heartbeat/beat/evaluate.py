"""Runs checks on threads, and stops waiting for each at its deadline."""

import math
import queue
import threading
import time
from dataclasses import dataclass, field

from pydantic import ValidationError

from ivy_heartbeat.beat.claim import Claim
from ivy_heartbeat.beat.runtime import Runtime
from ivy_heartbeat.beat.sanitize import sanitize
from ivy_heartbeat.checks.base import CheckContext
from ivy_heartbeat.model.checklist import Settings
from ivy_heartbeat.model.clock import SECOND, format_duration
from ivy_heartbeat.model.config import Mark, explain_all
from ivy_heartbeat.model.errors import IvyError
from ivy_heartbeat.model.lazy import load
from ivy_heartbeat.model.result import Result
from ivy_heartbeat.net.deadline import Deadline
from ivy_heartbeat.secrets import Secrets

GRACE_SECONDS = 1.0  # after the deadline, for a check that was stopped to say what it saw


@dataclass(frozen=True)
class Evaluated:
    claim: Claim
    result: Result
    duration_ms: int


@dataclass(eq=False)
class _Evaluation:
    claim: Claim
    deadline: Deadline
    started: float = field(default_factory=time.monotonic)
    stopped_at: float | None = None

    @property
    def next_step_at(self) -> float:
        return self.deadline.at if self.stopped_at is None else self.stopped_at + GRACE_SECONDS

    def ending(self, result: Result) -> Evaluated:
        return Evaluated(self.claim, result, round((time.monotonic() - self.started) * SECOND))


class Evaluators:
    """Daemon threads that only return a value. One that is late is left behind, and its value is dropped."""

    def __init__(self, runtime: Runtime, settings: Settings) -> None:
        self._runtime = runtime
        self._settings = settings
        self._inbox: queue.SimpleQueue[_Evaluation | None] = queue.SimpleQueue()
        self._outbox: queue.SimpleQueue[tuple[_Evaluation, Evaluated]] = queue.SimpleQueue()
        self._running: set[_Evaluation] = set()
        self._threads = 0
        self._unanswered = 0  # running or left behind
        self._prepared: set[str] = set()

    def __len__(self) -> int:
        return len(self._running)

    def prepare(self, type_name: str) -> None:
        """Loads a check type on this thread, before any deadline starts."""
        if type_name not in self._prepared and type_name in self._runtime.checks:
            check = self._runtime.checks[type_name]
            check.config.model_rebuild()
            for module in check.imports:
                load(module)
            self._prepared.add(type_name)

    def start(self, claim: Claim) -> None:
        evaluation = _Evaluation(claim, Deadline(claim.task.definition.timeout_ms / SECOND))
        self._running.add(evaluation)
        self._unanswered += 1
        self._inbox.put(evaluation)
        if self._threads < self._unanswered:
            threading.Thread(target=self._work, daemon=True, name="check").start()
            self._threads += 1

    def collect(self, wait_seconds: float) -> list[Evaluated]:
        """All that have ended or run out of time. Waits for the first, but never past a deadline."""
        soonest = min((each.next_step_at for each in self._running), default=math.inf)
        ended = self._answers(max(0.0, min(wait_seconds, soonest - time.monotonic())))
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
                ended.append(evaluation.ending(Result.error(f"timed out after {limit}").because("timeout")))
        return ended

    def close(self) -> list[Evaluated]:
        """Stops whatever still runs, and gives those that had ended before that."""
        ended = self._answers(0)
        for evaluation in self._running:
            evaluation.deadline.expire()
        for _ in range(self._threads):
            self._inbox.put(None)
        return ended

    def _answers(self, wait_seconds: float) -> list[Evaluated]:
        ended: list[Evaluated] = []
        while True:
            try:
                evaluation, evaluated = self._outbox.get(timeout=wait_seconds)
            except queue.Empty:
                return ended
            wait_seconds = 0
            self._unanswered -= 1
            if evaluation in self._running:
                self._running.remove(evaluation)
                ended.append(evaluated)

    def _work(self) -> None:
        while evaluation := self._inbox.get():
            result = evaluate(self._runtime, self._settings, evaluation.claim, evaluation.deadline)
            self._outbox.put((evaluation, evaluation.ending(result)))


def evaluate(runtime: Runtime, settings: Settings, claim: Claim, deadline: Deadline) -> Result:
    """Never raises, and gives a result that is safe to store and show."""
    context = CheckContext(
        task=claim.task,
        now=runtime.clock(),
        deadline=deadline,
        host=runtime.host,
        secrets=Secrets(runtime.host),
        settings=settings,
        blackboard=runtime.board,
    )
    try:
        return sanitize(claim.given_up or _run_check(runtime, context), context.secrets)
    except IvyError as error:
        failure = Result.error(str(error))
    except BaseException as error:  # even SystemExit: it would end this thread without an answer
        failure = Result.error(f"{type(error).__name__}: {error}")
    return sanitize(failure, context.secrets)


def _run_check(runtime: Runtime, context: CheckContext) -> Result:
    check, secrets = runtime.checks[context.task.definition.type], context.secrets
    # What the API can edit is never resolved, or a PUT could read any secret.
    as_typed = check.config.keys_marked(Mark.EDITABLE) | check.config.keys_marked(Mark.UNRESOLVED)
    values = {
        key: value if key in as_typed else secrets.resolve(value)
        for key, value in context.task.config.items()
    }
    secrets.protect_config(check.config, values)
    try:
        config = check.config.model_validate(values)
    except ValidationError as error:
        return Result.error(explain_all(error)).because("config")
    return check.evaluate(config, context)
