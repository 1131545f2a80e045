"""Personas, the human's topics and people, and the brain's forms."""

import re

import pytest

from ivy_heartbeat.brain.knowledge import NewKnowledge, delete_knowledge, teach
from ivy_heartbeat.persona.conversation import list_messages
from ivy_heartbeat.persona.directory import PersonaInput, people, personas, topics

EDITOR = "/personalities/edit/ivy"
HUMAN = "/personalities/human"


@pytest.fixture
def ivy(world):
    traits = [{"name": "Brief", "description": "Two lines.\nNo more."}, {"name": "Kind"}]
    given = PersonaInput(
        id="ivy", name="Ivy", traits=traits, topics=[{"name": "Tea", "exposure_current": 0.4}]
    )
    return personas(world.board).create(given)


def test_with_no_persona_the_list_leads_to_the_brain(visitor):
    page = visitor.get("/personalities")
    assert "No personas yet" in page.text and "/brain" in page.links
    assert "self-identity PRIMARY" in visitor.get("/personalities/new").text


def test_saving_an_untouched_profile_changes_nothing(world, visitor, ivy):
    world.clock.advance("3d")
    assert "Nothing was changed" in visitor.submit(visitor.get(EDITOR), EDITOR).text
    assert personas(world.board).get("ivy") == ivy


def test_a_refused_profile_keeps_every_row(world, visitor, ivy):
    typed = {"traits.name": ["Loud", ""], "traits.description": ["Very.", "Nameless."], "wait": "2h"}
    page = visitor.submit(visitor.get(EDITOR), EDITOR, typed)
    assert page.status == 400 and "“Trait (row 2)”: is empty" in page.text
    assert personas(world.board).get("ivy") == ivy

    visitor.submit(page, EDITOR, {"traits.name": ["Loud", "Named"]})
    saved = personas(world.board).get("ivy")
    assert [(trait.name, trait.description) for trait in saved.traits] == [
        ("Loud", "Very."),
        ("Named", "Nameless."),
    ]
    assert saved.heartbeat_delay_ms == 7_200_000


def test_the_editor_says_why_a_persona_is_silent_and_shows_its_prompt(world, visitor, ivy):
    page = visitor.get(EDITOR)
    assert "Silent: no enabled persona task" in page.text and "No model is set" in page.text
    model = {"provider": "openai", "base_url": "http://127.0.0.1:9/v1", "name": "never-called"}
    world.write({"Personas": {"type": "persona"}}, model=model)
    world.tick()
    assert "Silent: too soon" in visitor.get(EDITOR).text
    world.clock.advance("31m")
    page = visitor.get(EDITOR)
    assert "May speak" in page.text and "Should you reach out? If yes, what about?" in page.text

    visitor.submit(page, "/personalities/reply/ivy", {"content": "Hello"})
    assert [job.request.is_answer for job in world.board.jobs.waiting(10).items] == [True]
    paused = visitor.submit(page, "/personalities/pause/ivy", {"paused": "True"})
    assert "Silent: paused; an answer is on its way" in paused.text


def test_a_message_that_can_get_no_answer_is_stored_and_says_so(world, visitor, ivy):
    page = visitor.submit(visitor.get(EDITOR), "/personalities/reply/ivy", {"content": "Hi", "reply": "on"})
    assert "stored, but gets no answer" in page.text
    assert [(each.role, each.content) for each in list_messages(world.board, "ivy", 5).items] == [
        ("human", "Hi")
    ]


def test_a_persona_is_deleted_only_by_the_confirming_form(world, visitor, ivy):
    page = visitor.get("/personalities/delete/ivy")
    assert personas(world.board).roster.all() == [ivy]
    assert "No personas yet" in visitor.submit(page, "/personalities/delete/ivy").text


@pytest.mark.parametrize(("kind", "directory"), [("topics", topics), ("people", people)])
def test_topics_and_people_are_added_edited_and_deleted_with_their_gap_drawn(world, visitor, kind, directory):
    path = f"{HUMAN}/{kind}"
    refused = visitor.submit(visitor.get(HUMAN), path, {"name": "Mara", "exposure_current": "2"})
    assert refused.status == 400 and f'<details id="add-{kind}" open>' in refused.html
    page = visitor.submit(refused, path, {"exposure_current": "0.2", "exposure_desired": "0.9"})
    assert "Mara Edit Delete Now 0.20, desired 0.90Gap 0.70" in page.text
    assert re.findall(r'class="lack" x="(.*?)".*?width="(.*?)"', page.html) == [("20.0%", "70.0%")]

    [entry] = directory(world.board).roster.all()
    editing = visitor.get(f"{HUMAN}?edit={kind}-{entry.id}")
    assert "No gap" in visitor.submit(editing, f"{path}/edit/{entry.id}", {"exposure_desired": "0"}).text
    visitor.submit(visitor.get(f"{path}/delete/{entry.id}"), f"{path}/delete/{entry.id}")
    assert directory(world.board).roster.all() == []


def test_refused_teaching_keeps_what_was_typed(visitor):
    typed = {"topic": "tea", "content": "\r\nGreen </textarea>\r\nor white", "confidence": "1.5"}
    page = visitor.submit(visitor.get("/brain"), "/brain/teach", typed)
    assert page.status == 400 and "“Confidence”: should be less than or equal to 1" in page.text
    assert typed.items() <= page.typed("/brain/teach").items()


def test_text_is_given_back_when_its_entry_or_the_sign_in_has_gone(world, visitor):
    entry = teach(world.board, NewKnowledge(topic="tea", content="Green."))
    page, action = visitor.get(f"/brain?edit={entry.id}"), f"/brain/edit/{entry.id}"
    delete_knowledge(world.board, entry.id)
    gone = visitor.submit(page, action, {"content": "A long essay."})
    world.clock.advance("31d")
    signed_out = visitor.submit(page, action, {"content": "A long essay."})
    assert (gone.status, signed_out.status) == (404, 401)
    assert "A long essay." in gone.text and "A long essay." in signed_out.text


def test_a_sync_that_fails_says_why_and_stays_marked(world, visitor):
    (world.folder / "vault").write_text("a file, not a folder")
    world.write({"A": {"type": "says"}}, sync={"path": "vault"})
    world.beat()
    assert visitor.submit(visitor.get("/brain"), "/brain/sync").status == 409
    assert "External Brain Sync Failed" in visitor.get("/brain").text
