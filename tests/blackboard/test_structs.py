import copy
import dataclasses
import json
import pickle

import pytest

from ivy_heartbeat.blackboard.catalog import REPOSITORIES
from ivy_heartbeat.checks import Result
from ivy_heartbeat.model.checklist import Channel, ModelSettings, Settings
from ivy_heartbeat.model.record import Record
from ivy_heartbeat.net.messages import Request
from ivy_heartbeat.persona import Job, ModelRequest, Persona

PUBLIC = [
    (Result.alert("full", percent=92), "summary"),
    (Persona(id="ivy", name="Ivy"), "name"),
    (Job(id="1", queue="sync", next_step="Sync", created_at=0), "id"),
    (ModelRequest(persona_id="ivy"), "persona_id"),
]


@pytest.mark.parametrize(("value", "field"), PUBLIC)
def test_a_public_value_works_as_a_frozen_dataclass(value, field):
    changed = dataclasses.replace(value, **{field: "other"})
    assert dataclasses.asdict(changed) == dataclasses.asdict(value) | {field: "other"}
    assert field in [each.name for each in dataclasses.fields(value)]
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
    assert not {"kept_ms", "revision", "damaged"} & stored["event#Site"].keys()
    assert not {"overrides", "pings", "lease", "standing", "failures"} & stored["state"].keys()
