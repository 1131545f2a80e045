"""No two personas, topics or people get the same name. Those that already share one can still be edited."""

import pytest

from ivy_heartbeat.blackboard.personas import Person, Persona, Topic, Trait
from tests.api.client import EventClient

LISTS = {"persona": "/personas", "topic": "/human/topics", "person": "/human/people"}


@pytest.fixture
def api(world):
    return EventClient(world.runtime)


@pytest.mark.parametrize(("noun", "path"), LISTS.items())
def test_a_name_that_is_taken_is_refused_however_it_is_typed(api, noun, path):
    first = api.create(path, {"name": "Zoë Roth"})[noun]
    other = api.create(path, {"name": "Zoe Roth"})[noun]
    for name in ("Zoë Roth", "ZOË ROTH", " zoë  roth ", "Zoe\u0308 Roth"):
        for method, address in (("POST", path), ("PUT", f"{path}/{other['id']}")):
            assert f"already a {noun} named 'Zoë Roth'" in api.send(method, address, {"name": name}).refusal(
                409
            )
    assert api.put(f"{path}/{first['id']}", {"name": "ZOË ROTH"})[noun]["name"] == "ZOË ROTH"


@pytest.mark.parametrize("field", ["traits", "topics"])
def test_a_persona_lists_a_trait_or_topic_once(api, field):
    twice = {field: [{"name": "Marathon"}, {"name": "marathon"}]}
    assert "listed twice" in api.send("POST", "/personas", {"name": "Ivy"} | twice).refusal(400)
    api.create("/personas", {"id": "ivy", "name": "Ivy"})
    assert f"{field}.1.name" in api.send("PUT", "/personas/ivy", twice).refusal(400)


def test_stored_duplicates_are_sent_back_edited_and_renamed(world, api):
    for id in ("a", "b"):
        world.board.personas.save(Persona(id=id, name="Ivy", traits=(Trait(name="Dry"), Trait(name="dry"))))
        world.board.topics.save(Topic(id=id, name="Ivy", exposure_at=0))
        world.board.people.save(Person(id=id, name="Ivy", exposure_at=0))
    persona = api.get("/personas/b")["persona"]
    assert api.put("/personas/b", persona)["persona"] == persona
    for noun, path in LISTS.items():
        assert api.put(f"{path}/b", {"name": "Ivy", "description": "New"})[noun]["description"] == "New"
        assert api.put(f"{path}/b", {"name": "Fern"})[noun]["name"] == "Fern"
