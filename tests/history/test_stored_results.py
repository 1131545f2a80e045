"""Results are stored in a short form, and read back whole."""

import json

import pytest

from ivy_heartbeat.blackboard.activity import RESULT_EVENT, Event
from ivy_heartbeat.blackboard.table import Put
from ivy_heartbeat.model.clock import DAY
from ivy_heartbeat.model.record import new_id, replace
from tests.history.site import bytes_per_result
from tests.servers.http import HttpServer, Reply

OWN = {"checkName": "A #1", "checkType": "http", "status": "ok", "severity": "low"}


def result(world, **changes):
    now = world.clock()
    fields = {"actor_id": "beat", "summary": "fine", "task": "A #1", "duration_ms": 3, "metadata": OWN}
    return Event(**{"id": new_id(now), "type": RESULT_EVENT, "at": now} | fields | changes)


@pytest.mark.parametrize("status", [200, 503])
def test_an_http_result_takes_at_most_500_bytes(world, status):
    assert 100 < bytes_per_result(world, tasks=60, beats=10, status=status) <= 500


def test_results_of_every_shape_read_back_the_same_and_in_the_same_order(either_world):
    world = either_world
    shapes = [
        {},
        {"metadata": OWN | {"statusCode": None, "responseMs": 1.5, "finalUrl": None}},
        {"metadata": OWN | {"exitCode": 1, "statusCode": [{"a": True}]}},
        {"metadata": OWN | {"checkName": "Another"}},
        {"metadata": dict(reversed(OWN.items()))},
        {"metadata": {}},
        {"kept_ms": 3 * DAY, "duration_ms": None, "summary": '["日本語"]'},
        {"at": world.clock() - 1},
        {"task": None, "metadata": OWN | {"checkName": None}},
        {"type": "task_edited"},
    ]
    events = [world.board.events.save(result(world, **shape)) for shape in shapes]
    assert [repr(each) for each in reversed(world.events())] == [repr(each) for each in events]


@pytest.mark.parametrize("data", ["[", "[]", '["beat","fine",3,"http",{},0]', '["beat","fine",3,[],[],0]'])
def test_a_damaged_result_is_left_out_and_the_others_are_read(world, data):
    sound = world.board.events.save(result(world))
    world.board.commit(Put(replace(world.board.events.put(result(world)).item, data=data), None))
    assert world.events() == [sound]


def test_a_backup_spells_out_every_field_and_restores_the_short_form(world):
    with HttpServer({"/": Reply()}) as server:
        world.write({"Shop": {"type": "http", "url": server.url()}})
        [ran] = world.beat().results
    [event], path = world.events(task="Shop"), world.folder / "backup.jsonl"
    assert event.metadata.items() > ran.result.details.items()
    [stored] = [item for item in world.board.table.scan() if item.key.sort == event.id]

    world.cli("backup", path)
    [line] = [json.loads(line) for line in path.read_text().splitlines() if '"event#Shop"' in line]
    assert Event(**line["data"]) == event
    assert world.cli("restore", path, "--replace").exit_code == 0
    assert stored in world.board.table.scan()
