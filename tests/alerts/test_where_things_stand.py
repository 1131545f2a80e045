"""What a channel hears when a hold ends, and how the user can see why a notice went or did not."""

import pytest

from ivy_heartbeat.blackboard.jobs import EVERYTHING
from ivy_heartbeat.model.clock import DAY, HOUR
from ivy_heartbeat.model.result import Result
from ivy_heartbeat.notices.mutes import mute, unmute
from tests.servers.http import Raw

NAMES = ["Still", "Known", "Blip", "Again", "Chatty"]


@pytest.mark.parametrize("hold", ["mute", "quiet hours"])
def test_when_a_hold_ends_a_channel_hears_where_things_stand(scene, hook, ops, hold):
    quiet = {"quiet_hours": "09:01-10:00"} if hold == "quiet hours" else {}
    scene.write({name: {} for name in NAMES}, ops, **quiet)
    scene.trouble = {"Known": "down", "Again": "down"}
    scene.beats()
    if hold == "mute":
        mute(scene.world.board, EVERYTHING, HOUR - 60_000)
    for step in ("one", "two"):
        scene.trouble = {
            "Still": Result.alert(step).because(step),
            "Chatty": Result("ok", "fine", message=step),
            "Again" if step == "two" else "Blip": "down",
        }
        scene.beats()
    del scene.trouble["Chatty"]
    assert len(hook.told()) == 2

    scene.beat_at("2026-02-03T10:00:00")

    heard = {}
    for notice in hook.accepted[2:]:
        heard.setdefault(notice["check"], []).append((notice["kind"], notice["message"]))
    [(kind, summary)] = heard.pop("heartbeat")
    assert heard == {
        "Still": [("alert", "two")],
        "Known": [("recovered", "fine")],
        "Again": [("recovered", "fine"), ("alert", "down")],
        "Chatty": [("message", "one"), ("message", "two")],
    }
    assert (kind, summary.splitlines()[1:]) == (
        "message",
        ["Blip: failed once between Tue 03 Feb 09:01 and Tue 03 Feb 09:02 (down)"],
    )


def test_a_task_that_flaps_under_a_mute_keeps_the_queue_short_and_is_one_message(scene, hook, ops):
    scene.write({"Site": {"hold_flapping": False}}, ops)
    mute(scene.world.board, "Site", DAY)
    for minute in range(60):
        scene.trouble = {} if minute % 2 else {"Site": "down"}
        scene.beats()
        assert len(scene.waiting()) <= 2
    unmute(scene.world.board, "Site")
    scene.beats()

    assert hook.told() == [("message", "heartbeat")]
    assert "Site: failed 30 times" in hook.accepted[0]["message"]


def test_a_hundred_and_fifty_tasks_that_came_and_went_are_one_message(scene, hook, ops):
    names = [f"Site {number}" for number in range(150)]
    scene.write({name: {} for name in names}, ops, quiet_hours="09:00-09:02")
    scene.trouble = dict.fromkeys(names, "down")
    scene.beats()
    scene.trouble = {}
    scene.beats(2)

    [summary] = hook.accepted
    assert summary["message"].startswith("150 incidents came and went")


def test_an_alert_that_may_have_arrived_gets_its_end_even_if_a_mute_begins(scene, hook, ops):
    scene.write({"Site": {}}, ops)
    hook.routes["/hook"], scene.trouble = lambda request: Raw(), {"Site": "down"}
    scene.beats()
    del hook.routes["/hook"]
    mute(scene.world.board, "Site", HOUR)
    scene.trouble = {}
    scene.beats(2, every="1h")

    assert hook.told() == [("alert", "Site"), ("recovered", "Site")]


def test_a_timed_message_passes_quiet_hours(scene, hook, ops):
    bins = {"type": "reminder", "cron": "0 23 * * *", "message": "Bins"}
    scene.write({"Bins": bins}, ops, quiet_hours="22:00-08:00")
    scene.beats()
    scene.beat_at("2026-02-03T23:00:00")

    assert hook.told() == [("message", "Bins")]


def test_status_and_the_log_say_why_a_notice_was_held_dropped_or_sent_but_not_at_each_retry(scene, hook, ops):
    world = scene.world
    scene.write({"Site": {"remind_every": "2m"}}, ops)
    mute(world.board, "Site", 180_000)
    hook.status, scene.trouble = 503, {"Site": "down"}
    scene.beats()
    [waiting] = world.cli_json("status")["waitingNotices"]
    assert (waiting["hold"], waiting["reason"]) == ("mute", "held for 2m: it is muted")

    scene.beats(2)
    scene.write({"Site": {}}, ops)
    scene.beats(5)
    hook.status = 200
    scene.beats()

    assert [event.summary for event in reversed(world.events()) if event.type.startswith("notice_")] == [
        "held the alert notice for Site on 'ops': it is muted",
        "dropped the reminder notice for Site on 'ops': another notice of its task is waiting",
        "sent the alert notice for Site on 'ops': its hold has ended (the reason was: it is muted)",
    ]
