"""How a message or a "no" changes the times and counts that the gate looks at. Pure."""

from ivy_heartbeat.model.persona import ChatMessage, Persona
from ivy_heartbeat.model.structs import replace


def after_no(persona: Persona, now: int) -> Persona:
    """The persona after the model has decided not to reach out."""
    return replace(persona, last_heartbeat=now, declined_count=persona.declined_count + 1)


def after_good_call(persona: Persona, now: int) -> Persona:
    return replace(persona, model_failure="", unusable_replies=0, model_used_at=now)


def after_message(persona: Persona, message: ChatMessage, *, is_check_in: bool = False) -> Persona:
    """The persona after a new message.

    Its first message after one from the human is an answer, so that one does not count as unanswered.
    """
    if message.role == "human":
        return replace(
            persona,
            last_message_at=message.timestamp,
            last_human_at=message.timestamp,
            human_turns=persona.human_turns + 1,
            owes_answer=True,
            declined_count=0,
            unanswered=0,
            answer_failure="",
        )
    if is_check_in or not persona.owes_answer:
        persona = replace(persona, unanswered=persona.unanswered + 1, last_check_in_at=message.timestamp)
    return replace(persona, last_message_at=message.timestamp, owes_answer=False, answer_failure="")
