import threading

import pytest

from ivy_heartbeat.model.clock import HOUR
from ivy_heartbeat.model.result import Result
from ivy_heartbeat.notices.mutes import mute
from tests.support import wait_until

SITES = [f"Site {number}" for number in range(30)]
BEHIND = {"depends_on": "Router"}
ROUTER_ONLY = [("alert", "Router"), ("recovered", "Router")]


def down(*names, cause="refused"):
    return dict.fromkeys(names, Result.alert("down").because(cause))


def finishing_first(scene, first):
    """Makes the other tasks wait until the results of `first` are stored."""
    world = scene.world

    def evaluate(_config, context):
        if context.task.name not in first:
            states = world.board.tasks.states
            wait_until(lambda: all(each.last_run_at == world.clock() for each in states.get_many(first)))
        return scene.trouble.get(context.task.name, Result.ok("fine"))

    world.add_type("probe", evaluate)


@pytest.mark.parametrize("first", [["Router"], SITES], ids=["router first", "sites first"])
def test_a_router_and_thirty_sites_give_one_alert_and_one_recovery(scene, hook, ops, first):
    scene.write({"Router": {}} | dict.fromkeys(SITES, BEHIND), ops)
    finishing_first(scene, first)
    for trouble in (down("Router", *SITES), down("Router") | down(*SITES, cause="timeout"), {}, {}):
        scene.trouble = trouble
        scene.beats()

    assert hook.told() == ROUTER_ONLY
    assert hook.accepted[0]["affected"] == 30
    assert not scene.waiting()


def test_a_router_that_is_not_due_is_run_at_once_and_so_are_its_sites_when_it_recovers(
    either_scene, hook, ops
):
    scene, sites = either_scene, SITES[:3] if "dynamodb:" in either_scene.world.db else SITES
    scene.write({"Router": {"interval": "1d"}} | dict.fromkeys(sites, BEHIND | {"interval": "1h"}), ops)
    scene.beats(every="1h")
    scene.trouble = down("Router", *sites)
    scene.beats()
    assert (hook.told(), hook.accepted[0]["affected"]) == (ROUTER_ONLY[:1], len(sites))

    scene.trouble = {}
    assert sorted(scene.world.ran(force=True, only="Router")) == sorted(["Router", *sites])
    assert (hook.told(), scene.waiting()) == (ROUTER_ONLY, [])


def test_a_site_that_fails_by_itself_is_told_before_a_one_shot_check_exits(world, hook, ops):
    site = {"type": "custom", "command": "test ! -e broken", "interval": "1m", **BEHIND}
    router = {"type": "custom", "command": "true", "interval": "1d"}
    world.write({"Router": router, "Site": site}, channels=ops, defaults={"channels": ["ops"]})
    world.cli("check")
    world.clock.advance("1m")
    (world.folder / "broken").touch()

    assert "Router: ok" in world.cli("check").stdout
    assert hook.told() == [("alert", "Site")]


def test_a_parents_pass_from_before_the_failure_does_not_count(scene, hook, ops):
    answers = iter([Result.ok("fine"), Result.alert("down")])
    site_recorded = threading.Event()

    def router(_config, _context):
        answer = next(answers)
        if not site_recorded.is_set():
            wait_until(lambda: scene.world.task("Site").state.incident)
            site_recorded.set()
        return answer

    scene.world.add_type("router", router)
    scene.write({"Router": {"type": "router"}, "Site": BEHIND}, ops)
    scene.trouble = down("Site")
    scene.beats()

    assert hook.told() == [("alert", "Router")]


def test_a_site_that_still_fails_after_the_router_has_recovered_is_told_then(scene, hook, ops):
    scene.write({"Router": {}} | dict.fromkeys(["Site", "Shop"], BEHIND | {"interval": "1d"}), ops)
    scene.trouble = down("Router", "Site", "Shop")
    scene.beats(8)
    assert "alert for Site, held: it depends on Router, which is failing" in scene.world.cli("status").stdout

    scene.trouble = down("Shop")
    scene.beats()

    assert sorted(hook.told()[1:]) == [("alert", "Shop"), ("recovered", "Router")]


def test_a_site_that_needs_two_passes_is_not_told_in_between(scene, hook, ops):
    scene.write({"Router": {}, "Site": BEHIND | {"recover_after": 2}}, ops)
    scene.trouble = down("Router", "Site")
    scene.beats()
    scene.trouble = {}
    scene.beats(3, every="10m")

    assert hook.told() == ROUTER_ONLY


def test_a_site_that_was_told_before_the_router_failed_gets_its_end_and_no_reminders(scene, hook, ops):
    scene.write({"Router": {}, "Site": BEHIND | {"remind_every": "2m"}}, ops)
    for trouble in (down("Site"), *[down("Router", "Site", cause="timeout")] * 4, {}):
        scene.trouble = trouble
        scene.beats()

    assert hook.told()[:2] == [("alert", "Site"), ("alert", "Router")]
    assert sorted(hook.told()[2:]) == [("recovered", "Router"), ("recovered", "Site")]


