"""The same steps in Chromium under `serve`, and on the harness with a stage prefix and DynamoDB."""

import shlex
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect

from tests.dashboard.browsing import press, row, sign_in
from tests.dashboard.visitor import TASKS, TOKEN
from tests.infra.fixtures import harness, harness_session  # noqa: F401
from tests.world import markdown

PING_TOKEN = "the-ping-token-of-this-test"
CHECKLIST = {"Disk": {"type": "log_anomalies"}, "Backup": {"type": "ping", "token": PING_TOKEN}}


@pytest.fixture(params=["serve", "lambda"])
def ivy(request, page):
    """An installation after its first beat. No request of the page may fail, or leave its address."""
    if request.param == "serve":
        world, url = request.getfixturevalue("world"), request.getfixturevalue("site")
        world.write(CHECKLIST)
        found = SimpleNamespace(url=url, token=TOKEN, board=world.board, work=world.work)
        world.beat()
    else:
        stack = request.getfixturevalue("harness")
        stack.put_checklist(markdown(CHECKLIST))
        found = SimpleNamespace(
            url=stack.api_url, token=stack.api_token, board=stack.board(), work=stack.pump
        )
        stack.beat()
        assert found.url.endswith("/live")
    replies = []
    page.on("response", replies.append)
    yield found
    page.goto("about:blank")  # no refresh may be under way when the server stops
    assert [each.url for each in replies if each.status > 401 or not each.url.startswith(found.url)] == []


def test_signing_in_takes_the_right_token_and_leads_to_the_page_that_was_asked_for(page, ivy):
    page.goto(ivy.url + TASKS)
    page.get_by_label("API token").fill("a guess")
    press(page, "Sign in")
    expect(page.get_by_role("alert")).to_contain_text("That is not the token")
    page.get_by_label("API token").fill(ivy.token)
    press(page, "Sign in")
    expect(page).to_have_url(ivy.url + TASKS)
    assert page.evaluate("document.cookie") == ""
    assert [each["path"] for each in page.context.cookies()] == ["/live" if "/live" in ivy.url else "/"]
    press(page, "Sign out")
    page.goto(ivy.url)
    expect(page).to_have_url(f"{ivy.url}/login")


def test_a_task_is_edited_and_run_and_a_reminder_is_set(page, ivy):
    sign_in(page, ivy.url, ivy.token)
    page.locator("#heartbeat-card").click()
    expect(page).to_have_url(ivy.url + TASKS)
    press(row(page, "Disk"), "Edit", "link")
    page.get_by_label("Interval").fill("10m")
    press(page, "Save")
    expect(row(page, "Disk")).to_contain_text("every 10m")
    assert ivy.board.tasks.get("Disk").schedule.interval_ms == 600_000

    press(row(page, "Disk"), "Run now")
    ivy.work()
    assert ivy.board.tasks.get("Disk").state.recent == "oo"

    press(page, "Reminders", "link")
    page.get_by_label("Remind me of").fill("Tea")
    page.get_by_label("When").fill("in 2h")
    expect(page.locator("output")).to_contain_text("(UTC)")
    press(page, "Add")
    assert [each.message for each in ivy.board.reminders.all()] == ["Tea"]


def test_the_curl_line_of_a_ping_task_works_once_its_token_is_filled_in(page, ivy):
    sign_in(page, f"{ivy.url}/task?name=Backup", ivy.token)
    assert PING_TOKEN not in page.content()
    command, *_, address = shlex.split(page.inner_text("#ping-line"))
    if ivy.url.endswith("/live"):  # API Gateway serves only HTTPS, but its stand-in has no certificate
        assert address.startswith("https://")
        address = address.replace("https://", "http://")
    assert (command, address) == ("curl", f"{ivy.url}/api/v1/ping/YOUR_TOKEN")
    assert page.request.get(address.replace("YOUR_TOKEN", PING_TOKEN)).ok
    page.reload()
    expect(page.locator(".figures")).to_contain_text("the job succeeded")
