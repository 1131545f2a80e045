"""A reminder follows the task's slots, so a late tick or a short day does not make it skip one."""

import pytest

DAILY = {"cron": "0 7 * * *", "remind_every": "1d"}


def told_at_each(scene, hook, times):
    kinds = []
    for time in times:
        before = len(hook.accepted)
        scene.beat_at(time)
        kinds.append("+".join(notice["kind"] for notice in hook.accepted[before:]) or "-")
    return " ".join(kinds)


def start(scene, ops, keys, at, **settings):
    scene.write({"Backup": keys}, ops, **settings)
    scene.beat_at(at)
    scene.trouble["Backup"] = "no backup last night"


@pytest.mark.parametrize("keys", [DAILY, {"interval": "1d", "remind_every": "1d"}], ids=["cron", "interval"])
def test_a_daily_reminder_comes_each_day_although_the_tick_before_was_late(scene, hook, ops, keys):
    start(scene, ops, keys, "2026-02-02T07:00:00")
    times = ["2026-02-03T07:02:00", "2026-02-04T07:00:00", "2026-02-05T07:02:00", "2026-02-06T07:00:00"]
    assert told_at_each(scene, hook, times) == "alert reminder reminder reminder"


@pytest.mark.parametrize(
    "times",
    [
        ["2026-03-27T06:00:00", "2026-03-28T06:00:00", "2026-03-29T05:00:00", "2026-03-30T05:00:00"],
        ["2026-10-23T05:00:00", "2026-10-24T05:00:00", "2026-10-25T06:00:00", "2026-10-26T06:00:00"],
    ],
    ids=["a day of 23 hours", "a day of 25 hours"],
)
def test_a_daily_reminder_comes_each_day_when_the_clocks_change(scene, hook, ops, times):
    start(scene, ops, DAILY, times[0], timezone="Europe/Zurich")
    assert told_at_each(scene, hook, times[1:]) == "alert reminder reminder"


def test_a_reminder_for_every_second_day_does_not_come_a_day_early(scene, hook, ops):
    start(scene, ops, DAILY | {"remind_every": "2d"}, "2026-02-02T07:00:00")
    times = ["2026-02-03T07:02:00", *(f"2026-02-0{day}T07:00:00" for day in range(4, 8))]
    assert told_at_each(scene, hook, times) == "alert - reminder - reminder"


def test_an_alert_from_a_very_late_run_is_not_followed_by_a_reminder_within_the_hour(scene, hook, ops):
    start(scene, ops, DAILY, "2026-02-02T07:00:00")
    times = ["2026-02-04T06:30:00", "2026-02-04T07:00:00", "2026-02-05T07:00:00"]
    assert told_at_each(scene, hook, times) == "alert - reminder"
