"""The handlers of a persona's two jobs: decide whether to reach out, then write the message."""

from dataclasses import replace

from ivy_heartbeat.alerts.policy import delivery_jobs
from ivy_heartbeat.blackboard.board import Blackboard
from ivy_heartbeat.blackboard.table import Write
from ivy_heartbeat.jobs.attempt import Attempt
from ivy_heartbeat.jobs.outcomes import Done, HandlerResult
from ivy_heartbeat.jobs.queue_type import QueueType
from ivy_heartbeat.llm.prompt import Prompt
from ivy_heartbeat.llm.replies import InvalidReply
from ivy_heartbeat.model.job import ModelRequest, Notice
from ivy_heartbeat.model.persona import ChatMessage, Person, Persona
from ivy_heartbeat.model.record import new_id
from ivy_heartbeat.model.task import Task
from ivy_heartbeat.persona.context import read_prompt_data
from ivy_heartbeat.persona.decide import DECISION, handle_heartbeat_check
from ivy_heartbeat.persona.gaps import find_by_name, gap, talked_about
from ivy_heartbeat.persona.gate import why_silent
from ivy_heartbeat.persona.model_call import RETRIES, Speaker, call_model, persona_event, record_given_up
from ivy_heartbeat.persona.prompts import build_heartbeat_check_prompt, build_response_prompt
from ivy_heartbeat.persona.write import handle_persona_response

_RECENT_MESSAGES = 50  # a new message is compared with this many, to find a repeat


def _decide(attempt: Attempt) -> HandlerResult:
    """Asks the model whether to reach out. A yes queues the job that writes the message."""

    def may_speak(speaker: Speaker) -> bool:
        """Asks the gate again, since the job may have waited long or been queued twice."""
        return why_silent(speaker.persona, speaker.situation()) is None

    def prompt(speaker: Speaker) -> Prompt:
        return build_heartbeat_check_prompt(
            read_prompt_data(speaker.board, speaker.situation(), speaker.persona)
        )

    return call_model(attempt, prompt, _store_decision, schema=DECISION, is_needed=may_speak)


def _store_decision(speaker: Speaker, reply: str) -> Done:
    board = speaker.board
    outcome = handle_heartbeat_check(reply, speaker.persona, board.clock(), task=speaker.request.task)
    if outcome.error:
        raise InvalidReply(outcome.error)
    if outcome.job:  # an earlier failure stays noted until the model has written the message too
        return Done([board.personas.put(outcome.persona)], [outcome.job])
    return Done([board.personas.put(_without_failure(outcome.persona))])


def _write(attempt: Attempt) -> HandlerResult:
    """Asks the model for the message, stores it and queues its delivery."""
    assert attempt.job.request
    request = attempt.job.request

    def prompt(speaker: Speaker) -> Prompt:
        """If the decision named no topic, the one with the widest gap becomes the message's topic."""
        nonlocal request
        data = read_prompt_data(speaker.board, speaker.situation(), speaker.persona)
        widest = max(data["human"]["topics"] + data["human"]["people"], key=gap, default=None)
        if widest and not (request.topic or request.is_answer):
            request = replace(request, topic=widest["name"])
        return build_response_prompt(data, request)

    def on_reply(speaker: Speaker, reply: str) -> Done:
        return _store_message(replace(speaker, request=request), reply)

    # The decision to speak has been paid for, so at the daily limit the message waits for the next day.
    return call_model(attempt, prompt, on_reply, waits_for_budget=True)


def _store_message(speaker: Speaker, reply: str) -> Done:
    board, request, task = speaker.board, speaker.request, speaker.task
    recent = board.messages.page(speaker.persona.id, _RECENT_MESSAGES).items
    outcome = handle_persona_response(reply, speaker.persona, request, recent, board.clock())
    if outcome.error:
        raise InvalidReply(outcome.error)
    persona, message = _without_failure(outcome.persona), outcome.message
    if message is None:
        summary = f"{persona.name} sent nothing: {outcome.withheld}"
        return Done([board.personas.put(persona), persona_event(board, persona, "persona_withheld", summary)])

    summary = f"{persona.name} wrote" + (f" about {message.topic}" if message.topic else "")
    writes = [
        board.messages.put(message),
        persona_event(board, persona, "persona_message", summary, messageId=message.id),
        *_persona_and_topic_writes(board, persona, message),
    ]
    if task is None:
        return Done(writes)
    return Done(writes, delivery_jobs(_notice(persona, message, task, request), task.definition.channels))


def _persona_and_topic_writes(board: Blackboard, persona: Persona, message: ChatMessage) -> list[Write]:
    """Stores the persona, and raises the exposure of the topic or person that the message is about."""
    topic, now = message.topic or "", message.timestamp
    if subject := find_by_name([*board.topics.all(), *board.people.all()], topic):
        raised = talked_about(subject, now)
        put = board.people.put(raised) if isinstance(raised, Person) else board.topics.put(raised)
        return [board.personas.put(persona), put]
    own = find_by_name(persona.topics, topic)
    topics = tuple(talked_about(each, now) if each is own else each for each in persona.topics)
    return [board.personas.put(replace(persona, topics=topics))]


def _without_failure(persona: Persona) -> Persona:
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


QUEUE_TYPE = QueueType(
    handlers={"HandleHeartbeatCheck": _decide, "HandlePersonaResponse": _write},
    needs="request",
    retries=RETRIES,
    record_given_up=record_given_up,
)
