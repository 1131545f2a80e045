"""Gathers the data that a persona's prompts are built from."""

from collections.abc import Iterable, Iterator, Sequence

from ivy_heartbeat.blackboard.board import Blackboard
from ivy_heartbeat.brain.heart import open_incidents
from ivy_heartbeat.brain.primary import PRIMARY_TEXTS
from ivy_heartbeat.brain.recall import recall
from ivy_heartbeat.model.brain import Knowledge
from ivy_heartbeat.model.clock import DAY, format_age, to_datetime
from ivy_heartbeat.model.persona import ChatMessage, Person, Persona, Topic
from ivy_heartbeat.persona.data import ContextData, HeartbeatCheckData, MessageData, TraitData
from ivy_heartbeat.persona.gaps import topic_data, widest_gaps
from ivy_heartbeat.persona.prompts import HISTORY
from ivy_heartbeat.persona.situation import CHECK_TYPE, Situation

_INTERACTION = "interaction"  # the PRIMARY entry that says how the human wants to be spoken to


def read_prompt_data(board: Blackboard, situation: Situation, persona: Persona) -> HeartbeatCheckData:
    """Reads the conversation, topics, people, open incidents and the knowledge that relates to them."""
    messages = board.messages.page(persona.id, HISTORY).items
    data = prompt_data(situation, persona, messages, board.topics.all(), board.people.all())
    incidents = list(_incidents(board, situation.now))
    # The search uses only its first words, so the most important subjects come first.
    subjects = [
        *(message["content"][:300] for message in data["recent_history"][-2:]),
        *(each["name"] for each in data["human"]["topics"] + data["human"]["people"]),
        *incidents,
        *(message["content"] for message in reversed(data["recent_history"])),
    ]
    entries = recall(board, " ".join(subjects))
    interaction = board.knowledge.get(_INTERACTION)
    if interaction and interaction.content != PRIMARY_TEXTS[_INTERACTION]:
        entries.insert(0, interaction)
    data["context"]["incidents"] = incidents
    data["context"]["knowledge"] = [
        f"{entry.topic}: {entry.content}" if isinstance(entry, Knowledge) else entry.content
        for entry in entries
    ]
    return data


def prompt_data(
    situation: Situation,
    persona: Persona,
    messages: Sequence[ChatMessage],
    topics: Iterable[Topic],
    people: Iterable[Person],
) -> HeartbeatCheckData:
    """Puts records into the public shape, without incidents or knowledge. `messages` are newest first."""
    now = situation.now
    silent_since = persona.created_at if persona.last_human_at is None else persona.last_human_at
    return {
        "persona": {
            "name": persona.name,
            "description": persona.description,
            "traits": [TraitData(name=each.name, description=each.description) for each in persona.traits],
            "topics": [topic_data(topic, now) for topic in persona.topics],
        },
        "human": {
            "topics": widest_gaps(topic_data(topic, now) for topic in topics),
            "people": widest_gaps(topic_data(person, now) for person in people),
        },
        "recent_history": [
            MessageData(role=message.role, content=message.content, timestamp=message.timestamp)
            for message in reversed(messages[:HISTORY])
        ],
        "inactive_days": max(0, now - silent_since) // DAY,
        "context": ContextData(
            now=now,
            local_time=f"{to_datetime(now, situation.settings.timezone):%A %d %B %Y, %H:%M}",
            unanswered=persona.unanswered,
            incidents=[],
            knowledge=[],
        ),
    }


def _incidents(board: Blackboard, now: int) -> Iterator[str]:
    for task in open_incidents(board):
        state = task.state
        if state.incident and task.definition.type != CHECK_TYPE:
            age = format_age(now - state.incident.opened_at)
            yield f"{task.name}: {state.last_status} for {age} ({state.last_summary})"
