"""Personas, topics, people and knowledge to look at. The demo has no model, so no persona says anything."""

from ivy_heartbeat.beat.runtime import Runtime
from ivy_heartbeat.brain.inputs import NewKnowledge
from ivy_heartbeat.brain.knowledge import teach
from ivy_heartbeat.persona.conversation import add_message
from ivy_heartbeat.persona.directory import people, personas, topics
from ivy_heartbeat.persona.inputs import MessageInput, PersonaInput, PersonInput, TopicInput

_PERSONAS = (
    {
        "id": "ivy",
        "name": "Ivy",
        "description": "A calm assistant who keeps an eye on your week, and speaks up only when it helps.",
        "traits": [
            {"name": "Brief", "description": "Two sentences at most."},
            {"name": "Curious", "description": "Asks one question at a time."},
        ],
        "topics": [{"name": "Planning", "description": "What the coming days hold."}],
    },
    {
        "id": "rowan",
        "name": "Rowan",
        "description": "A running coach who cares more about rest than about pace.",
        "traits": [{"name": "Encouraging"}, {"name": "Practical"}],
        "paused": True,
    },
)
_TOPICS = (
    ("Half marathon", "The race is in spring.", 0.2, 0.8),
    ("Learning Portuguese", "Twenty minutes a day, in theory.", 0.35, 0.6),
    ("Work", "It comes up often enough by itself.", 0.9, 0.4),
)
_PEOPLE = (("Mara", "sister", 0.15, 0.7), ("Jonas", "old friend", 0.4, 0.55))
_KNOWLEDGE = (
    ("meetings", "Mornings are for focused work. Meetings go after lunch.", 0.9),
    ("search", "Search answers 503 while it rebuilds its index. That takes up to three hours.", 0.7),
)
_MESSAGES = (
    "I signed up for the half marathon. Ask me about training now and then.",
    "Also, Mara moves house next month, and I promised to help.",
)


def add_samples(runtime: Runtime) -> None:
    board = runtime.board
    for persona in _PERSONAS:
        personas(board).create(PersonaInput.read(persona))
    for name, about, now, desired in _TOPICS:
        topics(board).create(
            TopicInput(name=name, description=about, exposure_current=now, exposure_desired=desired)
        )
    for name, bond, now, desired in _PEOPLE:
        people(board).create(
            PersonInput(name=name, relationship=bond, exposure_current=now, exposure_desired=desired)
        )
    for topic, content, confidence in _KNOWLEDGE:
        teach(
            board,
            NewKnowledge(topic=topic, content=content, source="demo", confidence=confidence),
            actor="demo",
        )
    for content in _MESSAGES:
        add_message(
            runtime.board,
            runtime.host,
            runtime.message_queue,
            "ivy",
            MessageInput(role="human", content=content),
        )
