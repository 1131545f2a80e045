"""What holds for every form, in Chromium: no edit is lost or made twice, and errors are in its words."""

import pytest
from playwright.sync_api import expect

from tests.dashboard.browsing import press, sign_in

DISK = "/task?name=Disk"


def interval_of_disk(world):
    return world.task("Disk").schedule.interval_ms // 60_000


def test_the_navigation_is_in_the_users_words(page, site):
    sign_in(page, site)
    links = page.get_by_role("navigation", name="Main").get_by_role("link")
    expect(links).to_have_text(["Overview", "Tasks", "Events", "Personalities", "Brain"])
    for name in ("Tasks", "Events"):
        press(page.get_by_role("navigation", name="Main"), name, "link")
        expect(page.get_by_role("heading", level=1)).to_have_text(name)


@pytest.mark.parametrize(
    "fail", [lambda route: route.abort(), lambda route: route.fulfill(status=502, body="Bad gateway")]
)
def test_the_text_is_kept_when_a_save_gets_no_answer(page, site, world, fail):
    sign_in(page, site + DISK)
    page.get_by_label("Interval").fill("7m")
    page.route("**/task/edit", fail, times=1)
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_role("alert")).to_contain_text("Try again")
    expect(page.get_by_label("Interval")).to_have_value("7m")
    press(page, "Save")
    assert interval_of_disk(world) == 7


def test_a_double_click_submits_once_however_quick_the_answer(page, site, world):
    sign_in(page, site + DISK)
    press(page, "Enabled", "switch")
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    expect(page.locator("[data-sending]")).to_have_count(0)
    expect(page.get_by_role("switch")).to_be_focused()
    assert not world.task("Disk").enabled


@pytest.mark.parametrize("typed", ["9m", "5m"], ids=["edited", "left as it was"])
def test_a_save_from_a_stale_form_warns_and_keeps_both_values(page, site, world, typed):
    sign_in(page, site + DISK)
    other = page.context.new_page()
    other.goto(site + DISK)
    other.get_by_label("Interval").fill("7m")
    press(other, "Save")

    page.get_by_label("Interval").fill(typed)
    press(page, "Save")
    expect(page.get_by_role("alert").get_by_role("definition")).to_have_text(["7m", typed])
    assert interval_of_disk(world) == 7
    press(page, "Save")
    assert f"{interval_of_disk(world)}m" == typed


def test_a_draft_outlasts_another_forms_action_without_a_dialog(page, site):
    sign_in(page, site + DISK)
    page.get_by_label("Interval").fill("half typed")
    press(page, "Run now")
    expect(page.get_by_role("status")).to_contain_text("queued")
    expect(page.get_by_label("Interval")).to_have_value("half typed")


def test_errors_name_the_label_mark_the_field_and_keep_the_backticks_to_type(page, site, world):
    world.write({"Site": {"type": "http", "url": "http://127.0.0.1:9", "enabled": False}})
    world.beat()
    sign_in(page, f"{site}/task?name=Site")
    page.get_by_label("Interval").fill("soon")
    press(page, "Save")
    expect(page.get_by_role("alert")).to_contain_text("“Interval”: 'soon' is not a duration")
    expect(page.get_by_role("alert")).to_be_focused()
    page.get_by_label("Interval").fill("1,5h")
    page.locator("[name='config.expect_json']").fill("ok == true")
    press(page, "Save")
    expect(page.get_by_role("alert")).to_contain_text("other values as `true` or `5`")
    expect(page.get_by_role("alert")).not_to_contain_text("config")
    expect(page.locator("[aria-invalid]")).to_have_attribute("name", "config.expect_json")