@pytest.mark.parametrize("switch_channels", [["ops"], []])
def test_in_a_chain_only_the_first_cause_is_told(scene, hook, ops, switch_channels):
    switch = BEHIND | {"interval": "1d", "channels": switch_channels}
    router = {"interval": "1d", "retry_interval": "1m"}
    scene.write({"Router": router, "Switch": switch, "Site": {"depends_on": "Switch", "interval": "1h"}}, ops)
    scene.beats(every="1h")
    scene.trouble = down("Router", "Switch", "Site")
    scene.beats(7)
    scene.trouble = {}
    scene.beats()

    assert (hook.told(), hook.accepted[0]["affected"]) == (ROUTER_ONLY, 2)
    assert not scene.waiting()


@pytest.mark.parametrize(
    ("router", "pager"), [({"channels": ["ops"]}, {}), ({"severity": "low"}, {"min_severity": "medium"})]
)
def test_a_parent_holds_nothing_on_a_channel_that_does_not_get_its_alert(
    scene, hook, other_hook, ops, router, pager
):
    scene.write({"Router": router, "Site": BEHIND}, ops | {"pager": {"webhook": other_hook.url(), **pager}})
    scene.trouble = down("Router", "Site")
    scene.beats()

    assert (hook.told(), other_hook.told()) == ([("alert", "Router")], [("alert", "Site")])


def test_the_wait_for_a_parents_alert_ends_after_five_minutes(scene, hook, ops):
    scene.write({"Router": {"alert_after": 20}, "Site": BEHIND}, ops)
    scene.trouble = down("Router", "Site")
    scene.beats(5)
    assert hook.told() == []

    scene.beats()
    assert hook.told() == [("alert", "Site")]


def test_a_parent_that_has_just_failed_is_not_run_again_to_reach_its_alert_after(scene, hook, ops):
    scene.write({"Router": {"alert_after": 2}} | dict.fromkeys(SITES, BEHIND), ops)
    scene.trouble = down("Router", *SITES)
    scene.beats()
    scene.trouble = {}
    scene.beats(7)

    assert (hook.told(), scene.waiting()) == ([], [])


def test_a_muted_parent_holds_its_dependents_but_not_a_critical_one(scene, hook, ops):
    scene.write({"Router": {}, "Site": BEHIND, "Till": BEHIND | {"severity": "critical"}}, ops)
    mute(scene.world.board, "Router", HOUR)
    scene.trouble = down("Router", "Site", "Till")
    scene.beats(6)

    assert hook.told() == [("alert", "Till")]


def test_a_parent_that_fails_in_its_maintenance_holds_its_dependents_until_it_is_told(scene, hook, ops):
    scene.write({"Router": {"maintenance": [{"hours": "09:00-09:10"}]}, "Site": BEHIND}, ops)
    scene.trouble = down("Router", "Site")
    scene.beats(20)

    assert hook.told() == [("alert", "Router")]


def test_disabling_a_failing_parent_releases_its_dependents(scene, hook, ops):
    scene.write({"Router": {}, "Site": BEHIND}, ops)
    scene.trouble = down("Router", "Site")
    scene.beats()
    scene.write({"Router": {"enabled": False}, "Site": BEHIND}, ops)
    scene.beats()

    assert sorted(hook.told()[1:]) == [("alert", "Site"), ("closed", "Router")]


def test_a_parent_that_passes_but_has_not_yet_recovered_does_not_hide_a_new_failure(scene, hook, ops):
    scene.write({"Router": {"recover_after": 10}, "Site": BEHIND}, ops)
    for trouble in (down("Router"), {}, down("Site")):
        scene.trouble = trouble
        scene.beats()

    assert hook.told() == [("alert", "Router"), ("alert", "Site")]


def test_while_an_outage_lasts_its_held_alerts_cost_no_work(scene, ops):
    scene.write({"Router": {}} | dict.fromkeys(SITES[:3], BEHIND), ops)
    scene.trouble = down("Router", *SITES)
    scene.beats(every="10m")
    scene.world.tick()

    assert scene.world.message_queue.messages == []


def test_a_task_that_fails_in_the_beat_in_which_its_parent_passes_is_told(scene, hook, ops):
    scene.write({"Router": {"recover_after": 30}, "Site": {"depends_on": "Router"}}, ops)
    scene.trouble = {"Router": "down"}
    scene.beats(2)
    scene.trouble = {"Site": "down"}
    scene.beats(2)
    assert hook.told() == [("alert", "Router"), ("alert", "Site")]
