"""Runs checks side by side, and stops waiting for each at its deadline."""

import contextlib
import functools
import importlib
import json
import logging
import math
import queue
import sys
import threading
import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, Literal, get_args

import msgspec
from msgspec import Struct, field

from ivy_heartbeat.beat.claim import Claim
from ivy_heartbeat.beat.runtime import Runtime
from ivy_heartbeat.blackboard.tasks import RENEW_AFTER, CheckState
from ivy_heartbeat.checks.base import MAX_STATE_BYTES, CheckContext, CheckType, Probe
from ivy_heartbeat.model.brain import Memory
from ivy_heartbeat.model.checklist import Mark, Settings, has_reference
from ivy_heartbeat.model.clock import SECOND, format_duration
from ivy_heartbeat.model.errors import IvyError, OutOfResources, raise_if_out_of_resources
from ivy_heartbeat.model.host import IMPORTING
from ivy_heartbeat.model.job import Finding, Job
from ivy_heartbeat.model.record import Frozen, JsonObject, replace
from ivy_heartbeat.model.result import MAX_MESSAGE_LENGTH, MAX_RUNS, Result, Status
from ivy_heartbeat.model.task import MAX_INTERVAL, Task
from ivy_heartbeat.model.text import one_line, printable, shorten
from ivy_heartbeat.net.deadline import Deadline, in_background
from ivy_heartbeat.system.secrets import Secrets

if TYPE_CHECKING:
    from ivy_heartbeat.beat.probe_run import ProbeRun

PAUSE_SECONDS = 3.0  # a shorter gap can come from a busy processor
_LOOK_SECONDS = 0.25


class PauseDetector:
    """A thread that reads the time four times a second, and counts the gaps between its readings."""

    def __init__(self) -> None:
        self._pauses = 0
        self._last = _readings()
        self._lock = threading.Lock()
        self._closed = threading.Event()
        in_background(self._look_until_closed)

    def count(self) -> int:
        """The number of pauses so far. It looks itself, since its caller may be the first to wake."""
        with self._lock:
            last, self._last = self._last, _readings()
            self._pauses += max(self._last[0] - last[0], self._last[1] - last[1]) > PAUSE_SECONDS
            return self._pauses

    def close(self) -> None:
        self._closed.set()

    def _look_until_closed(self) -> None:
        while not self._closed.wait(_LOOK_SECONDS):
            self.count()


def _readings() -> tuple[float, float]:
    """The monotonic clock stands still while the machine sleeps, so the wall clock is read too."""
    return time.monotonic(), time.time()


MAX_DETAILS_BYTES = 16_000
_MAX_DEPTH = 6
_SIMPLE_TYPES = frozenset({str, int, bool, type(None)})
_SHORT_DETAILS = 1000  # characters; as JSON, one takes at most 12 bytes
# Longest text and longest list, tried in turn until the details fit.
_LIMITS = ((2000, 100), (300, 20), (80, 5))


def sanitize(result: Result, secrets: Secrets, *, message_is_typed: bool = False) -> Result:
    """With `message_is_typed`, the message is the user's own, and may well be meant to hold a password."""
    scrub_message = secrets.scrub_own if message_is_typed else secrets.scrub_result
    # Scrubbed before anything is cut, since half a secret would not be recognised.
    summary = one_line(_clean(result.summary, secrets.scrub_result)) or result.status
    details = result.details
    if not _is_fit(details, secrets):
        details = _bounded(_plain(details, secrets, _MAX_DEPTH))
    return replace(
        result,
        summary=summary,
        details=dict(details),
        message=result.message and shorten(_clean(result.message, scrub_message), MAX_MESSAGE_LENGTH),
        findings=result.findings and tuple(_clean_finding(each, secrets) for each in result.findings),
    )


def _clean_finding(finding: Finding, secrets: Secrets) -> Finding:
    """A watch has scrubbed its findings, but a plug-in may not, and a secret may have been read since."""
    return replace(
        finding,
        title=_clean(finding.title, secrets.scrub_result),
        link=finding.link if secrets.scrub(finding.link) == finding.link else "",
        excerpt=_clean(finding.excerpt, secrets.scrub_result),
    )


def _is_fit(details: JsonObject, secrets: Secrets) -> bool:
    """True for a few whole numbers and short, clean texts. Most details are that, and this is quick."""
    if not (_SIMPLE_TYPES.issuperset(map(type, details.values())) and set(map(type, details)) <= {str}):
        return False
    text = " ".join([*details, *map(str, details.values())])
    return len(text) <= _SHORT_DETAILS and text.isprintable() and secrets.scrub(text) == text


def _clean(text: str, scrub: Callable[[str], str]) -> str:
    cleaned = printable(scrubbed := scrub(text))
    # Taking out an escape can join the two halves of a secret.
    return cleaned if cleaned == scrubbed else scrub(cleaned)


