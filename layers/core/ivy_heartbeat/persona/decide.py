"""What each of the model's two replies means. Pure: each handler returns what to commit."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from ivy_heartbeat.model.job import PERSONA_QUEUE, Job, ModelRequest, NextStep
from ivy_heartbeat.model.persona import ChatMessage, Persona
from ivy_heartbeat.model.record import new_id
from ivy_heartbeat.persona.gate import after_message, after_no
from ivy_heartbeat.persona.write import InvalidReply, is_near_repeat, read_decision, read_message


@dataclass(frozen=True)
class HeartbeatOutcome:
    persona: Persona
    job: Job | None = None  # the request for the message, when the model said yes
    error: str = ""  # why the reply was invalid


@dataclass(frozen=True)
class ResponseOutcome:
    persona: Persona
    message: ChatMessage | None = None
    withheld: str = ""  # why a valid reply is not sent
    error: str = ""


def model_job(next_step: NextStep, persona: Persona, now: int, **request: Any) -> Job:
    return Job(
        id=new_id(now),
        queue=PERSONA_QUEUE + persona.id,
        next_step=next_step,
        created_at=now,
        request=ModelRequest(persona_id=persona.id, human_turns=persona.human_turns, **request),
    )


def handle_heartbeat_check(
    reply: str | Mapping[str, Any], persona: Persona, now: int, *, task: str = ""
) -> HeartbeatOutcome:
    """`reply` is the model's text, or the object in it. One that is invalid counts as a "no"."""
    try:
        decision = read_decision(reply)
    except InvalidReply as error:
        return HeartbeatOutcome(after_no(persona, now), error=str(error))
    if not decision.should_respond:
        return HeartbeatOutcome(after_no(persona, now))
    job = model_job(
        "HandlePersonaResponse", persona, now, task=task, topic=decision.topic, draft=decision.message
    )
    return HeartbeatOutcome(replace(persona, last_heartbeat=now), job)


def handle_persona_response(
    reply: str, persona: Persona, request: ModelRequest, recent: Sequence[ChatMessage], now: int
) -> ResponseOutcome:
    unsent = after_failure(persona, request, now)
    try:
        text = read_message(reply)
    except InvalidReply as error:
        return ResponseOutcome(unsent, error=str(error))
    if text is None:
        return ResponseOutcome(unsent, withheld="the model chose to say nothing")
    said = (message.content for message in recent if message.role == "persona")
    if not request.is_answer and is_near_repeat(text, said):
        return ResponseOutcome(unsent, withheld="it nearly repeats a recent message")
    message = ChatMessage(
        id=new_id(now),
        persona_id=persona.id,
        role="persona",
        content=text,
        timestamp=now,
        topic=request.topic,
    )
    return ResponseOutcome(after_message(persona, message, is_check_in=not request.is_answer), message)


def after_failure(persona: Persona, request: ModelRequest, now: int) -> Persona:
    """A check-in that comes to nothing is a "no". An answer is no heartbeat, and leaves the wait alone."""
    return persona if request.is_answer else after_no(persona, now)
