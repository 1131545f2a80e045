import pytest

from ivy_heartbeat.blackboard.personas import Topics
from ivy_heartbeat.model.clock import DAY
from tests.api.client import EventClient


@pytest.fixture
def api(world):
    return EventClient(world.runtime)


def test_a_persona_is_created_changed_sent_back_and_deleted(either_world):
    api = EventClient(either_world.runtime)
    body = {
        "name": "Ivy",
        "traits": [{"name": "Dry"}],
        "topics": [{"name": "Stars", "exposure_current": 0.25}],
    }
    persona = api.create("/personas", body)["persona"]
    path = f"/personas/{persona['id']}"
    stars = {"name": "Stars", "description": "", "exposure_current": 0.25, "exposure_desired": 0.5}
    assert persona == {
        "id": persona["id"],
        "name": "Ivy",
        "description": "",
        "traits": [{"name": "Dry", "description": ""}],
        "topics": [{"id": persona["topics"][0]["id"], **stars}],
        "paused": False,
        "heartbeat_delay_ms": 1_800_000,
        "last_heartbeat": None,
    }
    assert api.put(path, {"paused": True})["persona"] == persona | {"paused": True}
    assert api.put(path, persona)["persona"] == api.get(path)["persona"] == persona
    assert api.get("/personas")["personas"] == [persona]

    api.create(f"{path}/messages", {"role": "human", "content": "A private word"})
    api.delete(path)
    api.send("GET", path).refusal(404)
    assert "private" not in str(list(either_world.board.table.scan()))


def test_deleting_a_persona_takes_a_long_conversation_along(ivy, api):
    for n in range(250):
        ivy.say(f"Private {n}")
    api.delete(f"/personas/{ivy.id}")
    assert "Private" not in str(list(ivy.world.board.table.scan()))


@pytest.mark.parametrize(
    ("path", "one", "many", "more"),
    [
        ("/human/topics", "topic", "topics", {}),
        ("/human/people", "person", "people", {"relationship": "sister"}),
    ],
)
def test_topics_and_people_are_kept_and_their_exposure_fades(world, api, path, one, many, more):
    given = {"name": "Mia", "description": "In Turin", "exposure_current": 0.8, "exposure_desired": 1, **more}
    created = api.create(path, given)[one]
    own = f"{path}/{created['id']}"
    assert created == given | {"id": created["id"]}

    world.clock.advance("14d")
    assert api.put(own, {"exposure_desired": 0})[one] == created | {
        "exposure_current": 0.4,
        "exposure_desired": 0,
    }
    world.clock.advance("14d")
    assert api.get(path)[many][0]["exposure_current"] == 0.2
    assert api.put(own, {"exposure_current": 0.9})[one]["exposure_current"] == 0.9

    api.create(path, {"id": "mine", "name": "Other"})
    api.send("POST", path, {"id": "mine", "name": "Third"}).refusal(409)
    assert [len(page) for page in api.pages(path, many, limit=1)] == [1, 1]
    api.delete(own)
    assert [each["id"] for each in api.get(path)[many]] == ["mine"]


def test_messages_come_newest_first_in_pages_and_since_a_time(ivy, api):
    path, now = f"/personas/{ivy.id}/messages", ivy.world.clock()
    for days in (1, 3, 2):
        api.create(path, {"role": "human", "content": f"{days} days ago", "timestamp": now - days * DAY})
    assert api.create(path, {"role": "persona", "content": "Now"})["message"]["timestamp"] == now

    pages = api.pages(path, "messages", limit=2, since=now - 2 * DAY)
    assert [[each["content"] for each in page] for page in pages] == [["Now", "1 days ago"], ["2 days ago"]]
    assert (ivy.persona.last_human_at, ivy.jobs) == (now - DAY, [])


def test_reply_true_queues_the_answer_or_says_why_none_will_come(ivy, api):
    path, question = f"/personas/{ivy.id}/messages", {"role": "human", "content": "Hi", "reply": True}
    assert "no model is set" in api.create(path, question)["warning"]
    ivy.world.beat()
    assert api.create(path, question)["warning"] is None
    ivy.world.work()
    assert ivy.history == [("human", "Hi"), ("human", "Hi"), ("persona", "Hello.")]


def test_the_preview_gives_the_prompt_that_the_model_then_gets(ivy, api):
    ivy.world.beat()
    ivy.add_topic("Marathon")
    ivy.world.clock.advance("1h")
    preview = api.get(f"/personas/{ivy.id}/heartbeat/preview")
    assert (preview["allowed"], preview["warning"], ivy.model.calls) == (True, None, [])
    assert list(preview["data"]) == ["persona", "human", "recent_history", "inactive_days", "context"]
    ivy.world.beat()
    assert preview["prompt"] == {"system": ivy.model.calls[0].system, "user": ivy.model.calls[0].user}