def _plain(value: object, secrets: Secrets, depth: int) -> Any:
    if value is None or isinstance(value, int):
        return value
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, dict | list | tuple) and depth == 0:
        return "…"
    if isinstance(value, dict):
        return {
            _clean(str(key), secrets.scrub_key): _plain(inner, secrets, depth - 1)
            for key, inner in value.items()
        }
    if isinstance(value, list | tuple):
        return [_plain(inner, secrets, depth - 1) for inner in value]
    return _clean(str(value), secrets.scrub_result)


def _bounded(details: JsonObject) -> JsonObject:
    for longest_text, longest_list in _LIMITS:
        cut: JsonObject = _cut(details, longest_text, longest_list)
        if len(json.dumps(cut)) <= MAX_DETAILS_BYTES:
            return cut if cut == details else cut | {"truncated": True}
    return {"truncated": True}


def _cut(value: Any, longest_text: int, longest_list: int) -> Any:
    if isinstance(value, str):
        return shorten(value, longest_text)
    if isinstance(value, dict):
        return {key: _cut(inner, longest_text, longest_list) for key, inner in value.items()}
    if isinstance(value, list):
        return [_cut(inner, longest_text, longest_list) for inner in value[:longest_list]]
    return value


MAX_ATTACHED = 50  # memories and jobs of one result; with its notices they must fit one transaction
_FURTHEST = 25 * MAX_INTERVAL  # from now; a time given in seconds by mistake is further than this
_STATUSES = get_args(Status)

logger = logging.getLogger(__name__)


class CheckOutput(Frozen):
    result: Result
    check_state: CheckState | None = None  # to commit with the result
    out_of_resources: bool = False  # the result is about this process, not about what was checked


@functools.cache
def _probe_run_class() -> type["ProbeRun"]:
    with IMPORTING:  # only for a probe, since it brings libcurl
        from ivy_heartbeat.beat.probe_run import ProbeRun
    return ProbeRun


class CheckRun:
    """One run of a check. No step raises: any failure becomes an `error` result."""

    def __init__(self, runtime: Runtime, settings: Settings, claim: Claim, deadline: Deadline) -> None:
        self._claim = claim
        self._check = runtime.checks[claim.task.definition.type]
        self._plain_config = plain_config(self._check, claim.task)
        self.probe: ProbeRun | None = None  # once the check has given one
        self._context = CheckContext(
            task=claim.task,
            now=runtime.clock(),
            deadline=deadline,
            host=runtime.host,
            secrets=Secrets(runtime.host, deadline),
            settings=settings,
            blackboard=runtime.board,
            run_at=claim.run_at,
            by_hand=claim.by_hand,
        )

    @property
    def needs_thread(self) -> bool:
        """True if `start` may wait: for the check itself, or for a secret."""
        context = self._context
        if not self._check.is_probe or (context.settings.proxy and has_reference(context.settings.proxy)):
            return True
        return self._plain_config is None and has_reference(context.task.config)

    def start(self, on_answer: Callable[[], object]) -> CheckOutput | None:
        """Runs the check. If that gives a probe, sends it and gives None: call `assess` after `on_answer`."""
        try:
            outcome = self._claim.error_instead_of_running or self._evaluate()
            if not (self._check.is_probe and isinstance(outcome, Probe)):
                return self._output(outcome)
            self.probe = probe = _probe_run_class()(outcome, self._context.deadline, on_answer)
            probe.send()
        except BaseException as error:  # also SystemExit, which would end the thread without an answer
            return self._failure(error)
        return None

    def assess(self) -> CheckOutput:
        """Has the check assess its probe's answer."""
        try:
            assert self.probe
            return self._output(self.probe.assess())
        except BaseException as error:
            return self._failure(error)

    def _evaluate(self) -> Result | Probe:
        context = self._context
        context.secrets.protect_checklist(context.settings)
        if self._plain_config is not None:
            context.secrets.protect_url_credentials(context.task.definition.config)
            return self._check.evaluate(self._plain_config, context)
        model, secrets = self._check.config, context.secrets
        # What the API can edit is never resolved, or a PUT could read any secret.
        as_typed = model.keys_marked(Mark.EDITABLE) | model.keys_marked(Mark.UNRESOLVED)
        values = {
            key: value if key in as_typed else secrets.resolve(value)
            for key, value in context.task.config.items()
        }
        secrets.protect_config(model, values)
        from ivy_heartbeat.model.config import validated

        config = validated(model, values)
        if isinstance(config, str):
            return Result.error(config).because("config")
        return self._check.evaluate(config, context)

    def _output(self, result: object) -> CheckOutput:
        context = self._context
        if flaw := _flaw(result, context.now):
            raise IvyError(f"the check type {context.task.definition.type!r} returned {flaw}")
        assert isinstance(result, Result)
        if result.status != "ok":
            context.secrets.raise_if_store_caused_timeout()
        if result.state is not None:
            result = result.keeping(_plain_state(result.state, min(self._check.state_bytes, MAX_STATE_BYTES)))
        safe = sanitize(result, context.secrets, message_is_typed=context.task.definition.type == "reminder")
        return CheckOutput(safe, _state_to_store(context, result.state))

    def _failure(self, error: BaseException) -> CheckOutput:
        if isinstance(error, KeyboardInterrupt) and threading.current_thread() is threading.main_thread():
            raise error  # Ctrl-C, which is for the whole beat
        out_of_resources = False
        try:
            raise_if_out_of_resources(error)
        except OutOfResources as shortage:
            error, out_of_resources = shortage, True
        if isinstance(error, IvyError):
            summary = str(error)
        else:
            logger.error("the check of %r failed", self._claim.task.name, exc_info=error)
            summary = _describe(error)
        result = sanitize(Result.error(summary), self._context.secrets)
        return CheckOutput(result, _state_to_store(self._context, None), out_of_resources)


