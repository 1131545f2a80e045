"""Channels that are added, taken away, renamed or mistyped in mid-incident, or that refuse a notice."""

import pytest

from ivy_heartbeat.model.result import Result
from tests.servers.http import Reply

ALERT, RECOVERED = ("alert", "Site"), ("recovered", "Site")


@pytest.fixture
def both(ops, other_hook):
    return ops | {"pager": {"webhook": other_hook.url()}}


def site_on(scene, channels, defined, **keys):
    scene.write({"Site": {"channels": channels, "interval": "1d", **keys}}, defined)
    scene.beats()


def recover(scene):
    scene.trouble = {}
    scene.world.beat(force=True)


@pytest.mark.parametrize("after", [["ops", "pager"], ["pager"], ["OPS", "pager"]])
def test_a_new_channel_gets_the_alert_at_once_and_both_get_the_end(scene, hook, other_hook, both, after):
    scene.trouble["Site"] = "down"
    site_on(scene, ["ops"], both)
    site_on(scene, after, both)
    assert (hook.told(), other_hook.told()) == ([ALERT], [ALERT])

    recover(scene)
    assert hook.told() == other_hook.told() == [ALERT, RECOVERED]


@pytest.mark.parametrize("has_ended", [False, True])
@pytest.mark.parametrize("mistake", ["mistyped", "failing and renamed", "failing and replaced"])
def test_waiting_notices_move_to_the_tasks_present_channel(scene, hook, other_hook, both, mistake, has_ended):
    other_hook.status, scene.trouble["Site"] = 503, Result("alert", "down", message="news")
    site_on(scene, ["opps" if mistake == "mistyped" else "pager"], both)
    if has_ended:
        recover(scene)
    site_on(scene, ["ops"], {"ops": both["ops"]} if mistake == "failing and renamed" else both)
    told = sorted(each for each in hook.told() if each != ("alert", "checklist"))
    assert told == [ALERT, ("message", "Site"), *[RECOVERED] * has_ended]
    assert "Site" not in [job.notice.title for job in scene.waiting()]

    other_hook.status = 200
    recover(scene)
    assert hook.told().count(RECOVERED) == 1
    assert "Site" not in [check for _, check in other_hook.told()]


def test_a_recovery_that_waits_for_a_channel_follows_it_to_its_new_name(scene, hook, ops):
    scene.trouble["Site"] = "down"
    site_on(scene, ["ops"], ops)
    hook.status = 503
    recover(scene)
    hook.status = 200
    site_on(scene, ["team"], {"team": ops["ops"]})

    assert (hook.told(), scene.waiting()) == ([ALERT, RECOVERED], [])


def test_an_alert_about_the_checklist_moves_when_the_default_channel_is_corrected(scene, hook, ops):
    for channel in ("opps", "ops"):
        scene.write({"Site": {}, "Odd": {"type": "nonsense"}}, ops, defaults={"channels": [channel]})
        scene.beats()

    assert hook.told() == [("alert", "checklist")]


def test_a_channel_hears_of_an_incident_once_it_is_severe_enough_and_then_of_its_end(scene, hook, ops):
    pager = {"ops": ops["ops"] | {"min_severity": "high"}}
    scene.trouble["Site"] = "down"
    site_on(scene, ["ops"], pager)
    assert (hook.told(), scene.waiting()) == ([], [])

    site_on(scene, ["ops"], pager, severity="high")
    site_on(scene, ["ops"], pager, severity="low")
    recover(scene)
    assert hook.told() == [ALERT, RECOVERED]


@pytest.mark.parametrize(
    ("keys", "told"),
    [
        ({"kinds": ["alert"]}, [ALERT]),
        ({"kinds": ["recovered"]}, [RECOVERED]),
        ({"min_severity": "high"}, []),
    ],
)
def test_a_channel_gets_only_what_it_takes_and_nothing_is_left_over(scene, hook, ops, keys, told):
    scene.trouble["Site"] = "down"
    site_on(scene, ["ops"], {"ops": ops["ops"] | keys})
    recover(scene)

    assert (hook.told(), scene.world.board.jobs.in_queue("channel:ops")) == (told, [])


@pytest.mark.parametrize("status", [400, 413, 422])
def test_a_refused_notice_is_set_aside_and_offered_again(scene, hook, ops, status):
    tasks = {"Odd": {}, "Site": {"severity": "critical"}}
    hook.routes["/hook"] = lambda request: Reply(status if request.json()["check"] == "Odd" else 200)
    scene.write(tasks, ops)
    for name in tasks:
        scene.trouble[name] = "down"
        scene.beats(2, every="2d")
    assert [request.json()["check"] for request in hook.requests] == ["Odd", "Odd", "Site", "Odd", "Odd"]
    assert [(each.type, each.task) for each in scene.world.events(errors_only=True)] == [
        ("notice_refused", "Odd")
    ]
    assert f"now and then (the webhook answered {status})" in scene.world.cli("status").stdout

    scene.write(tasks, {"ops": {"webhook": hook.url("/mended")}})
    scene.beats()
    assert (hook.told(), scene.waiting()) == ([("alert", "Odd")], [])


def test_a_refused_alert_does_not_arrive_after_its_recovery(scene, hook, ops):
    hook.status, scene.trouble["Site"] = 400, "down"
    site_on(scene, ["ops"], ops)
    hook.status = 200
    recover(scene)
    site_on(scene, ["ops"], {"ops": {"webhook": hook.url("/mended")}})

    assert (hook.told(), scene.waiting()) == ([RECOVERED], [])
