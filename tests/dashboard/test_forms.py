"""What holds for every form, in Chromium: no edit is lost or made twice, and errors are in its words."""

from urllib.parse import quote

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


HUGE = [
    "99999999999w",
    "in 99999999999w",
    "999999999999d",
    "9" * 13,
    "9" * 30,
    "9" * 5000,
    "-" + "9" * 30,
    "1e999",
]
HUGE += ["9999-12-31", "9999-12-31T23:59:59-23:59", "0001-01-01T00:00+23:59", "9999-12-31 23:59"]


@pytest.mark.parametrize("huge", HUGE, ids=lambda text: text[:30])
def test_no_field_answers_a_huge_number_with_a_500(world, visitor, huge):
    world.write({"Job": {"type": "log_anomalies"}}, timezone="Pacific/Kiritimati")
    world.beat()
    pages = ["/task?name=Job", "/mutes", "/reminders", "/brain", "/brain/memories", "/personalities/new"]
    pages += ["/personalities/human"]
    failed = []
    for address in pages:
        for form in visitor.get(address).forms:
            filled = {name: value or "1" for name, value in form.fields} | {"when": "in 1h"}
            for name in {name for name, _ in form.fields} - {"csrf", "back", "form"}:
                if visitor.send("POST", form.actions[0], filled | {name: huge}).status >= 500:
                    failed.append((form.actions[0], name))
    queries = ["/reminders/time?when=", "/reminders?page=", "/incidents?cursor=", "/incident?task=Job&id="]
    queries += [
        f"/security?tab=events&{name}=" for name in ("from", "to", "cursor", "from=1h&to", "to=1h&from")
    ]
    world.beat(force=True)
    for address in [*pages, "/", *(each + quote(huge) for each in queries)]:
        if visitor.get(address).status >= 500:
            failed.append(address[:60])
    assert failed == []
