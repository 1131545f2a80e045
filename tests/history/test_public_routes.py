"""/status, the badges, /healthz, /metrics and the read-only token, behind a stage's prefix."""

import shutil
import subprocess
from urllib.parse import quote
from xml.etree import ElementTree

import pytest
from prometheus_client.parser import text_string_to_metric_families

from ivy_heartbeat.blackboard.table import BlackboardError
from ivy_heartbeat.llm.budget import CallBudget
from ivy_heartbeat.model.result import Result
from tests.api import client
from tests.api.test_access import ROUTES
from tests.dashboard.visitor import TOKEN, Visitor
from tests.history.site import DOWN
from tests.support import require

PUBLIC = {"public": True}
SLOW_TICKS = {"tick": "10m"}  # the step of `Site.run`
ODD_NAMES = ['a "b" \\ c', "<script>&amp;", "日本語 é", "a/b", "/x//y", "50% {x}", "up.svg"]


@pytest.fixture
def stranger(world):
    return Visitor(world, stage="/live")


def metrics(stranger, token=TOKEN):
    return stranger.send("GET", "/metrics", Authorization=f"Bearer {token}")


def samples(stranger):
    families = text_string_to_metric_families(metrics(stranger).html)
    return {(each.name, *each.labels.values()): each.value for family in families for each in family.samples}


def read_only_token(world, monkeypatch, token):
    monkeypatch.setenv("IVY_API_TOKEN", token)
    return world.cli("token", "--read-only").stdout.strip()


def test_the_page_shows_public_tasks_and_nothing_else_about_them(either_site):
    site, stranger = either_site, Visitor(either_site.world, stage="/live")
    site.write(
        SLOW_TICKS, Shop=PUBLIC | {"group": "Web", "description": "private words"}, Secret={"group": "Hidden"}
    )
    site.run("30m")
    site.run("10m", Shop=DOWN)
    page, badge = stranger.send("GET", "/status"), stranger.send("GET", "/badge/Shop.svg")
    assert "1 service is down" in page.text and "Web Shop Down" in page.text and "75% uptime" in page.text
    assert "Shop: down · 75%" in badge.html and badge.headers["Content-Type"][0].startswith("image/svg+xml")
    for word in ("Secret", "Hidden", "private", "503", "internal.test", "probe"):
        assert word not in page.html + badge.html
    assert 'href="/live/static/status.css' in page.html and stranger.cookies == {}
    private, unknown = (stranger.send("GET", f"/badge/{name}.svg") for name in ("Secret", "Nothing"))
    assert (private.status, private.html, private.headers) == (404, unknown.html, unknown.headers)
    assert stranger.send("GET", "/badge/Shop").status == 404


def test_with_no_public_task_there_is_no_page(site, stranger):
    assert stranger.send("GET", "/status").status == 404
    for keys, status in ((PUBLIC, 200), ({}, 404)):
        site.write(Shop=keys)
        site.world.beat()
        assert [stranger.send("GET", path).status for path in ("/status", "/badge/Shop.svg")] == [status] * 2


def test_odd_names_stay_text_and_each_has_its_badge(site, stranger):
    site.write(SLOW_TICKS, **dict.fromkeys(ODD_NAMES, PUBLIC))
    site.run("10m")
    page = stranger.send("GET", "/status")
    assert "<script>" not in page.html
    for name in ODD_NAMES:
        badge = ElementTree.fromstring(stranger.send("GET", f"/badge/{quote(name, safe='')}.svg").html)
        assert name in page.text and badge.get("aria-label") == f"{name}: up · 100%"


def test_the_page_does_not_say_up_of_what_nothing_has_looked_at(site, stranger):
    site.write(
        SLOW_TICKS,
        Shop=PUBLIC,
        Cert=PUBLIC,
        Spare=PUBLIC | {"enabled": False},
        Job=PUBLIC | {"type": "ping", "interval": "1d"},
        Db=PUBLIC | {"maintenance": [{"hours": "09:00-12:00"}]},
    )
    site.run("10m", Cert=DOWN.as_warning(), Db=DOWN)
    text = stranger.send("GET", "/status").text
    for row in ("Shop Up", "Cert Up, with a warning", "Spare Paused", "Job Unknown", "Db Maintenance"):
        assert row in text
    site.world.clock.advance("1h")
    assert "Shop Unknown" in stranger.send("GET", "/status").text
    assert [key[2] for key in samples(stranger) if key[0] == "ivy_task_up"] == ["Db"]


def test_once_ticks_stop_the_metrics_keep_a_failure_and_no_pass(site, stranger):
    def up():
        return {key[2]: value for key, value in samples(stranger).items() if key[0] == "ivy_task_up"}

    daily = PUBLIC | {"interval": "1d"}
    site.write(Shop=daily, Db=daily)
    site.run("1m", "1m", Db=DOWN)
    assert up() == {"Shop": 1, "Db": 0}
    site.world.clock.advance("3m")
    assert up() == {"Db": 0}


