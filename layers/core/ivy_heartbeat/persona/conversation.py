"""Lists and adds the messages between a persona and its human."""

from collections.abc import Sequence
from dataclasses import replace

from ivy_heartbeat.blackboard.board import Blackboard
from ivy_heartbeat.blackboard.records import Page, retry_on_conflict
from ivy_heartbeat.blackboard.table import Write
from ivy_heartbeat.jobs.announce import announce_jobs
from ivy_heartbeat.llm.choice import NO_MODEL
from ivy_heartbeat.model.clock import MINUTE
from ivy_heartbeat.model.errors import InvalidInput
from ivy_heartbeat.model.host import Host
from ivy_heartbeat.model.job import PERSONA_QUEUE
from ivy_heartbeat.model.message import MessageQueue
from ivy_heartbeat.model.persona import ChatMessage, Persona
from ivy_heartbeat.model.record import JsonObject, new_id
from ivy_heartbeat.model.text import one_line
from ivy_heartbeat.persona.decide import model_job
from ivy_heartbeat.persona.inputs import MessageInput
from ivy_heartbeat.persona.situation import Situation, current_situation
from ivy_heartbeat.persona.turns import after_message

CLOCK_SKEW = 5 * MINUTE  # how far a sender's clock may be ahead of ours


def list_messages(
    board: Blackboard, persona_id: str, limit: int, cursor: str | None = None, *, since: int = 0
) -> Page[ChatMessage]:
    """A page of the conversation, newest first."""
    board.personas.get(persona_id)
    return board.messages.page(persona_id, limit, cursor, since=since)


def add_message(
    board: Blackboard, host: Host, message_queue: MessageQueue, persona_id: str, given: MessageInput
) -> tuple[ChatMessage, str]:
    """Stores a message. Gives it and, if an answer was asked for but cannot come, the reason."""
    now = board.clock()
    message = new_message(persona_id, given, now)
    situation = current_situation(board, host) if given.reply else None
    obstacle = _why_no_answer(situation) if situation else ""
    personas = board.personas

    def attempt() -> None:
        before = personas.get(persona_id)
        persona = with_message(before, message, is_backdated=given.timestamp is not None)
        writes: list[Write] = [board.messages.put(message), personas.put(persona)]
        answer = situation and not obstacle
        if persona.human_turns != before.human_turns or answer:
            # A message from the human cancels a check-in. A new request for an answer replaces the last.
            writes += cancellations(board, persona_id, answers_too=bool(answer))
        if situation and answer:
            task = situation.task_for(persona)
            job = model_job(
                "HandlePersonaResponse", persona, now, task=task.name if task else "", is_answer=True
            )
            writes.append(board.jobs.put(job))
        board.commit(*writes)

    retry_on_conflict(attempt)
    if given.reply and not obstacle:
        announce_jobs(message_queue, [PERSONA_QUEUE + persona_id])
    return message, obstacle


def new_message(persona_id: str, given: MessageInput, now: int) -> ChatMessage:
    if given.timestamp and given.timestamp > now + CLOCK_SKEW:
        start = one_line(given.content, 40)
        raise InvalidInput(
            f"timestamp: that of the message {start!r} lies in the future. Give when it was sent"
        )
    at = min(given.timestamp or now, now)
    return ChatMessage(
        id=new_id(at), persona_id=persona_id, role=given.role, content=given.content, timestamp=at
    )


def with_message(persona: Persona, message: ChatMessage, *, is_backdated: bool) -> Persona:
    """The persona after this message. One that is older than the newest does not restart its wait."""
    if not is_backdated or message.timestamp >= (persona.last_message_at or 0):
        return after_message(persona, message)
    if message.role == "human":
        return replace(persona, last_human_at=max(message.timestamp, persona.last_human_at or 0))
    return persona


def cancellations(board: Blackboard, persona_id: str, *, answers_too: bool = False) -> Sequence[Write]:
    """The writes that delete the persona's waiting check-ins and, with `answers_too`, its answers."""
    jobs = board.jobs.in_queue(PERSONA_QUEUE + persona_id)
    return [
        board.jobs.delete(job) for job in jobs if answers_too or not (job.request and job.request.is_answer)
    ]


def message_json(message: ChatMessage) -> JsonObject:
    return {
        "id": message.id,
        "role": message.role,
        "content": message.content,
        "timestamp": message.timestamp,
        "topic": message.topic,
    }


def _why_no_answer(situation: Situation) -> str:
    if situation.model is None:
        return f"The message is stored, but gets no answer: {NO_MODEL}"
    if not situation.has_calls_left:
        return "The message is stored, but gets no answer: daily_call_limit is reached for today"
    return ""
