from collections import Counter

import pytest

from ivy_heartbeat.app.operations.task_edits import edit_task
from ivy_heartbeat.brain import memories
from ivy_heartbeat.brain.heart import heart_prompt
from ivy_heartbeat.checklist.sources import BUNDLED_PATH
from ivy_heartbeat.model.errors import InvalidInput
from tests.brain.teaching import remember, remembered
from tests.servers.http import HttpServer, Reply


def stored(world):
    return {item.key: item.revision for item in world.board.table.scan() if item.key.sort != "pulse"}


def test_over_two_hours_the_bundled_tasks_run_on_time_and_the_ticks_between_record_nothing(world):
    world.path.write_bytes(BUNDLED_PATH.read_bytes())
    runs, idle_ticks = Counter(), 0
    for _ in range(240):
        before, beats = stored(world), world.board.pulse.get().beat_count
        ran = world.ran()
        runs.update(ran)
        if not ran:
            idle_ticks += 1
            assert (stored(world), world.board.pulse.get().beat_count) == (before, beats)
        world.clock.advance("30s")
    assert runs == {"system_health": 24, "memory_status": 12, "log_anomalies": 24, "self_reflection": 4}
    assert idle_ticks == 216
    assert world.events(errors_only=True) == []


def test_the_bundled_tasks_work_on_dynamodb(dynamodb_world):
    dynamodb_world.path.write_bytes(BUNDLED_PATH.read_bytes())
    for _ in range(2):
        results = dynamodb_world.beat().results
        assert [each.result.status != "error" for each in results] == [True] * 4
        dynamodb_world.clock.advance("30m")


def test_a_reflection_is_an_episodic_memory_from_the_heartbeat(world):
    world.write({"think": {"type": "reflective_task", "prompt": "What next?"}})
    (evaluated,) = world.beat().results
    memory = world.board.memories.get(evaluated.result.details["memoryId"])
    assert (memory.type, memory.source, memory.content) == ("episodic", "heartbeat", "What next?")


def test_a_prompt_cannot_be_made_to_read_a_secret(world):
    world.set_host(environ={"SOME_SECRET": "hunter2"})
    world.write({"think": {"type": "reflective_task"}})
    world.beat()
    with pytest.raises(InvalidInput, match="prompt"):
        edit_task(world.runtime, "think", actor="api", config={"prompt": "${env:SOME_SECRET}"})
    # This is no reference until its control character has been taken out.
    edit_task(world.runtime, "think", actor="api", config={"prompt": "$\x01{env:SOME_SECRET}"})
    world.beat(force=True)
    assert heart_prompt(world.board).endswith('"${env:SOME_SECRET}"')
    assert not any("hunter2" in item.data for item in world.board.table.scan())


def test_memory_status_alerts_near_the_cap_and_prunes_beyond_it(world, monkeypatch):
    monkeypatch.setattr(memories, "MEMORY_CAP", 10)
    statuses = []
    for number in range(10):
        remember(world, str(number), importance=1 - number / 10)
        statuses.append(world.evaluate("memory_status", {}).status)
    assert statuses == ["ok"] * 8 + ["alert"] * 2

    monkeypatch.setattr(memories, "MEMORY_CAP", 2)
    assert world.evaluate("memory_status", {}).details == {"memories": 2, "cap": 2, "pruned": 8}
    assert remembered(world) == ["1", "0"]


def test_a_store_that_was_nearly_full_is_told_again_once_memories_are_at_stake(world, monkeypatch):
    monkeypatch.setattr(memories, "MEMORY_CAP", 10)
    with HttpServer({"/hook": Reply()}) as hook:
        task = {"type": "memory_status", "channels": ["phone"]}
        world.write({"Memory": task}, channels={"phone": {"webhook": hook.url("/hook")}})
        for number in range(12):
            remember(world, str(number))
            world.clock.advance("1d")
            world.beat()
    nearly, full = (request.json()["message"] for request in hook.requests)
    assert "9 of 10" in nearly and "each new one replaces" in full


def test_memory_status_prunes_what_has_expired_and_no_more(either_world):
    world = either_world
    remember(world, "taught")
    world.write({"think": {"type": "reflective_task", "interval": "30d", "prompt": "Well?"}})
    world.beat()
    world.clock.advance("8d")
    assert [world.evaluate("memory_status", {}).details["pruned"] for _ in range(2)] == [1, 0]
    assert remembered(world) == ["taught", "Well?"]