def test_without_a_persona_task_the_api_shows_a_block_that_works_when_pasted(world, api, model):
    world.write({"Health": {"type": "system_health"}}, model=model.settings())
    world.beat()
    created = api.create("/personas", {"name": "Ivy"})
    path = f"/personas/{created['persona']['id']}/heartbeat/preview"
    preview = api.get(path)
    assert (preview["allowed"], preview["reason"]) == (False, "no enabled persona task")
    assert preview["warning"] == created["warning"] == api.get("/personas")["warning"]

    world.path.write_text(world.path.read_text() + preview["warning"].partition("\n\n")[2])
    world.clock.advance("1h")
    world.beat()
    assert (len(model.calls), api.get(path)["warning"]) == (1, None)

    api.put("/brain/heartbeat/tasks/Personas", {"enabled": False})
    assert "'Personas' is disabled" in api.get(path)["warning"]


@pytest.mark.parametrize(
    ("method", "path", "body", "named"),
    [
        ("POST", "/personas", {}, "name"),
        ("POST", "/personas", {"name": " \n"}, "name"),
        ("POST", "/personas", {"name": "A", "id": "a/b"}, "id"),
        ("PUT", "/personas/ID", {}, "nothing to change"),
        ("PUT", "/personas/ID", {"name": None}, "name"),
        ("PUT", "/personas/ID", {"pasued": True}, "pasued"),
        ("PUT", "/personas/ID", {"topics": [{"name": "A", "exposure_desired": True}]}, "exposure_desired"),
        *(
            ("PUT", "/personas/ID", {"heartbeat_delay_ms": bad}, "heartbeat_delay_ms")
            for bad in (0, "soon", True)
        ),
        ("POST", "/human/topics", {"name": "A", "exposure_desired": 1.5}, "exposure_desired"),
        ("POST", "/personas/ID/messages", {"role": "system", "content": "Hi"}, "role"),
        ("POST", "/personas/ID/messages", {"role": "human", "content": "x" * 20_001}, "content"),
        ("POST", "/personas/ID/messages", {"role": "persona", "content": "Hi", "reply": True}, "reply"),
        (
            "POST",
            "/personas/ID/messages",
            {"role": "human", "content": "Hi", "timestamp": 1770000000},
            "seconds",
        ),
        ("POST", "/personas/ID/messages", {"role": "human", "content": "Hi", "timestamp": 10**15}, "future"),
    ],
)
def test_bad_input_is_400_names_the_field_and_changes_nothing(ivy, api, method, path, body, named):
    before = list(ivy.world.board.table.scan())
    assert named in api.send(method, path.replace("ID", ivy.id), body).refusal(400)
    assert list(ivy.world.board.table.scan()) == before


@pytest.mark.parametrize("id", ["nobody", "%F0%9F%8C%B1", "x" * 2000], ids=range(3))
def test_an_unknown_id_is_404(either_world, id):
    api = EventClient(either_world.runtime)
    for path in ("/personas", "/human/topics", "/human/people"):
        api.send("PUT", f"{path}/{id}", {"name": "A"}).refusal(404)
        api.send("DELETE", f"{path}/{id}").refusal(404)
    api.send("GET", f"/personas/{id}/messages").refusal(404)
    api.send("POST", f"/personas/{id}/messages", {"role": "human", "content": "Hi"}).refusal(404)
    api.send("GET", f"/personas/{id}/heartbeat/preview").refusal(404)


def test_past_the_limit_a_new_record_is_refused(api, monkeypatch):
    monkeypatch.setattr(Topics, "max_count", 1)
    api.create("/human/topics", {"name": "One"})
    assert "limit of 1" in api.send("POST", "/human/topics", {"name": "Two"}).refusal(409)


def test_notes_are_listed_and_removed_and_a_failed_answer_is_shown_and_asked_again(ivy, api):
    ivy.configure(task={"learn": True})
    ivy.world.beat()
    ivy.model.write, path = ["", "", "Understood."], f"/personas/{ivy.id}"
    api.send("POST", f"{path}/retry").refusal(409)
    message = {"role": "human", "content": "Don't write until Sunday. Any tips?", "reply": True}
    api.create(f"{path}/messages", message)
    assert api.get(f"{path}/messages")["answer"]["state"] == "on_its_way"
    ivy.world.work()
    failed = {"state": "failed", "cause": "the model's reply is empty", "next_try_at": None}
    assert api.get(f"{path}/messages")["answer"] == failed
    assert api.expect(200, "POST", f"{path}/retry")["answer"]["state"] == "on_its_way"
    ivy.world.work()
    assert (api.get(f"{path}/messages")["answer"], ivy.sent[-1]) == (None, "Understood.")

    (note,) = api.get(f"{path}/notes")["notes"]
    assert (note["kind"], note["quote"]) == ("quiet", "Don't write until Sunday.")
    api.delete(f"{path}/notes/{note['id']}")
    assert api.get(f"{path}/notes")["notes"] == []
    api.send("DELETE", f"{path}/notes/{note['id']}").refusal(404)
