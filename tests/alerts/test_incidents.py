"""When an incident opens and closes."""

import pytest

from ivy_heartbeat.app.operations.task_edits import edit_task
from ivy_heartbeat.model.result import Result
from tests.support import at

BOTH_ENDS = [("alert", "Site"), ("recovered", "Site")]
WINDOW = [{"hours": "09:05-09:30"}]


def runs(scene, pattern, every="1m"):
    """One beat for each letter: x fails, and a dot passes."""
    for letter in pattern:
        scene.trouble = {"Site": "down"} if letter == "x" else {}
        scene.beats(every=every)


@pytest.mark.parametrize(
    ("keys", "pattern", "kinds"),
    [
        ({"alert_after": 3}, "xx.xx.xx.xx..", []),
        ({"alert_after": "3 of 5"}, "xx.", []),
        ({"alert_after": "3 of 5"}, "xx.x", ["alert"]),
        ({"alert_after": "3 of 5"}, "xx...xx", []),
        ({"alert_after": "3 of 5", "recover_after": 2}, "xx.xx.xx.xx..", ["alert", "recovered"]),
        ({"recover_after": 3}, "x..x..", ["alert"]),
        ({"recover_after": 3}, "x..x...", ["alert", "recovered"]),
        ({"hold_flapping": False}, "x.x.x.x.", ["alert", "recovered"] * 4),
    ],
)
def test_the_thresholds(scene, hook, ops, keys, pattern, kinds):
    scene.write({"Site": keys}, ops)
    runs(scene, pattern)

    assert [kind for kind, _ in hook.told()] == kinds


def test_from_its_third_opening_in_an_hour_an_incident_stays_open_until_half_an_hour_of_passes(
    scene, hook, ops
):
    scene.write({"Site": {}}, ops)
    runs(scene, "x..x.x..x.x..")
    assert hook.told() == [*BOTH_ENDS, *BOTH_ENDS, ("alert", "Site")]
    assert ["flapping" in each["message"] for each in hook.accepted] == [False] * 4 + [True]
    assert "passing for 2m, flapping" in scene.world.cli("status").stdout

    scene.beat_at("2026-02-03T09:40:00")
    assert len(hook.told()) == 5
    scene.beat_at("2026-02-03T09:41:00")
    assert hook.told() == BOTH_ENDS * 3


def test_openings_further_apart_are_not_flapping(scene, hook, ops):
    scene.write({"Site": {}}, ops)
    runs(scene, "x.x.x.x.", every="16m")

    assert hook.told() == BOTH_ENDS * 4


@pytest.mark.parametrize("schedule", [{"interval": "1h"}, {"cron": "0 * * * *"}])
def test_a_failing_task_runs_again_after_its_retry_interval_and_then_returns_to_its_schedule(
    scene, hook, ops, schedule
):
    scene.write({"Site": {"retry_interval": "2m", "alert_after": 3, **schedule}}, ops)
    runs(scene, "xxxx")
    assert hook.told() == []

    runs(scene, "x..")
    assert hook.told() == BOTH_ENDS
    assert scene.world.task("Site").state.due_at == at("2026-02-03T10:00:00")


def test_a_failure_that_ends_within_maintenance_is_never_told(scene, hook, ops):
    scene.write({"Site": {}}, ops, maintenance=WINDOW)
    runs(scene, ".xxx....", every="5m")

    assert (hook.told(), scene.waiting()) == ([], [])


def test_a_task_that_still_fails_after_maintenance_is_told_then_and_not_at_its_next_slot(scene, hook, ops):
    scene.write({"Site": {"interval": "1d", "maintenance": WINDOW}}, ops)
    scene.trouble["Site"] = "down"
    scene.beat_at("2026-02-03T09:10:00")
    scene.beat_at("2026-02-03T09:29:00")
    assert (hook.told(), scene.world.task("Site").state.incident) == ([], None)

    scene.beat_at("2026-02-03T09:30:00")
    assert hook.told() == [("alert", "Site")]


def test_in_maintenance_an_open_incident_is_silent_but_for_its_end(scene, hook, ops):
    scene.write({"Site": {"remind_every": "5m", "maintenance": WINDOW}}, ops)
    runs(scene, "xx", every="5m")
    scene.trouble["Site"] = Result.error("cannot look")
    scene.beats(every="5m")
    runs(scene, ".")

    assert hook.told() == BOTH_ENDS


@pytest.mark.parametrize("how", ["checklist", "api"])
def test_disabling_a_failing_task_closes_its_incident(either_scene, hook, ops, how):
    scene = either_scene
    scene.write({"Site": {}}, ops)
    runs(scene, "x")
    if how == "api":
        edit_task(scene.world.runtime, "Site", actor="test", enabled=False)
    else:
        scene.write({"Site": {"enabled": False}}, ops)
    runs(scene, "xx")

    assert hook.told() == [("alert", "Site"), ("closed", "Site")]
    assert hook.accepted[0]["incidentId"] == hook.accepted[1]["incidentId"]
    assert scene.world.cli_json("status")["incidents"] == []
    assert [bool(each["closedAt"]) for each in scene.world.cli_json("incidents")["items"]] == [True]


def test_a_task_that_is_disabled_while_it_runs_opens_no_incident(scene, hook, ops):
    def fails_and_is_disabled(_config, _context):
        edit_task(scene.world.runtime, "Site", actor="test", enabled=False)
        return Result.alert("down")

    scene.world.add_type("probe", fails_and_is_disabled)
    scene.write({"Site": {}}, ops)
    scene.beats()

    assert (hook.told(), scene.world.task("Site").state.incident) == ([], None)


def test_a_failing_task_that_has_been_gone_for_ten_minutes_is_closed(either_scene, hook, ops):
    scene = either_scene
    scene.write({"Site": {"severity": "high"}, "Other": {"interval": "1d"}}, ops)
    runs(scene, "x")
    scene.write({"Other": {"interval": "1d"}}, ops)
    scene.beats(every="9m")
    scene.beats()
    assert len(hook.told()) == 1

    scene.beats(2)
    assert (hook.told()[1:], hook.accepted[1]["severity"]) == ([("closed", "Site")], "high")
    assert not scene.world.board.waking(scene.world.clock()).tasks


def test_a_failing_task_that_is_back_sooner_goes_on_with_its_incident(scene, hook, ops):
    for tasks in ({"Site": {}}, {"Other": {}}, {"Site": {}}):
        scene.write(tasks, ops)
        runs(scene, "xx", every="4m")
    runs(scene, ".")

    assert hook.told() == BOTH_ENDS
