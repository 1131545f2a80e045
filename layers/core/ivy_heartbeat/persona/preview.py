"""Whether a persona may speak now, and what the model would be asked. Calls no model."""

from ivy_heartbeat.blackboard.board import Blackboard
from ivy_heartbeat.blackboard.personas import Persona
from ivy_heartbeat.model.job import PERSONA_QUEUE
from ivy_heartbeat.model.record import JsonObject
from ivy_heartbeat.persona.answers import answer_state
from ivy_heartbeat.persona.context import read_prompt_data
from ivy_heartbeat.persona.gate import Situation, why_silent
from ivy_heartbeat.persona.prompts import check_prompt_and_cuts


def gate_verdict(board: Blackboard, situation: Situation, persona: Persona) -> tuple[bool, str]:
    """Whether the persona may speak, and the reason in words."""
    queued = board.jobs.in_queue(PERSONA_QUEUE + persona.id)
    notes = board.notes.of(persona.id, for_gate=True)
    reason = why_silent(persona, situation, notes, queued=queued)
    if reason is None and situation.model is None:
        reason = "no model is set"
    words, answer = reason or "may speak", answer_state(board, persona)
    return reason is None, f"{words}; {answer}" if answer else words


def preview(board: Blackboard, situation: Situation, persona_id: str) -> JsonObject:
    persona = board.personas.get(persona_id)
    allowed, reason = gate_verdict(board, situation, persona)
    data = read_prompt_data(board, situation, persona)
    prompt, cuts = check_prompt_and_cuts(data)
    reply = {"allowed": allowed, "reason": reason, "data": data, "prompt": prompt}
    warnings = [situation.warning(persona)]
    if cuts:
        warnings.append(
            "Not all of this fits the model's context, so it is cut: "
            f"{'; '.join(title or 'Description' for title in cuts)}. "
            "If the model can hold more, raise model.context_tokens"
        )
    return with_warning(reply, "\n\n".join(filter(None, warnings)))


def with_warning(reply: JsonObject, warning: str) -> JsonObject:
    return reply | {"warning": warning} if warning else reply
