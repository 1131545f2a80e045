"""Whether the checklist lets personas speak, and what one would be asked now. Calls no model."""

from ivy_heartbeat.blackboard.board import Blackboard
from ivy_heartbeat.model.persona import Persona
from ivy_heartbeat.model.record import JsonObject
from ivy_heartbeat.persona.context import data_in_context
from ivy_heartbeat.persona.gate import why_silent
from ivy_heartbeat.persona.prompts import build_heartbeat_check_prompt
from ivy_heartbeat.persona.situation import (
    Setup,
    circumstances_of,
    read_situation,
    shared_circumstances,
)


def gate_verdict(board: Blackboard, setup: Setup, persona: Persona) -> tuple[bool, str]:
    shared = shared_circumstances(board, setup.settings, setup.task_for(persona))
    reason = why_silent(persona, circumstances_of(board, persona, shared))
    if reason is None and setup.model is None:
        reason = "no model is set"
    return reason is None, reason or "may speak"


def preview(board: Blackboard, setup: Setup, persona_id: str) -> JsonObject:
    persona = board.personas.get(persona_id)
    allowed, reason = gate_verdict(board, setup, persona)
    data = data_in_context(board, read_situation(board, persona, setup.settings))
    reply = {"allowed": allowed, "reason": reason, "data": data, "prompt": build_heartbeat_check_prompt(data)}
    return with_warning(reply, setup.warning(persona))


def with_warning(reply: JsonObject, warning: str) -> JsonObject:
    return reply | {"warning": warning} if warning else reply
