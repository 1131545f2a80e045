"""`ivy-heartbeat demo`, as its own process."""

import os
import re
import signal
import subprocess
import sys

import psutil
from playwright.sync_api import expect

from tests.dashboard.browsing import press, sign_in


def test_the_demo_serves_a_labelled_day_of_history_on_loopback_and_leaves_nothing(page, tmp_path, home):
    users_own = {"IVY_DB": str(home / "own.db"), "IVY_CONFIG": str(home / "own.md"), "TMPDIR": str(tmp_path)}
    command = [sys.executable, "-m", "ivy_heartbeat", "demo"]
    with subprocess.Popen(
        command, env=os.environ | users_own, stdout=subprocess.PIPE, encoding="utf-8"
    ) as demo:
        try:
            said = demo.stdout.readline() + demo.stdout.readline()
            url, token = re.fullmatch(r"ivy-heartbeat demo — (\S+)\s+sign in with\s+(\S+)\s+", said).groups()
            assert {each.laddr.ip for each in psutil.Process(demo.pid).net_connections()} == {"127.0.0.1"}
            assert list(tmp_path.iterdir())

            sign_in(page, url, token)
            expect(page.get_by_role("banner")).to_contain_text("Demo")
            expect(page.locator("#heartbeat-card")).to_contain_text(re.compile(r"Running.*\b9\d beats", re.S))
            expect(page.locator("#incidents")).to_contain_text("HTTP 503")
            expect(page.locator("#problems")).to_have_count(0)
            expect(page.locator("#messages")).to_contain_text("no persona speaks")
            expect(page.locator("#incidents")).to_contain_text("Failing behind it: Suggestions")
            expect(page.locator("#findings li")).to_have_count(2)
            expect(page.locator("#reminders")).to_contain_text(re.compile("(?=.*Call Mara)(?=.*Water)", re.S))
            expect(page.locator("#glance h3")).to_have_text(["Shop", "My day", "Upkeep"])
            assert "Orders API" in page.request.get(f"{url}/status").text()
            press(page, "Latest briefing", "link")
            expect(page.locator("#briefing .prose")).to_be_visible()
            page.go_back()
            press(page, "Orders API", "link")
            expect(page.get_by_text("in the last 90 days")).to_be_visible()
        finally:
            demo.send_signal(signal.SIGHUP)
    assert demo.returncode == 0
    assert list(tmp_path.iterdir()) == []
    assert not (home / "own.db").exists() and not (home / ".pai").exists()


def test_the_demo_refuses_a_checklist_of_the_users(world):
    result = world.cli("demo")
    assert result.exit_code == 2 and "Use `serve` for yours" in result.stderr
