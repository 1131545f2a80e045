import copy
import dataclasses
import json
import pickle
from http import HTTPStatus
from pathlib import Path

import pytest

from ivy_heartbeat.blackboard.activity import new_event
from ivy_heartbeat.blackboard.board import REPOSITORIES
from ivy_heartbeat.checks import Result
from ivy_heartbeat.model.checklist import Channel, ModelSettings, Settings
from ivy_heartbeat.model.record import Record, as_dict, replace
from ivy_heartbeat.model.task import DEFAULT_KEEP_RESULTS
from ivy_heartbeat.net.messages import Request
from ivy_heartbeat.persona import Job, ModelRequest, Persona

PUBLIC = [
    (Result.alert("full", percent=92), "summary"),
    (Persona(id="ivy", name="Ivy"), "name"),
    (Job(id="1", queue="sync", next_step="Sync", created_at=0), "id"),
    (ModelRequest(persona_id="ivy"), "persona_id"),
]


@pytest.mark.parametrize(("value", "field"), PUBLIC)
def test_a_public_value_is_frozen_and_can_be_copied(value, field):
    changed = replace(value, **{field: "other"})
    assert as_dict(changed) == as_dict(value) | {field: "other"}
    assert copy.deepcopy(value) == pickle.loads(pickle.dumps(value)) == value != changed
    with pytest.raises(AttributeError):
        setattr(value, field, "other")


def kinds_of(base):
    return [each for kind in base.__subclasses__() for each in (kind, *kinds_of(kind))]


def test_the_revision_is_the_first_field_of_every_record_and_does_not_count_in_comparing():
    assert len(kinds_of(Record)) >= len(REPOSITORIES) - 1
    assert {kind.__struct_fields__[0] for kind in kinds_of(Record)} == {"revision"}
    assert Persona(id="ivy", name="Ivy", revision="a") == Persona(id="ivy", name="Ivy", revision="b")
    assert not Persona(id="ivy", name="Ivy", revision="a") != Persona(id="ivy", name="Ivy", revision="b")  # noqa: SIM202


@pytest.mark.parametrize(
    "value",
    [
        Channel(kind="webhook", target="hunter2"),
        ModelSettings(provider="openai", api_key="hunter2"),
        Settings(proxy="hunter2"),
        Request("hunter2"),
    ],
)
def test_a_value_that_may_hold_a_secret_does_not_print_it(value):
    assert "hunter2" not in f"{value} {value!r}"


def test_defaults_are_not_stored_with_each_result(world):
    world.write({"Site": {"type": "custom", "command": "true"}})
    world.beat()
    stored = {item.key.partition: json.loads(item.data) for item in world.board.table.scan()}
    assert DEFAULT_KEEP_RESULTS not in stored["event#Site"]
    assert (
        not {"revision", "damaged", "overrides", "pings", "lease", "standing", "failures"}
        & stored["state"].keys()
    )


def test_a_plug_in_may_give_its_own_kinds_of_text_and_number(world):
    text, whole, real = (type("Own", (kind,), {}) for kind in (str, int, float))
    details = {text("t"): text("a"), "i": whole(3), "f": real(0.5), "status": HTTPStatus.OK, "big": 10**30}
    result = Result(text("ok"), text("fine"), details, message=text("hello"))
    world.add_type("own", lambda config, context: result)
    world.write({"Own": {"type": "own"}})
    world.tick()
    [event] = world.events(task="Own")
    assert [event.metadata[key] for key in ("status", "t", "i", "f", "big")] == ["ok", "a", 3, 0.5, 10**30]
    assert [job.notice.message for job in world.board.jobs.in_queue("channel:terminal")] == ["hello"]


@pytest.mark.parametrize("text", ["null", "true", "1", ""])
def test_text_that_looks_like_another_value_stays_text(world, text):
    event = new_event("note", text, world.clock(), actor=text, task=text, value=text, path=Path("a/b"))
    read = world.board.events.decode(world.board.events.put(event).item)
    assert read == replace(event, metadata={"value": text, "path": "a/b"})


def test_a_context_that_is_copied_for_another_task_does_not_bring_its_state_along(world):
    def evaluate(config, context):
        other = replace(context.task.definition, name="Other")
        own = context.state
        copied = dataclasses.replace(context, task=replace(context.task, definition=other))
        return Result.ok(f"{own} {copied.state}").keeping({"seen": 1})

    world.add_type("own", evaluate)
    world.write({"Own": {"type": "own"}})
    world.tick()
    assert world.tick(force=True).results[0].result.summary == "{'seen': 1} {}"
