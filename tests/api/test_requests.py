import pytest

from ivy_heartbeat.app.server import serving
from ivy_heartbeat.blackboard.brain import SYNC_QUEUE
from ivy_heartbeat.brain import memories
from tests.api.client import TOKEN, HttpClient

MEMORIES = "/brain/memories"


def memory_with(context):
    return f'{{"type": "semantic", "content": "x", "context": {context}}}'


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("[]", "should be a JSON object"),
        ("null", "body is empty"),
        ("type=semantic&content=x", "not valid JSON"),
        ('{"type": "semantic"}', "'content' is missing"),
        ('{"type": "semantic", "content": null}', "content: should not be null"),
        ('{"type": "semantic", "content": "x", "importanse": 1}', "importanse: is not a field"),
        ('{"type": "semantic", "content": "x", "importance": "0.5"}', "importance: should be a valid number"),
        ('{"type": "semantic", "content": "\\ud800"}', "not valid JSON"),
        (memory_with('{"a": NaN}'), "not valid JSON"),
        (memory_with('{"a": 1e999}'), "number"),
        (memory_with("[" * 20 + "]" * 20), "limit of 20 levels"),
        (memory_with("[" * 100_000 + "]" * 100_000), "limit"),
        (memory_with('{"a": ' + "9" * 100_000 + "}"), "number"),
    ],
    ids=lambda value: value[-30:],
)
def test_a_faulty_body_is_explained_and_stores_nothing(world, api, body, words):
    assert words in api.send("POST", MEMORIES, body).refusal(400)
    assert list(world.board.table.scan()) == []


def test_json_is_read_as_curl_and_windows_send_it(world):
    body = '{\r\n"type": "Semantic",\r\n"content": "Zoë"\r\n}\r\n'
    headers = {"Authorization": f"Bearer {TOKEN}", "Content-Type": "application/x-www-form-urlencoded"}
    with serving(world.runtime, TOKEN, tick=False) as url:
        api = HttpClient(url)
        for encoding in ("utf-8", "utf-8-sig"):
            answer = api.send("POST", MEMORIES, body.encode(encoding), headers=headers)
            assert (answer.status, answer.json["memory"]["content"]) == (201, "Zoë")
        for encoding in ("cp1252", "utf-16"):
            assert "not UTF-8" in api.send("POST", MEMORIES, body.encode(encoding), headers=headers).refusal(
                400
            )


def test_at_the_cap_the_least_important_memory_goes(api, monkeypatch):
    monkeypatch.setattr(memories, "MEMORY_CAP", 2)
    for importance in (0.9, 0.2, 0.5):
        api.create(MEMORIES, {"type": "semantic", "content": "x", "importance": importance})
    assert [memory["importance"] for memory in api.get(MEMORIES)["memories"]] == [0.5, 0.9]
    api.send("POST", MEMORIES, {"type": "semantic", "content": "x", "importance": 0}).refusal(409)


def test_a_sync_that_is_not_set_up_says_what_to_add(api):
    assert api.get("/brain/sync/status")["configured"] is False
    assert "sync:" in api.send("POST", "/brain/sync").refusal(409)


def test_a_sync_that_cannot_end_in_its_request_is_queued_and_leaves_the_users_notes_alone(world, api):
    note = world.folder / "vault/knowledge/mine.md"
    note.parent.mkdir(parents=True)
    note.write_text("my own note")
    world.write({}, sync={"path": "vault"})
    world.beat()
    api.create("/brain/knowledge", {"topic": "../../x: #1", "content": "stays inside"})
    with world.board.jobs.hold(SYNC_QUEUE):
        api.expect(202, "POST", "/brain/sync")
    assert api.get("/brain/sync/status")["pending"] is True
    world.work()
    status = api.get("/brain/sync/status")
    assert (status["pending"], status["lastResult"]["knowledgeWritten"]) == (False, 5)
    assert (len(list(note.parent.glob("*.md"))), note.read_text()) == (6, "my own note")
