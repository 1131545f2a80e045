"""Whether a persona may speak now, and what the model would be asked. Calls no model."""

from ivy_heartbeat.blackboard.board import Blackboard
from ivy_heartbeat.model.job import PERSONA_QUEUE
from ivy_heartbeat.model.persona import Persona
from ivy_heartbeat.model.record import JsonObject
from ivy_heartbeat.persona.context import read_prompt_data
from ivy_heartbeat.persona.gate import why_silent
from ivy_heartbeat.persona.prompts import build_heartbeat_check_prompt
from ivy_heartbeat.persona.situation import Situation


def gate_verdict(board: Blackboard, situation: Situation, persona: Persona) -> tuple[bool, str]:
    """Whether the persona may speak, and the reason in words."""
    check_queued = bool(board.jobs.in_queue(PERSONA_QUEUE + persona.id))
    reason = why_silent(persona, situation, check_queued=check_queued)
    if reason is None and situation.model is None:
        reason = "no model is set"
    return reason is None, reason or "may speak"


def preview(board: Blackboard, situation: Situation, persona_id: str) -> JsonObject:
    persona = board.personas.get(persona_id)
    allowed, reason = gate_verdict(board, situation, persona)
    data = read_prompt_data(board, situation, persona)
    reply = {"allowed": allowed, "reason": reason, "data": data, "prompt": build_heartbeat_check_prompt(data)}
    return with_warning(reply, situation.warning(persona))


def with_warning(reply: JsonObject, warning: str) -> JsonObject:
    return reply | {"warning": warning} if warning else reply