def test_a_resting_watch_is_paused_and_earns_no_uptime(site, stranger):
    (site.world.folder / "news.txt").write_text("on sale")
    site.write(
        SLOW_TICKS, Shop=PUBLIC | {"type": "watch", "file": "news.txt", "contains": "sale", "once": True}
    )
    site.run("1h")
    assert "Shop Paused" in stranger.send("GET", "/status").text
    assert site.minutes() == (0, 0)


def test_the_page_reads_no_private_task_and_asking_again_reads_one_record(site, stranger, monkeypatch):
    site.write(Shop=PUBLIC, **{f"Private {number}": {} for number in range(30)})
    site.run("10m")
    table, read = site.world.board.table, []
    for name in ("get_many", "query", "query_index"):
        real = getattr(table, name)
        monkeypatch.setattr(
            table, name, lambda *asked, real=real: read.extend(found := real(*asked)) or found
        )
    assert stranger.send("GET", "/status").status == 200
    assert "Private" not in str(read) and "Shop" in str(read)
    read.clear()
    for path in ("/status", "/badge/Shop.svg", "/badge/Other.svg"):
        stranger.send("GET", path)
    assert read == [("singleton", "pulse")] * 3


def test_healthz_is_200_only_while_ticks_succeed(site, stranger):
    site.write(Shop={})
    assert stranger.send("GET", "/healthz").status == 503
    site.run("1m", "1m", Shop=DOWN)
    assert [stranger.send(method, "/healthz").status for method in ("GET", "HEAD")] == [200, 200]
    site.world.clock.advance("3m")
    assert stranger.send("GET", "/healthz").status == 503


def test_a_failing_store_shows_a_stranger_no_details(world, stranger, monkeypatch):
    def fail(keys):
        raise BlackboardError("cannot use the database /home/me/ivy.db")

    monkeypatch.setattr(world.board.table, "get_many", fail)
    for path in ("/healthz", "/status", "/badge/Shop.svg"):
        page = stranger.send("GET", path)
        assert (page.status, page.html) == (503, "Unavailable\n")


def test_metrics_give_each_tasks_figures_waiting_notices_and_model_calls(site, stranger):
    site.write(Shop={"group": "Web"}, Blog={"channels": ["terminal"]})
    site.results = {"Shop": Result.ok("fine", certDaysLeft=9), "Blog": DOWN}
    site.world.tick()
    CallBudget(site.world.board, "UTC", 5).spend_call()
    expected = {
        ("ivy_task_up", "Web", "Shop"): 1,
        ("ivy_task_up", "", "Blog"): 0,
        ("ivy_task_incident_open", "", "Blog"): 1,
        ("ivy_task_certificate_remaining_seconds", "Web", "Shop"): 9 * 86_400,
        ("ivy_notices_waiting", "terminal"): 1,
        ("ivy_model_calls_today", "personas"): 1,
        ("ivy_running",): 1,
    }
    assert expected.items() <= samples(stranger).items()


def test_promtool_accepts_the_metrics_of_tasks_with_odd_names(site, stranger):
    require(shutil.which("promtool"), "promtool is not on PATH")
    site.write(SLOW_TICKS, **{name: {"group": name} for name in ODD_NAMES})
    site.run("10m", **{ODD_NAMES[0]: Result.ok("fine", certDaysLeft=0)})
    text = metrics(stranger).html.encode()
    checked = subprocess.run(["promtool", "check", "metrics"], input=text, capture_output=True, check=False)
    assert (checked.returncode, checked.stdout + checked.stderr) == (0, b"")
    assert {key[2] for key in samples(stranger) if key[0] == "ivy_task_up"} == set(ODD_NAMES)


def test_the_read_only_token_opens_the_metrics_but_not_the_dashboard(world, stranger, monkeypatch):
    token = read_only_token(world, monkeypatch, TOKEN)
    assert TOKEN not in token and world.cli("token").stdout.strip() == TOKEN
    assert [metrics(stranger, each).status for each in (TOKEN, token, token[:-1], "")] == [200, 200, 401, 401]
    assert (stranger.send("POST", "/login", {"token": token}).status, stranger.cookies) == (401, {})
    stranger.token = "a new token"
    assert metrics(stranger, token).status == 401
    stranger.token = ""
    assert metrics(stranger, "").status == 401


def test_the_read_only_token_may_get_all_but_replays_and_changes_nothing(site, monkeypatch):
    site.write(Shop={})
    site.run("10m")
    site.api.get("/brain/knowledge")  # the first look stores the built-in entries
    site.api.token = read_only_token(site.world, monkeypatch, client.TOKEN)
    before = list(site.world.board.table.scan())
    for method, path in ROUTES:
        if "/ping/" not in path:
            status = site.api.send(method, path).status
            is_open = method == "GET" and "/replays/" not in path  # a replay names declined items
            assert status in ((200, 404) if is_open else (403,)), path
    assert (list(site.world.board.table.scan()), site.world.message_queue.messages) == (before, [])
