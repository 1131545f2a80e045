"""A persona's first step: reads the model's decision on whether to reach out. Pure."""

from collections.abc import Mapping
from typing import Any

from ivy_heartbeat.llm.prompt import ReplySchema
from ivy_heartbeat.llm.replies import InvalidReply, json_objects, without_thinking
from ivy_heartbeat.model.job import PERSONA_QUEUE, Job, ModelRequest, NextStep
from ivy_heartbeat.model.persona import Persona
from ivy_heartbeat.model.record import JsonObject, new_id
from ivy_heartbeat.model.structs import Frozen, replace
from ivy_heartbeat.model.text import one_line
from ivy_heartbeat.persona.turns import after_no
from ivy_heartbeat.persona.write import MAX_MESSAGE_LENGTH

# Every key is required, as the strict mode of OpenAI's API demands.
DECISION_SCHEMA: JsonObject = {
    "type": "object",
    "properties": {
        "should_respond": {"type": "boolean"},
        "topic": {"type": "string"},
        "message": {"type": "string"},
    },
    "required": ["should_respond", "topic", "message"],
    "additionalProperties": False,
}
DECISION = ReplySchema("heartbeat_decision", "Give your decision.", DECISION_SCHEMA)

_ANSWERS = {"true": True, "yes": True, "false": False, "no": False}
_NOTHING = frozenset({"", "null", "none", "n/a"})


class HeartbeatOutcome(Frozen):
    persona: Persona
    job: Job | None = None  # the request for the message, when the model said yes
    error: str = ""  # why the reply was invalid


def model_job(next_step: NextStep, persona: Persona, now: int, **request: Any) -> Job:
    return Job(
        id=new_id(now),
        queue=PERSONA_QUEUE + persona.id,
        next_step=next_step,
        created_at=now,
        request=ModelRequest(persona_id=persona.id, human_turns=persona.human_turns, **request),
    )


def notes_job(persona: Persona, message_id: str, now: int, task: str) -> Job:
    return model_job("TakeNotes", persona, now, task=task, message_id=message_id)


def handle_heartbeat_check(
    reply: str | Mapping[str, Any], persona: Persona, now: int, *, task: str = ""
) -> HeartbeatOutcome:
    """Gives the persona after the model's decision and, after a yes, the job that writes the message.

    `reply` is the model's text, or the JSON object from it. An invalid reply counts as a "no".
    """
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


class Decision(Frozen):
    should_respond: bool
    topic: str | None = None
    message: str | None = None


def read_decision(reply: str | Mapping[str, Any]) -> Decision:
    if not isinstance(reply, str):
        return _decision(reply)
    decisions = [
        _decision(found) for found in json_objects(without_thinking(reply)) if "should_respond" in found
    ]
    if not decisions:
        raise InvalidReply("the model's reply holds no JSON object with should_respond")
    if len({decision.should_respond for decision in decisions}) > 1:
        raise InvalidReply("the model's reply says both yes and no")
    return decisions[-1]


def _decision(found: Mapping[str, Any]) -> Decision:
    answer = _ANSWERS.get(str(found.get("should_respond")).strip().lower())
    if answer is None:
        raise InvalidReply("should_respond in the model's reply is neither true nor false")
    if not answer:
        return Decision(False)
    return Decision(True, _text(found, "topic", 200), _text(found, "message", MAX_MESSAGE_LENGTH))


def _text(found: Mapping[str, Any], key: str, limit: int) -> str | None:
    value = found.get(key)
    if not isinstance(value, str | None):
        raise InvalidReply(f"{key} in the model's reply is not text")
    text = one_line(value or "", limit)
    return None if text.lower() in _NOTHING else text
