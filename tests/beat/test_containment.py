"""Whatever goes wrong with one task gives that task an error, and the rest go on."""

import json

import pytest

from ivy_heartbeat.blackboard.table import Key, Put
from ivy_heartbeat.checks.base import CheckType
from ivy_heartbeat.model.brain import Memory
from ivy_heartbeat.model.config import CheckConfig
from ivy_heartbeat.model.record import replace
from ivy_heartbeat.model.result import Result


def statuses(report):
    return {each.claim.task.name: each.result.status for each in report.results}


def damage(world, key, change):
    item = world.board.table.get_many([key])[key]
    world.board.commit(Put(replace(item, data=change(item.data), revision="damaged"), item.revision))


def with_fields(**fields):
    return lambda data: json.dumps(json.loads(data) | fields)


def two_tasks(world, **keys):
    world.write(
        {"Victim": {"type": "fine", "interval": "1m", **keys}, "Other": {"type": "fine", "interval": "1m"}}
    )
    world.beat()
    world.clock.advance("1m")


DAMAGE = [
    ("state", lambda data: data[:20]),
    ("state", lambda data: "[]"),
    ("state", with_fields(failures="many")),
    ("state", with_fields(name="Other")),
    ("state", with_fields(overrides={"interval_ms": 0})),
    ("task", lambda data: ""),
    ("task", with_fields(severity="dire", channels=7)),
    ("task", with_fields(schedule={"timezone": "Mars/Olympus", "days": [1]})),
]


@pytest.mark.parametrize(("partition", "change"), DAMAGE)
def test_a_damaged_record_is_one_error_and_then_mended(world, partition, change):
    two_tasks(world, channels=["ops"])
    damage(world, Key(partition, "Victim"), change)
    report = world.tick()
    assert (statuses(report), report.failures) == ({"Victim": "error", "Other": "ok"}, [])
    assert [job.notice.kind for job in world.board.jobs.in_queue("channel:ops")] == ["alert"]
    world.clock.advance("1m")
    assert statuses(world.tick()) == {"Victim": "ok", "Other": "ok"}


def test_a_damaged_record_on_dynamodb(dynamodb_world):
    two_tasks(dynamodb_world)
    damage(dynamodb_world, Key("state", "Victim"), lambda data: "{")
    assert statuses(dynamodb_world.tick()) == {"Victim": "error", "Other": "ok"}


def test_bytes_that_are_not_text_spoil_one_record(world):
    two_tasks(world)
    world.board.table._db.execute("UPDATE items SET data = CAST(x'ff00fe' AS TEXT) WHERE sk = 'Victim'")
    assert statuses(world.tick(list_all=True)) == {"Victim": "error", "Other": "ok"}


def test_a_cron_line_that_cannot_be_worked_out_stops_no_other_task(world):
    two_tasks(world)
    damage(world, Key("task", "Victim"), with_fields(schedule={"cron": "nonsense"}))
    assert statuses(world.tick()) == {"Victim": "error", "Other": "ok"}


@pytest.mark.parametrize("name", ["pulse", "checklist"])
def test_a_damaged_shared_record_is_rebuilt(world, name):
    two_tasks(world)
    damage(world, Key("singleton", name), lambda data: "nonsense")
    assert statuses(world.tick()) == {"Victim": "ok", "Other": "ok"}
    assert world.cli_json("status")["running"]


def test_a_backup_leaves_a_damaged_record_out_and_can_be_restored(world, tmp_path):
    two_tasks(world)
    damage(world, Key("event#Victim", world.events(task="Victim")[0].id), lambda data: "{")
    assert world.cli("backup", tmp_path / "all.jsonl").exit_code == 0
    assert world.cli("restore", tmp_path / "all.jsonl", "--replace").exit_code == 0
    assert [event.task for event in world.events()] == ["Other"]


def memory(**fields):
    return Memory(
        **{"id": "1", "type": "episodic", "content": "x", "source": "x", "created_at": 1, "updated_at": 1}
        | fields
    )


@pytest.mark.parametrize(
    "returned",
    [
        None,
        "ok",
        Result("fine", "x"),
        Result("ok", None),
        Result("ok", "x", [1]),
        Result("alert", "x", causes=(1,)),
        Result("ok", "x", check_again_at=1_770_000_000),
        Result.ok("x").keeping({"when": object()}),
        Result.ok("x").keeping({"big": "x" * 20_000}),
        Result("ok", "x", memories=(memory(), memory())),
        Result("ok", "x", memories=(memory(content="x" * 400_000),)),
    ],
    ids=lambda value: repr(value)[:40],
)
def test_a_check_that_returns_nonsense_is_an_error(world, returned):
    world.add_type("odd", lambda config, context: returned)
    world.write({"Victim": {"type": "odd"}, "Other": {"type": "fine"}})
    assert statuses(world.beat()) == {"Victim": "error", "Other": "ok"}


def test_a_type_whose_import_fails_stops_only_its_own_tasks(world):
    world.runtime.checks["odd"] = CheckType(
        CheckConfig, lambda *_: Result.ok("x"), imports=("no_such_module",)
    )
    world.write({"Victim": {"type": "odd"}, "Other": {"type": "fine"}})
    assert statuses(world.beat()) == {"Victim": "error", "Other": "ok"}
    assert "no_such_module" in world.task("Victim").state.last_summary
