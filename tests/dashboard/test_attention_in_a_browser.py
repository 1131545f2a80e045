"""Incidents, mutes, reminders and the event log, in Chromium."""

import re

import pytest
from playwright.sync_api import expect

from ivy_heartbeat.blackboard.activity import RESULT_EVENT, new_event
from ivy_heartbeat.model.clock import DAY, HOUR
from ivy_heartbeat.model.result import Result
from ivy_heartbeat.notices.mutes import Target, all_mutes, mute
from tests.api.client import EventClient
from tests.dashboard.browsing import load, press, row, sign_in
from tests.dashboard.visitor import TASKS
from tests.servers.http import unused_url

FINE, BROKEN = {"type": "says"}, {"type": "says", "status": "alert", "summary": "down"}
EVENTS = "/security?tab=events"


def test_incidents_are_listed_by_root_cause_and_acknowledged_by_keyboard(page, site, world):
    behind = {"Shop": BROKEN | {"depends_on": "Router"}, "Cart": BROKEN | {"depends_on": "Shop"}}
    load(world, {"Drive": BROKEN} | behind | {"Router": BROKEN})
    sign_in(page, site)
    incidents = page.locator("#incidents li")
    expect(incidents).to_contain_text([re.compile("Router.*behind it: Shop, Cart", re.S), "Drive"])
    expect(incidents).to_have_count(2)

    button = incidents.first.get_by_role("button", name="Acknowledge")
    for _ in range(20):
        if not button.evaluate("each => each === document.activeElement"):
            page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(incidents.last.get_by_text("acknowledged")).to_be_focused()
    assert world.task("Router").state.incident.acknowledged_at


def test_an_incident_has_a_timeline_from_its_opening_to_its_recovery(page, site, world):
    load(world, {"Drive": BROKEN})
    sign_in(page, f"{site}/task?name=Drive")
    page.get_by_label("Note").fill("Sam is on it")
    press(page, "Acknowledge")
    world.clock.advance("1h")
    load(world, {"Drive": FINE})
    page.goto(f"{site}/incidents")
    press(page, "Drive", "link")
    steps = ["Opened.*down", "Acknowledged.*Sam is on it", "Recovered.*10:00"]
    expect(page.locator("#timeline li")).to_have_text([re.compile(step, re.S) for step in steps])
    press(page, "Go to the task", "link")
    expect(page.locator("#incidents li")).to_contain_text(re.compile("Recovered.*1h", re.S))


def test_a_page_that_shows_an_ended_incident_does_not_acknowledge_the_next(page, site, world):
    load(world, {"Drive": BROKEN})
    page.clock.install()
    sign_in(page, site)
    for keys in (FINE, BROKEN):
        world.clock.advance("1h")
        load(world, {"Drive": keys})
    press(page, "Acknowledge")
    expect(page.get_by_role("alert")).to_contain_text("another has opened")
    assert world.task("Drive").state.incident.acknowledged_at is None


def test_everything_and_a_group_are_muted_and_each_mute_is_ended_by_itself(page, site, world):
    load(world, {"Drive": FINE, "Cart": FINE | {"group": "Shop"}})
    mute(world.board, "Drive", 7 * DAY)
    sign_in(page, site)
    press(page, "Mute…", "link")
    press(page, "Mute")
    page.get_by_label("What").select_option("Shop")
    page.locator("[name=for]").select_option("8 hours")
    press(page, "Mute")
    listed = ["Everything.*3 Feb, 10:00", "Drive.*10 Feb, 09:00", "Shop.*3 Feb, 17:00"]
    for each in listed:
        expect(page.locator("#mutes li").filter(has_text=re.compile(each, re.S))).to_have_count(1)

    page.goto(site)
    press(row(page, "Everything"), "Unmute")
    assert set(all_mutes(world.board)) == {Target(task="Drive"), Target(group="Shop")}
    page.goto(f"{site}/task?name=Cart")
    expect(page.locator(".latest")).to_contain_text("muted")
    press(row(page.locator("#mutes"), "Shop"), "Unmute")
    assert set(all_mutes(world.board)) == {Target(task="Drive")}


