"""Runs one task's check, and turns whatever it does into a result that is safe to store and show."""

import json
import logging
import threading
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, get_args

import msgspec

from ivy_heartbeat.beat.claim import Claim
from ivy_heartbeat.beat.runtime import Runtime
from ivy_heartbeat.beat.sanitize import sanitize
from ivy_heartbeat.blackboard.check_states import RENEW_AFTER, CheckState
from ivy_heartbeat.checks.base import MAX_STATE_BYTES, CheckContext, CheckType, Probe
from ivy_heartbeat.model.brain import Memory
from ivy_heartbeat.model.checklist import Settings
from ivy_heartbeat.model.errors import IvyError, OutOfResources, raise_if_out_of_resources
from ivy_heartbeat.model.finding import Finding
from ivy_heartbeat.model.job import Job
from ivy_heartbeat.model.lazy import load
from ivy_heartbeat.model.record import JsonObject
from ivy_heartbeat.model.references import Mark, has_reference
from ivy_heartbeat.model.result import MAX_RUNS, Result, Status
from ivy_heartbeat.model.schedule import MAX_INTERVAL
from ivy_heartbeat.model.structs import Frozen, replace
from ivy_heartbeat.model.task import Task
from ivy_heartbeat.net.deadline import Deadline
from ivy_heartbeat.secrets import Secrets

if TYPE_CHECKING:
    from ivy_heartbeat.beat.probe_run import ProbeRun

PROBE_RUN = "ivy_heartbeat.beat.probe_run:ProbeRun"  # loaded only for a probe, since it brings libcurl
MAX_ATTACHED = 50  # memories and jobs of one result; with its notices they must fit one transaction
_FURTHEST = 25 * MAX_INTERVAL  # from now; a time given in seconds by mistake is further than this
_STATUSES = get_args(Status)

logger = logging.getLogger(__name__)


class CheckOutput(Frozen):
    result: Result
    check_state: CheckState | None = None  # to commit with the result
    out_of_resources: bool = False  # the result is about this process, not about what was checked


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
            self.probe = probe = load(PROBE_RUN)(outcome, self._context.deadline, on_answer)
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
        config = load("ivy_heartbeat.model.config:validated")(model, values)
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
