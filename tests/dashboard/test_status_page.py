"""The public pages under `serve`, in a real browser. tests/history has their rules."""

import pytest
from axe_playwright_python.sync_playwright import Axe

from tests.dashboard.visitor import TOKEN

LONG_NAME = "Kundenportal/" + "x" * 120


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