def test_a_reminder_is_added_with_its_time_as_understood_and_cancelled(page, site, world):
    load(world, {"Bins": {"type": "reminder", "cron": "0 19 * * *"}}, timezone="Europe/Lisbon")
    sign_in(page, f"{site}/reminders")
    page.get_by_label("Remind me of").fill("Send the invoice")
    page.get_by_label("When").fill("whenever")
    press(page, "Add")
    expect(page.get_by_role("alert")).to_contain_text("“When”: cannot read the time")
    page.get_by_label("When").fill("fri 9am")
    expect(page.locator("output")).to_have_text("Fri 6 Feb 2026 09:00 (Europe/Lisbon).")
    page.get_by_role("button", name="Add").dblclick(delay=150)
    expect(page.locator("#coming li")).to_contain_text(["Tue 3 Feb 2026 19:00", "Fri 6 Feb 2026 09:00"])
    assert [each.message for each in world.board.reminders.all()] == ["Send the invoice"]
    press(page, "Cancel")
    assert world.board.reminders.all() == []


def test_a_failure_of_hours_ago_is_found_by_part_of_its_name_and_by_dates(page, site, world):
    load(world, {"Orders API": BROKEN})
    world.clock.advance("8h")
    since = [
        new_event(RESULT_EVENT, "fine", world.clock() - HOUR, actor="test", task="Drive") for _ in range(1200)
    ]
    world.board.commit_separately(map(world.board.events.put, since))
    sign_in(page, site + EVENTS)
    events = page.locator("#events li")
    for search, start, end, count in [
        ("", "", "", 1),
        ("orders", "9h ago", "2026-02-03", 1),
        ("orders", "7h", "", 0),
    ]:
        page.get_by_label("Show").select_option("Alerts and errors")
        for label, typed in (("Search", search), ("From", start), ("To", end)):
            page.get_by_label(label, exact=True).fill(typed)
        press(page, "Filter")
        expect(events.filter(has_text="Orders API")).to_have_count(count)
    page.get_by_label("From").fill("last week")
    press(page, "Filter")
    expect(page.get_by_role("alert")).to_contain_text("“From”: 'last week' is not a time")


def test_the_log_says_why_you_were_not_told(page, site, world):
    channels = {"ops": {"webhook": unused_url()}}
    load(world, {"Drive": FINE | {"channels": ["ops"]}}, channels=channels)
    sign_in(page, f"{site}/task?name=Drive")
    press(page, "Mute")
    world.write({"Drive": BROKEN | {"channels": ["ops"]}}, channels=channels)
    world.beat(force=True)
    world.clock.advance("1h")
    for _ in range(3):
        world.beat()
        world.clock.advance("10m")
    press(page, "Why was I told, or not?", "link")
    for said in ("muted for 1h", "held the alert notice for Drive", "refused the connection"):
        expect(page.locator("#events")).to_contain_text(said)


def test_a_failing_channel_leads_although_a_task_has_not_run_yet(page, site, world):
    (world.folder / "news.txt").write_text("on sale")
    watch = {"type": "watch", "file": "news.txt", "contains": "on sale", "channels": ["ops"]}
    load(
        world,
        {"News": watch, "Monthly": FINE | {"cron": "0 3 1 * *"}},
        channels={"ops": {"webhook": unused_url()}},
    )
    sign_in(page, site)
    expect(page.get_by_role("heading", level=1)).to_contain_text("Notices are not getting through")
    expect(page.get_by_text("Sending to ops fails")).to_be_visible()


