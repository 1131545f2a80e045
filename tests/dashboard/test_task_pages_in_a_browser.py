"""The list of tasks and a task's page, in Chromium."""

import re

import pytest
from playwright.sync_api import expect

from ivy_heartbeat.app.dashboard.rendering import digest
from ivy_heartbeat.app.operations.pings import ping_by_name
from ivy_heartbeat.app.operations.task_edits import edit_task
from tests.dashboard.browsing import load, press, row, sign_in
from tests.dashboard.visitor import TASKS
from tests.servers.http import unused_url

FINE, BROKEN = {"type": "says"}, {"type": "says", "status": "alert", "summary": "down"}
SITES = [f"Site {number}" for number in range(1, 61)]


@pytest.mark.parametrize("show", ["", "fine"])
def test_a_double_click_switches_one_task_and_its_row_and_the_focus_stay(page, site, world, show):
    load(world, dict.fromkeys(SITES[:25], FINE))
    page.clock.install()
    sign_in(page, f"{site}{TASKS}&show={show}")
    switch = row(page, "Site 15").get_by_role("switch")
    switch.scroll_into_view_if_needed()
    place = switch.bounding_box()
    switch.dblclick(delay=150)
    expect(switch).not_to_be_checked()
    expect(switch).to_be_focused()
    assert switch.bounding_box() == place
    assert [task.name for task in world.board.tasks.all() if not task.enabled] == ["Site 15"]

    press(row(page, "Site 14"), "Run now")
    edit_task(world.runtime, "Site 14", actor="test", interval_ms=420_000)
    world.work()
    page.clock.fast_forward(15_000)
    expect(row(page, "Site 14")).to_contain_text("every 7m")
    expect(row(page, "Site 14").get_by_role("button", name="Run now")).to_be_focused()
    assert switch.bounding_box() == place


def test_pages_follow_the_checklist_and_a_group_can_be_picked(page, site, world):
    load(world, dict.fromkeys(SITES, FINE) | {"Site 50": BROKEN | {"group": "Shop"}})
    sign_in(page, site + TASKS)
    for start in (0, 20):
        expect(page.locator(".task .name")).to_have_text(SITES[start : start + 20])
        press(page, "Next", "link")
    expect(page.locator(".task .name")).to_have_text(SITES[40:])
    page.get_by_label("Group").select_option("Shop")
    press(page, "Filter")
    expect(page.locator(".task .name")).to_have_text(["Site 50"])


def test_reset_says_what_it_will_change_and_does_no_more(page, site, world):
    sign_in(page, f"{site}/task?name=Disk")
    page.get_by_label("Interval").fill("7m")
    press(page, "Save")
    expect(page.locator("#settings")).to_contain_text("Checklist: every 5m")
    edit_task(world.runtime, "Disk", actor="test", enabled=False)
    press(page, "Reset")
    expect(page.get_by_role("alert")).to_contain_text("nothing was reset")
    expect(page.locator("#settings")).to_contain_text(
        "the task is enabled; the schedule goes back to every 5m"
    )
    assert not world.task("Disk").enabled
    press(page, "Reset")
    expect(page.get_by_role("status")).to_contain_text("the task is enabled")
    assert not world.task("Disk").overridden


@pytest.mark.parametrize("address", ["/task?name=Disk", f"{TASKS}&edit={digest('Disk')}"])
class TestAnOpenEditor:
    def test_shows_fresh_values_and_results_and_keeps_what_is_being_typed(self, page, site, world, address):
        page.clock.install()
        sign_in(page, site + address)
        interval = page.get_by_label("Interval")
        edit_task(world.runtime, "Disk", actor="test", interval_ms=420_000)
        page.clock.fast_forward(15_000)
        expect(interval).to_have_value("7m")

        interval.fill("9")
        world.write({"Disk": BROKEN | {"summary": "disk 92%"}})
        world.beat(force=True)
        page.clock.fast_forward(15_000)
        expect(page.locator(".latest, .what")).to_contain_text(["disk 92%"])
        page.keyboard.type("m")
        expect(interval).to_have_value("9m")

    def test_shows_the_checklists_values_after_a_reset_with_unsaved_text(self, page, site, world, address):
        edit_task(world.runtime, "Disk", actor="test", interval_ms=420_000)
        sign_in(page, site + address)
        page.get_by_label("Interval").fill("9m")
        press(page, "Reset")
        expect(page.get_by_label("Interval")).to_have_value("5m")
        assert not world.task("Disk").overridden

    @pytest.mark.parametrize("key", ["interval", "max_errors"])
    def test_warns_before_a_reset_removes_a_newer_value(self, page, site, world, address, key):
        def save_elsewhere(number):
            change = {"interval_ms": number * 60_000} if key == "interval" else {"config": {key: number}}
            return edit_task(world.runtime, "Disk", actor="test", **change).state.overrides

        load(world, {"Disk": {"type": "log_anomalies"}})
        save_elsewhere(7)
        page.clock.install()
        sign_in(page, site + address)
        newer = save_elsewhere(42)
        press(page, "Reset")
        expect(page.get_by_role("alert")).to_contain_text("nothing was reset")
        expect(page.locator("#reset-effects")).to_contain_text("42")
        assert world.task("Disk").state.overrides == newer
        press(page, "Reset")
        assert not world.task("Disk").overridden