def plain_config(check: CheckType[Any], task: Task) -> Frozen | None:
    """Gives the task's config as the type's `plain_config`, or None if it must be resolved and validated."""
    config = task.definition.config
    if check.plain_config is None or task.state.overrides.config or has_reference(config):
        return None
    try:
        return msgspec.convert(config, check.plain_config)
    except msgspec.ValidationError:
        return None


def _flaw(result: object, now: int) -> str:
    """Says what is wrong with the value that a check returned, or nothing if it is a sound result."""
    if not isinstance(result, Result):
        return f"{type(result).__name__} instead of a Result"
    again = result.check_again_at
    rules = {
        "status is not ok, alert or error": result.status in _STATUSES,
        "summary is not text": isinstance(result.summary, str),
        "details are not a dict": isinstance(result.details, dict),
        "causes are not all text": _all_are(result.causes, str),
        "memories are not all Memory": _all_are(result.memories, Memory),
        "jobs are not all Job": _all_are(result.jobs, Job),
        "message is not text": isinstance(result.message, str),
        "findings are not all Finding": _all_are(result.findings, Finding),
        "runs is no count": isinstance(result.runs, int) and 0 <= result.runs <= MAX_RUNS,
        "state is not a dict": result.state is None or isinstance(result.state, dict),
        "check_again_at is no time in milliseconds": again is None
        or (isinstance(again, int) and abs(again - now) <= _FURTHEST),
    }
    if not all(rules.values()):
        return "a Result whose " + next(rule for rule, holds in rules.items() if not holds)
    if len(result.memories) + len(result.jobs) > MAX_ATTACHED:
        return f"a Result whose memories and jobs are over the limit of {MAX_ATTACHED}"
    return ""


def _all_are(values: object, kind: type) -> bool:
    return isinstance(values, (tuple, list)) and (
        not values or all(isinstance(each, kind) for each in values)
    )


def _plain_state(state: JsonObject, max_bytes: int) -> JsonObject:
    """Gives the state as it will read back from the blackboard."""
    try:
        encoded = json.dumps(state, ensure_ascii=False, allow_nan=False, separators=(",", ":")).encode()
    except (TypeError, ValueError, RecursionError) as error:
        raise IvyError(f"the state that the check wants to keep is not plain JSON: {error}") from None
    if len(encoded) > max_bytes:
        raise IvyError(f"the check wants to keep {len(encoded):,} bytes, over the limit of {max_bytes:,}")
    plain: JsonObject = json.loads(encoded)
    return plain


def _state_to_store(context: CheckContext, values: JsonObject | None) -> CheckState | None:
    """Gives the check state to write, or None if the stored one can stay as it is."""
    stored = context.stored_state
    if stored is None:
        if values is None:
            return None
        stored = context.blackboard.check_states.of(context.task)
    if values is None:
        values = {} if stored.damaged else stored.values
    expiring = bool(values) and context.now - stored.written_at > RENEW_AFTER
    if values == stored.values and not expiring and not stored.damaged:
        return None
    type_name = context.task.definition.type
    return replace(stored, type=type_name, values=values, written_at=context.now, damaged=False)


def _describe(error: BaseException) -> str:
    try:
        return f"{type(error).__name__}: {error}"
    except Exception:  # a plug-in's exception can fail even to print
        return type(error).__name__


GRACE_SECONDS = 1.0  # after the deadline, for a check that was stopped to say what it saw
# While many checks run, their answers are left to gather for a moment: each batch costs two commits.
_MANY, _GATHER_SECONDS = 64, 0.03
_GATHER_SECONDS_EACH = 0.0001  # for each running check, where that comes to more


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
            if check.is_probe:
                _probe_run_class()
            for module in check.imports:
                if module not in sys.modules:
                    with IMPORTING:
                        importlib.import_module(module)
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