def test_a_task_that_fails_behind_a_recovering_one_has_a_row_of_its_own(page, site, world):
    slow = {"recover_after": 3, "interval": "5m"}
    load(world, {"Router": BROKEN | slow, "Shop": FINE | {"depends_on": "Router"}})
    world.write({"Router": FINE | slow, "Shop": FINE | {"depends_on": "Router"}})
    world.beat(force=True)
    sign_in(page, site)
    expect(page.get_by_role("heading", level=1)).to_contain_text("1 task recovering")

    world.write({"Router": FINE | slow | {"recover_after": 9}, "Shop": BROKEN | {"depends_on": "Router"}})
    world.beat(force=True)
    page.reload()
    incidents = page.locator("#incidents")
    expect(page.get_by_role("heading", level=1)).to_contain_text("1 task needs attention")
    expect(incidents.locator("li")).to_contain_text(["Alert Shop down", "Recovering Router"])
    expect(incidents).not_to_contain_text("behind it")
    press(row(incidents, "Shop"), "Acknowledge")
    assert world.task("Shop").state.incident.acknowledged_at
    press(incidents, "Router", "link")
    expect(page.locator(".latest .state")).to_have_text("Recovering")


@pytest.mark.parametrize("parent", [{"type": "warns"}, BROKEN | {"alert_after": 9}])
def test_a_warning_or_a_failure_with_no_incident_accounts_for_no_other_task(page, site, world, parent):
    world.add_type("warns", lambda config, context: Result.alert("expires in 9 days").as_warning())
    load(world, {"Router": parent, "Shop": BROKEN | {"depends_on": "Router"}})
    sign_in(page, site)
    expect(page.locator("#incidents li")).to_have_count(2)
    expect(page.locator("#incidents")).not_to_contain_text("behind it")
    expect(row(page.locator("#incidents"), "Shop").get_by_role("button", name="Acknowledge")).to_be_visible()


def test_a_failure_in_maintenance_is_shown_as_that_until_the_window_ends(page, site, world):
    window = {"maintenance": [{"hours": "09:00-10:00"}]}
    load(world, {"Db": BROKEN | window, "Drive": FINE})
    sign_in(page, site)
    expect(page.get_by_role("heading", level=1)).to_contain_text("1 task failing in maintenance")
    expect(page.locator("#incidents")).to_contain_text("None is open")
    expect(page.locator("#maintenance li")).to_have_text(re.compile("Maintenance.*Db.*down.*10:00", re.S))
    page.goto(site + TASKS)
    expect(row(page, "Db").locator(".state")).to_have_text("Maintenance")
    expect(page.locator("#counts")).not_to_contain_text("in trouble")
    assert EventClient(world.runtime).task("Db")["maintenanceUntil"] == world.clock() + HOUR

    world.clock.advance("1h")
    world.beat()
    page.goto(site)
    expect(page.locator("#incidents li")).to_contain_text(["Alert Db"])
    expect(page.locator("#maintenance")).to_have_count(0)


def test_an_incident_from_before_the_maintenance_stays_listed(page, site, world):
    load(world, {"Db": BROKEN | {"maintenance": [{"hours": "09:01-10:00"}]}})
    world.clock.advance("2m")
    sign_in(page, site)
    expect(page.locator("#incidents li")).to_contain_text(["Alert Db in maintenance"])


def test_a_time_that_is_far_too_late_is_explained_in_the_preview_and_in_the_form(page, site):
    sign_in(page, f"{site}/reminders")
    page.get_by_label("Remind me of").fill("Retire")
    page.get_by_label("When").fill("in 99999999999w")
    expect(page.locator("output")).to_contain_text("5 years")
    press(page, "Add")
    expect(page.get_by_role("alert")).to_contain_text("5 years")


def test_adding_a_reminder_again_after_a_lost_answer_gives_one(page, site, world):
    def lose_the_answer(route):
        route.fetch()
        route.abort()

    sign_in(page, f"{site}/reminders")
    page.get_by_label("Remind me of").fill("Send the invoice")
    page.get_by_label("When").fill("in 2h")
    page.route("**/reminders/add", lose_the_answer, times=1)
    page.get_by_role("button", name="Add").click()
    expect(page.get_by_role("alert")).to_contain_text("did not answer")
    assert len(world.board.reminders.all()) == 1
    world.clock.advance("40s")
    press(page, "Add")
    expect(page.locator("#coming li")).to_have_count(1)