def test_a_ping_task_gives_times_in_words_and_runs_outside_its_hours(page, site, world):
    load(world, {"Backup": {"type": "ping", "token": "t" * 32, "active_hours": "01:00-03:00"}})
    ping_by_name(world.board, "Backup", "start")
    world.clock.advance("150s")
    ping_by_name(world.board, "Backup", 0)
    runs = world.task("Backup").state.run_count
    sign_in(page, f"{site}/task?name=Backup")
    press(page, "Run now")
    world.work()
    assert world.task("Backup").state.run_count == runs + 1
    page.reload()
    expect(page.locator("#details").get_by_role("term")).to_have_text(["Last ping", "Job"])
    expect(page.locator("#details").get_by_role("definition")).to_have_text(["3 Feb, 09:02", "2m30s"])
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.get_by_role("button", name="Copy").click()
    expect(page.get_by_role("button", name="Copied")).to_be_visible()
    assert page.evaluate("navigator.clipboard.readText()").endswith('/api/v1/ping/YOUR_TOKEN"')


def test_a_number_may_have_a_decimal_comma_and_a_wrong_one_is_named_by_its_label(page, site, world):
    load(world, {"Host": {"type": "system_health", "enabled": False}})
    sign_in(page, f"{site}/task?name=Host")
    for name, typed, said in [
        ("Interval", "400d", "“Interval”: should be at most 366d"),
        ("Interval", "1h", None),
        ("max_disk_percent", "lots", "“max_disk_percent”: should be a number"),
        ("max_disk_percent", "80,5", None),
    ]:
        page.get_by_label(name).fill(typed)
        press(page, "Save")
        expect(page.get_by_role("alert" if said else "status")).to_contain_text(said or "“Host” is")
    assert world.task("Host").config == {"max_disk_percent": 80.5}


def test_a_watch_shows_its_findings_what_waits_and_its_question_to_edit(page, site, world):
    (world.folder / "news.txt").write_text("Tickets are on sale")
    watch = {"type": "watch", "file": "news.txt"}
    model = {"provider": "openai", "base_url": unused_url(), "name": "none"}
    load(
        world, {"Words": watch | {"contains": "on sale"}, "Asks": watch | {"ask": "Is it news?"}}, model=model
    )
    sign_in(page, site)
    press(page.locator("#findings"), "Words", "link")
    expect(page.locator("#findings")).to_contain_text("Tickets are on sale")
    expect(page.locator("#watch")).to_contain_text(re.compile("1 look, 1 finding.*Digests of 1 item", re.S))

    page.goto(f"{site}/task?name=Asks")
    expect(page.locator("#watch")).to_contain_text(
        re.compile("1 item waiting for.*news.txt.*0 of 100 today", re.S)
    )
    page.get_by_label("Question").fill("Can I buy tickets?")
    press(page, "Save")
    expect(page.locator("#settings")).to_contain_text("Checklist: Is it news?")
    assert world.task("Asks").config["ask"] == "Can I buy tickets?"


def test_the_runbook_is_markdown_that_runs_and_loads_nothing(page, site, world):
    notes = (
        "# Steps\n\n1. **Restart** it\n2. See [the wiki](https://wiki.example/disk)\n\n"
        "[run](javascript:alert(1)) [out](/logout) ![map](https://wiki.example/map.png) <b id=raw>x</b>\n\n"
        "| a |\n|--:|\n| b |"
    )
    load(world, {"Disk": FINE | {"notes": notes}})
    sign_in(page, f"{site}/task?name=Disk")
    runbook = page.locator("#runbook")
    expect(runbook.locator("ol strong")).to_have_text("Restart")
    expect(runbook.get_by_role("link")).to_have_text(["the wiki", "map"])
    expect(runbook.locator("img, #raw, h1")).to_have_count(0)
    expect(runbook).to_contain_text("<b id=raw>x</b>")


def test_response_times_are_split_by_phase(page, site, world):
    load(world, {"Site": {"type": "http", "url": f"{site}/static/icon.svg"}})
    details = world.events(task="Site")[0].metadata
    sign_in(page, f"{site}/task?name=Site")
    phases = page.locator("#phases tbody tr")
    expect(phases.locator("th")).to_have_text(
        ["DNS lookup", "Connecting", "Waiting for the server", "Receiving"]
    )
    expect(phases.nth(2).locator("td").last).to_have_text(took(details["firstByteMs"]))


def took(milliseconds):
    return f"{milliseconds} ms" if milliseconds < 1000 else f"{milliseconds / 1000:.1f} s"


def test_the_latest_briefing_is_shown_as_it_was_sent(page, site, world):
    load(world, {"Drive": BROKEN, "Morning": {"type": "briefing", "cron": "5 9 * * *"}})
    sign_in(page, site)
    press(page, "Latest briefing", "link")
    expect(page.locator("#briefing")).to_contain_text("None has been sent yet")
    world.clock.advance("5m")
    world.tick()
    [sent] = [
        job.notice.message for job in world.board.jobs.waiting(9).items if job.notice and job.notice.timed
    ]
    page.reload()
    assert "Drive" in sent and page.locator("#briefing .prose").text_content() == sent
