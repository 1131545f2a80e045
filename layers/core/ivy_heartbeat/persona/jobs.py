"""Works off one persona's jobs: counts the call, asks the model, and commits what its handler returns."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace

from ivy_heartbeat.alerts.policy import delivery_jobs
from ivy_heartbeat.blackboard.board import Blackboard
from ivy_heartbeat.blackboard.jobs import QUEUE_LEASE, HeldQueue
from ivy_heartbeat.blackboard.records import retry_on_conflict
from ivy_heartbeat.blackboard.table import Conflict, Write
from ivy_heartbeat.llm.clients import Completion, ModelError, complete
from ivy_heartbeat.model.activity import new_event
from ivy_heartbeat.model.checklist import ModelSettings
from ivy_heartbeat.model.clock import HOUR, MINUTE, SECOND
from ivy_heartbeat.model.host import Host
from ivy_heartbeat.model.job import Job, ModelRequest, Notice
from ivy_heartbeat.model.persona import ChatMessage, Person, Persona
from ivy_heartbeat.model.record import new_id
from ivy_heartbeat.model.task import Task
from ivy_heartbeat.persona.context import data_in_context
from ivy_heartbeat.persona.decide import after_failure, handle_heartbeat_check, handle_persona_response
from ivy_heartbeat.persona.gaps import gap, named, talked_about
from ivy_heartbeat.persona.gate import why_silent
from ivy_heartbeat.persona.prompts import build_heartbeat_check_prompt, build_response_prompt
from ivy_heartbeat.persona.situation import (
    NO_MODEL,
    model_in_effect,
    read_situation,
    serves,
    shared_circumstances,
)
from ivy_heartbeat.persona.usage import count_call, record_tokens
from ivy_heartbeat.persona.write import DECISION_SCHEMA

MAX_ATTEMPTS = 3
MAX_INVALID_ATTEMPTS = 2
RETRY_DELAYS = (30 * SECOND, 5 * MINUTE)
_LONGEST_RETRY_DELAY = HOUR
_SECONDS_TO_COMMIT = 5
_FAIR_SECONDS = 30  # a call that could not have this long is left for the next tick


class _QueueLost(Exception):
    pass


@dataclass(frozen=True)
class _Change:
    """One commit. `job` is what becomes of the job in hand; None ends it."""

    job: Job | None = None
    persona: Persona | None = None
    new_jobs: list[Job] = field(default_factory=list)
    writes: list[Write] = field(default_factory=list)
    hold_for: int = QUEUE_LEASE
    calls_model: bool = False


def process(
    queue: HeldQueue, board: Blackboard, host: Host, seconds_left: Callable[[], float]
) -> Iterable[str]:
    """Gives the other queues that got new jobs."""
    queues: set[str] = set()
    try:
        while (jobs := board.jobs.in_queue(queue.name)) and jobs[0].not_before <= board.clock():
            if not _Attempt(queue, board, host, jobs[0], queues).run(seconds_left() - _SECONDS_TO_COMMIT):
                break
    except _QueueLost:
        pass
    return queues - {queue.name}


class _Attempt:
    """One try at one job. Every commit is decided on fresh records, and holds only if they are unchanged."""

    def __init__(self, queue: HeldQueue, board: Blackboard, host: Host, job: Job, queues: set[str]) -> None:
        self._queue, self._board, self._host, self._job, self._queues = queue, board, host, job, queues
        self._personas = board.personas
        self._settings = board.checklist.get().settings
        self._request = job.request or ModelRequest(persona_id="")
        self._is_check = job.next_step == "HandleHeartbeatCheck"

    def run(self, seconds_left: float) -> bool:
        """False when there is no time for it."""
        model = model_in_effect(self._settings, self._host)
        if model is None:
            self._commit(lambda persona, task: self._given_up(persona, NO_MODEL))
            return True
        seconds = min(model.timeout_ms / SECOND, seconds_left)
        if seconds < min(model.timeout_ms / SECOND, _FAIR_SECONDS):
            return False
        start = self._commit(lambda persona, task: self._start(persona, task, model, seconds))
        if start.calls_model and (persona := self._personas.find(self._request.persona_id)):
            self._ask(persona, model, seconds)
        return True

    def _start(self, persona: Persona, task: Task | None, model: ModelSettings, seconds: float) -> _Change:
        """The try and the call are counted first, so that a worker that dies cannot run up a bill."""
        board, job = self._board, self._job
        # A check may have waited long, or been queued twice.
        if self._is_check and why_silent(persona, shared_circumstances(board, self._settings, task)):
            return _Change()
        if job.attempts >= MAX_ATTEMPTS:
            return self._given_up(persona, f"no reply in {MAX_ATTEMPTS} tries")
        counted = count_call(board, self._settings, model, task)
        if counted is None:
            return self._over_the_limit(persona)
        return _Change(
            job=replace(job, attempts=job.attempts + 1),
            writes=[counted.write],
            new_jobs=counted.notices,
            hold_for=round(seconds * SECOND) + QUEUE_LEASE,
            calls_model=True,
        )

    def _over_the_limit(self, persona: Persona) -> _Change:
        reason = "the daily call limit is reached"
        if self._request.is_answer:
            return self._given_up(persona, reason)
        # A yes has been paid for, so its message waits for the next day's calls.
        waiting = replace(self._job, not_before=self._board.clock() + HOUR, last_error=reason)
        return _Change(job=None if self._is_check else waiting)

    def _ask(self, persona: Persona, model: ModelSettings, seconds: float) -> None:
        board = self._board
        data = data_in_context(board, read_situation(board, persona, self._settings))
        if self._is_check:
            prompt = build_heartbeat_check_prompt(data)
        else:
            widest = max(data["human"]["topics"] + data["human"]["people"], key=gap, default=None)
            if widest and not (self._request.topic or self._request.is_answer):
                self._request = replace(self._request, topic=widest["name"])
            prompt = build_response_prompt(data, self._request)
        try:
            reply = complete(model, self._host, prompt, DECISION_SCHEMA if self._is_check else None, seconds)
        except ModelError as error:
            failure = error
            self._commit(lambda persona, task: self._after_failure(persona, failure))
            return
        record_tokens(board, self._settings, persona, self._job.next_step, reply)
        self._commit(lambda persona, task: self._after_reply(persona, task, reply))

    def _after_failure(self, persona: Persona, error: ModelError) -> _Change:
        job = self._job
        if not error.retryable or job.attempts >= MAX_ATTEMPTS:
            return self._given_up(replace(persona, model_failure=str(error)), str(error))
        delay = min(max(RETRY_DELAYS[job.attempts - 1], error.retry_after_ms), _LONGEST_RETRY_DELAY)
        return _Change(job=replace(job, not_before=self._board.clock() + delay, last_error=str(error)))

    def _after_reply(self, persona: Persona, task: Task | None, reply: Completion) -> _Change:
        if reply.unfinished:
            return self._after_invalid(persona, f"the model's reply was cut off ({reply.unfinished[:40]})")
        if not self._is_check:
            return self._after_response(persona, task, reply.text)
        outcome = handle_heartbeat_check(reply.text, persona, self._board.clock(), task=self._request.task)
        if outcome.error:
            return self._after_invalid(persona, outcome.error)
        # After a yes, the model has yet to show that it can write the message.
        persona_now = outcome.persona if outcome.job else _working(outcome.persona)
        return _Change(persona=persona_now, new_jobs=[outcome.job] if outcome.job else [])

    def _after_response(self, persona: Persona, task: Task | None, text: str) -> _Change:
        board = self._board
        situation = read_situation(board, persona, self._settings)
        outcome = handle_persona_response(text, persona, self._request, situation.messages, situation.now)
        if outcome.error:
            return self._after_invalid(persona, outcome.error)
        if outcome.message is None:
            event = self._event("persona_withheld", f"{persona.name} sent nothing: {outcome.withheld}")
            return _Change(persona=_working(outcome.persona), writes=[event])

        persona, message = _working(outcome.persona), outcome.message
        about = f" about {message.topic}" if message.topic else ""
        writes: list[Write] = [
            board.messages.put(message),
            self._event("persona_message", f"{persona.name} wrote{about}", messageId=message.id),
        ]
        if subject := named([*situation.topics, *situation.people], message.topic or ""):
            raised = talked_about(subject, situation.now)
            writes.append(
                board.people.put(raised) if isinstance(raised, Person) else board.topics.put(raised)
            )
        elif own := named(persona.topics, message.topic or ""):
            topics = (talked_about(each, situation.now) if each is own else each for each in persona.topics)
            persona = replace(persona, topics=tuple(topics))
        jobs = (
            delivery_jobs(_notice(persona, message, task, self._request), task.definition.channels)
            if task
            else []
        )
        return _Change(persona=persona, writes=writes, new_jobs=jobs)

    def _after_invalid(self, persona: Persona, problem: str) -> _Change:
        if self._job.attempts >= MAX_INVALID_ATTEMPTS:
            # One bad job is a model's off day. Two in a row are worth the task's `error`.
            failure = problem if persona.unusable_replies else persona.model_failure
            failed = replace(persona, model_failure=failure, unusable_replies=persona.unusable_replies + 1)
            return self._given_up(failed, problem)
        return _Change(
            job=replace(self._job, last_error=problem), writes=[self._error_event(persona, problem)]
        )

    def _given_up(self, persona: Persona, problem: str) -> _Change:
        return _Change(
            persona=after_failure(persona, self._request, self._board.clock()),
            writes=[self._error_event(persona, problem)],
        )

    def _error_event(self, persona: Persona, problem: str) -> Write:
        return self._event("persona_failed", f"{persona.name}: {problem}", status="error")

    def _event(self, type: str, summary: str, **metadata: object) -> Write:
        persona_id, now = self._request.persona_id, self._board.clock()
        event = new_event(type, summary, now, actor="persona", task=None, personaId=persona_id, **metadata)
        return self._board.events.put(event)

    def _commit(self, decide: Callable[[Persona, Task | None], _Change]) -> _Change:
        return retry_on_conflict(lambda: self._try_commit(decide))

    def _try_commit(self, decide: Callable[[Persona, Task | None], _Change]) -> _Change:
        jobs, request = self._board.jobs, self._request
        stored = next((job for job in jobs.in_queue(self._job.queue) if job.id == self._job.id), None)
        if stored is None:  # cancelled
            return _Change()
        self._job = stored
        persona = self._personas.find(request.persona_id)
        task = next(iter(self._board.tasks.get_many([request.task])), None) if request.task else None
        task = task if task and persona and serves(task, persona) else None

        change = decide(persona, task) if persona and self._is_wanted(persona, task) else _Change()
        writes: list[Write] = [
            jobs.put(change.job) if change.job else jobs.delete(stored),
            *map(jobs.put, change.new_jobs),
        ]
        if persona:
            writes.append(
                self._personas.put(change.persona) if change.persona else self._personas.unchanged(persona)
            )
        self._fenced(change.hold_for, *writes, *change.writes)
        self._queues.update(job.queue for job in change.new_jobs)
        return change

    def _is_wanted(self, persona: Persona, task: Task | None) -> bool:
        if self._request.is_answer:
            return True
        undisturbed = persona.human_turns == self._request.human_turns
        return undisturbed and not persona.paused and task is not None and self._settings.enabled

    def _fenced(self, hold_for: int, *writes: Write) -> None:
        try:
            self._queue.commit(*writes, hold_for=hold_for)
        except Conflict:
            try:
                self._queue.commit()
            except Conflict:
                raise _QueueLost from None
            raise


def _working(persona: Persona) -> Persona:
    return replace(persona, model_failure="", unusable_replies=0)


def _notice(persona: Persona, message: ChatMessage, task: Task, request: ModelRequest) -> Notice:
    return Notice(
        id=new_id(message.timestamp),
        kind="message",
        check=task.name,
        status="ok",
        severity=task.definition.severity,
        message=message.content,
        created_at=message.timestamp,
        persona_id=persona.id,
        persona_name=persona.name,
        message_id=message.id,
        topic=message.topic,
        asked_for=request.is_answer,
    )
