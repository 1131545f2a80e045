"""Puts what a persona knows into the data that its prompts are built from. Pure."""

from collections.abc import Sequence

from ivy_heartbeat.model.clock import DAY, to_datetime
from ivy_heartbeat.model.persona import ChatMessage, Note, Person, Persona, Topic
from ivy_heartbeat.model.structs import Frozen
from ivy_heartbeat.persona.data import ContextData, HeartbeatCheckData, MessageData, TopicData, TraitData
from ivy_heartbeat.persona.gaps import topic_data, widest_gaps
from ivy_heartbeat.persona.prompts import HISTORY
from ivy_heartbeat.persona.reasons import OpenIncident, find_reasons
from ivy_heartbeat.persona.situation import Situation
from ivy_heartbeat.persona.wishes import in_force, is_avoided


class Records(Frozen, kw_only=True):
    """What is stored about the human and their day."""

    messages: Sequence[ChatMessage] = ()  # newest first
    notes: Sequence[Note] = ()
    topics: Sequence[Topic] = ()
    people: Sequence[Person] = ()
    principles: Sequence[str] = ()
    knowledge: Sequence[str] = ()
    agenda: Sequence[str] = ()
    reminders: Sequence[str] = ()
    incidents: Sequence[OpenIncident] = ()


def prompt_data(situation: Situation, persona: Persona, records: Records) -> HeartbeatCheckData:
    """Gives the records in the public shape, without the topics and incidents that are to be avoided."""
    now, timezone, messages = situation.now, situation.settings.timezone, records.messages
    notes = in_force(records.notes, persona, now)
    avoided = [note for note in notes if note.kind == "avoid"]
    incidents = [each for each in records.incidents if not is_avoided(each.name, avoided)]
    silent_since = persona.created_at if persona.last_human_at is None else persona.last_human_at

    def open_topics(topics: Sequence[Topic]) -> list[TopicData]:
        return [topic_data(topic, now) for topic in topics if not is_avoided(topic.name, avoided)]

    context = ContextData(
        now=now,
        local_time=f"{to_datetime(now, timezone):%A %d %B %Y, %H:%M}",
        unanswered=persona.unanswered,
        incidents=[each.text + (" [already told]" if each.is_known(messages) else "") for each in incidents],
        knowledge=list(records.knowledge),
        principles=list(records.principles),
        agenda=list(records.agenda),
        reminders=list(records.reminders),
        avoid=[note.about for note in reversed(avoided)],
    )
    if situation.model:
        context["context_tokens"] = situation.model.context_tokens
    data: HeartbeatCheckData = {
        "persona": {
            "name": persona.name,
            "description": persona.description,
            "traits": [TraitData(name=each.name, description=each.description) for each in persona.traits],
            "topics": open_topics(persona.topics),
        },
        "human": {
            "topics": widest_gaps(open_topics(records.topics)),
            "people": widest_gaps(open_topics(records.people)),
        },
        "recent_history": [
            MessageData(role=message.role, content=message.content, timestamp=message.timestamp)
            for message in reversed(messages[:HISTORY])
        ],
        "inactive_days": max(0, now - silent_since) // DAY,
        "context": context,
    }
    context["reasons"] = find_reasons(data, messages, notes, incidents, timezone)
    return data
