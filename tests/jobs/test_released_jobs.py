"""Jobs and queue messages that release 0.1 left waiting are still done after an upgrade."""

import json
from pathlib import Path

from ivy_heartbeat.blackboard.message_queues import decode_message
from ivy_heartbeat.blackboard.records import wake_key
from ivy_heartbeat.blackboard.table import Index, Item, Key, Put
from ivy_heartbeat.model.job import Message
from ivy_heartbeat.persona.directory import PersonaInput, personas
from tests.servers.http import HttpServer, Reply
from tests.servers.model import ModelServer

RELEASED_BACKUP = Path(__file__).parents[1] / "formats" / "1.jsonl"


def test_the_notices_in_a_released_backup_are_delivered(world):
    assert world.cli("restore", RELEASED_BACKUP).exit_code == 0
    notices = [job.notice.id for job in world.board.jobs.in_queue("channel:ops")]
    world.clock.set("2026-02-04T10:00:00")
    with HttpServer({"/hook": Reply()}) as hook:
        world.write({"Think": {"type": "reflective_task"}}, channels={"ops": {"webhook": hook.url("/hook")}})
        world.beat()
    assert [request.json()["id"] for request in hook.requests] == notices
    assert len(notices) == 2


def store_as_released(world, lane, next_step, **fields):
    data = json.dumps({"id": "1", "lane": lane, "next_step": next_step, "created_at": 0, **fields})
    key, indexes = Key(f"job#{lane}", "1"), {Index.WAKE: wake_key(0)}
    world.board.commit(Put(Item(key=key, data=data, revision="1", format=1, indexes=indexes), None))


def test_released_persona_and_sync_jobs_are_done(world):
    personas(world.board).create(PersonaInput(id="ivy", name="Ivy"))
    store_as_released(
        world, "persona:ivy", "HandlePersonaResponse", request={"persona_id": "ivy", "is_answer": True}
    )
    store_as_released(world, "sync", "Sync")
    with ModelServer(write="Hello.") as model:
        world.write({"Think": {"type": "reflective_task"}}, model=model.settings(), sync={"path": "vault"})
        world.beat()
    assert [message.content for message in world.board.messages.page("ivy", 5).items] == ["Hello."]
    assert list((world.folder / "vault").rglob("*.md"))


def test_released_queue_messages_are_understood():
    bodies = [
        '{"kind": "lane", "lane": "channel:ops", "tasks": []}',
        '{"kind": "tasks", "lane": "", "tasks": ["Site"]}',
        '{"kind": "tick", "lane": "", "tasks": []}',
    ]
    expected = [Message("jobs", queue="channel:ops"), Message("tasks", tasks=("Site",)), Message("tick")]
    assert [decode_message(body) for body in bodies] == expected
