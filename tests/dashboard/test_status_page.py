"""The public pages under `serve`, in a real browser. tests/history has their rules."""

import threading

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from ivy_heartbeat.app.server import serving
from ivy_heartbeat.model.record import replace
from tests.dashboard.browsing import load
from tests.dashboard.visitor import TOKEN

LONG_NAME = "Kundenportal/" + "x" * 120
DAILY = {"type": "says", "public": True, "interval": "1d"}


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_the_status_page_fits_a_phone_and_can_be_read(world, site, page, scheme):
    public = {"type": "says", "public": True, "group": "Website"}
    world.write(
        {LONG_NAME: public, "Shop": public | {"status": "alert"}, "Spare": public | {"enabled": False}}
    )
    world.beat()
    world.clock.advance("1m")
    page.set_viewport_size({"width": 320, "height": 600})
    page.emulate_media(color_scheme=scheme)
    page.goto(f"{site}/status")
    assert page.inner_text("h1") == "1 service is down"
    assert page.evaluate("document.documentElement.scrollWidth") == 320
    assert [violation["id"] for violation in Axe().run(page).response["violations"]] == []
    for path in ("/healthz", "/metrics", f"/badge/{LONG_NAME.replace('/', '%2F')}.svg"):
        assert page.request.get(site + path, headers={"Authorization": f"Bearer {TOKEN}"}).status == 200


def test_an_open_page_follows_the_results_and_gives_the_time_of_the_last_check(world, site, page):
    load(world, {"Shop": DAILY})
    world.clock.advance("2m")
    page.clock.install()
    page.goto(f"{site}/status")
    expect(page.locator("header")).to_contain_text("All services are up Last checked 3 Feb 2026, 09:00:00")
    world.write({"Shop": DAILY | {"status": "alert"}})
    world.beat(force=True)
    page.clock.fast_forward(30_000)
    expect(page.locator("header")).to_contain_text("1 service is down Last checked 3 Feb 2026, 09:02:00")
    expect(page).to_have_title("Status: 1 service is down")


@pytest.mark.parametrize("status", ["ok", "alert"])
def test_the_page_and_the_badge_are_unknown_while_ticks_have_stopped(world, site, page, status):
    load(world, {"Shop": DAILY | {"status": status}})
    page.clock.install()
    page.goto(f"{site}/status")
    before = page.inner_text("h1")
    world.clock.advance("4m")
    page.clock.fast_forward(30_000)
    expect(page.locator("h1")).to_have_text("The status is unknown")
    expect(page.locator(".state")).to_have_text("Unknown")
    assert "Shop: unknown" in page.request.get(f"{site}/badge/Shop.svg").text()
    world.beat()
    page.clock.fast_forward(30_000)
    expect(page.locator("h1")).to_have_text(before)


def test_an_open_page_is_unknown_once_its_server_has_gone(world, page):
    load(world, {"Shop": DAILY})
    page.clock.install()
    with serving(replace(world.runtime, stopping=threading.Event()), TOKEN, tick=False) as site:
        page.goto(f"{site}/status")
        expect(page.locator(".state")).to_have_text("Up")
    page.clock.fast_forward(30_000)
    expect(page.locator("h1")).to_contain_text("The status is unknown")
    expect(page.locator(".state")).to_have_text("Unknown")
