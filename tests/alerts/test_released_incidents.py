"""Incidents that were open, and notices that were waiting, in data that release 0.1 wrote."""

import json

import pytest

from ivy_heartbeat.blackboard.table import Delete, Put
from ivy_heartbeat.model.record import replace

ALERT, RECOVERED = ("alert", "Site"), ("recovered", "Site")
STATE = {
    "name",
    "first_seen_at",
    "standing",
    "due_at",
    "first_run_at",
    "last_run_at",
    "last_status",
    "failures",
}
JOB = {"id", "lane", "next_step", "created_at", "not_before", "attempts", "failing_since", "last_error"}
NOTICE = {"id", "kind", "check", "status", "severity", "message", "created_at"}


def only(keys, fields):
    return {key: value for key, value in fields.items() if key in keys}


def as_released(world, **state):
    """Takes from the stored states and jobs every field that format 1 does not have."""
    for item in list(world.board.table.scan()):
        data = json.loads(item.data)
        if item.key.partition == "state":
            incident = only({"opened_at", "told_at", "causes"}, data.get("incident", {}))
            data = only(STATE, data) | ({"incident": incident} if incident else {}) | state
        elif item.key.partition.startswith("job#"):
            data = only(JOB, data) | {
                "notice": only(NOTICE, data["notice"] | {"check": data["notice"]["title"]})
            }
        else:
            if item.key.partition.startswith("untold#"):
                world.board.commit(Delete(item.key, item.revision))
            continue
        world.board.commit(Put(replace(item, data=json.dumps(data), format=1), item.revision))


@pytest.mark.parametrize("is_waiting", [False, True])
def test_an_open_incident_is_not_told_again_and_its_recovery_arrives(scene, hook, ops, is_waiting):
    scene.write({"Site": {}}, ops)
    hook.status, scene.trouble["Site"] = 503 if is_waiting else 200, "down"
    scene.beats()
    as_released(scene.world)
    hook.status = 200
    scene.write({"Site": {"severity": "high"}}, ops)
    scene.beats(2)
    assert hook.told() == [ALERT]

    scene.trouble = {}
    scene.beats()
    assert (hook.told(), scene.waiting()) == ([ALERT, RECOVERED], [])


def test_the_channel_that_was_told_gets_the_end_though_the_upgrade_came_with_an_edit(
    scene, hook, other_hook, ops
):
    both = ops | {"pager": {"webhook": other_hook.url()}}
    scene.write({"Site": {"channels": ["ops"]}}, both)
    scene.trouble["Site"] = "down"
    scene.beats()
    as_released(scene.world)
    scene.write({"Site": {"channels": ["pager"]}}, both)
    scene.beats()
    scene.trouble = {}
    scene.beats()

    assert hook.told() == other_hook.told() == [ALERT, RECOVERED]


def test_a_pile_of_notices_is_collapsed_by_the_next_hold(scene, hook, ops):
    scene.write({"Site": {"hold_flapping": False}}, ops)
    for minute in range(120):
        scene.trouble = {} if minute % 2 else {"Site": "down"}
        scene.world.tick()  # no worker sees these
        scene.world.clock.advance("1m")
    as_released(scene.world)
    scene.write({"Site": {}}, ops, quiet_hours="11:00-11:01")
    scene.beats(2)

    assert hook.told() == [ALERT, RECOVERED, ("message", "heartbeat")]
    assert "59 times" in hook.accepted[-1]["message"]


def test_the_incident_that_a_disabled_task_has_kept_is_closed(scene, hook, ops):
    scene.write({"Site": {}}, ops)
    scene.trouble["Site"] = "down"
    scene.beats()
    as_released(scene.world, standing="disabled", overrides={"enabled": False}, due_at=None)
    scene.world.board.checklist.update(lambda loaded: loaded.outdated())  # as a new version does
    scene.beats()

    assert hook.told() == [ALERT, ("closed", "Site")]
