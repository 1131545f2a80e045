"""Adds to a situation the open incidents, and the knowledge that bears on it."""

from collections.abc import Iterator

from ivy_heartbeat.blackboard.board import Blackboard
from ivy_heartbeat.brain.heart import open_incidents
from ivy_heartbeat.brain.knowledge import relevant_knowledge
from ivy_heartbeat.brain.primary import PRIMARY_TEXTS
from ivy_heartbeat.model.clock import format_age
from ivy_heartbeat.persona.data import HeartbeatCheckData
from ivy_heartbeat.persona.situation import CHECK_TYPE, Situation

_MANNERS = "interaction"  # the PRIMARY entry that says how the human wants to be spoken to


def data_in_context(board: Blackboard, situation: Situation) -> HeartbeatCheckData:
    data = situation.data()
    incidents = list(_incidents(board, situation.now))
    # The search reads only so many words, so what matters most comes first.
    subjects = [
        *(message["content"][:300] for message in data["recent_history"][-2:]),
        *(each["name"] for each in data["human"]["topics"] + data["human"]["people"]),
        *incidents,
        *(message["content"] for message in reversed(data["recent_history"])),
    ]
    entries = relevant_knowledge(board, " ".join(subjects))
    manners = board.knowledge.get(_MANNERS)
    if manners and manners.content != PRIMARY_TEXTS[_MANNERS]:
        entries.insert(0, manners)
    data["context"]["incidents"] = incidents
    data["context"]["knowledge"] = [f"{entry.topic}: {entry.content}" for entry in entries]
    return data


def _incidents(board: Blackboard, now: int) -> Iterator[str]:
    for task in open_incidents(board):
        state = task.state
        if state.incident and task.definition.type != CHECK_TYPE:
            age = format_age(now - state.incident.opened_at)
            yield f"{task.name}: {state.last_status} for {age} ({state.last_summary})"
