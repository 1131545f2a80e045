"""`render`, in the real Chromium."""

import contextlib
import os
import shutil
import subprocess
import sys
import threading
import time

import psutil
import pytest

from ivy_heartbeat.watches import browser
from tests.servers.http import HttpServer, Reply, unused_url
from tests.support import require

HTML = {"Content-Type": "text/html"}
SHOP = """<style>.gone { display: none }</style><p id=wait>Loading…</p><main></main><script>
fetch("/stock").then(reply => reply.text()).then(text => {
    document.querySelector("main").innerHTML = `<p class=stock>${text}</p>`;
    document.querySelector("#wait").className = "gone";
})</script>"""


@pytest.fixture(autouse=True)
def _chromium():
    require(
        any(map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), "Chromium is not on PATH"
    )


@pytest.fixture(scope="module", autouse=True)
def _leaves_no_browser():
    yield
    browser._shared_browser()._close_at_exit()


def look(watch, **keys):
    watch.define(**{"page": watch.url, "render": True, "contains": "e"} | keys)
    return watch.look()


def browsers():
    """The main processes of the browsers that this process has started."""
    found = []
    for child in psutil.Process().children(recursive=True):
        with contextlib.suppress(psutil.Error):
            line = " ".join(child.cmdline())
            found += [child] if "nowhere.invalid" in line and "--type=" not in line else []
    return found


def test_what_a_script_draws_is_watched_and_what_it_hides_is_not(watch, site):
    watch.serve(SHOP)
    site.routes["/stock"] = Reply(body="Sold out")
    assert look(watch, contains=["on sale", "loading"]).findings == ()
    site.routes["/stock"] = Reply(body="Now on sale")
    assert (watch.quoted(), watch.quoted()) == (["Now on sale"], [])


def test_a_placeholder_is_waited_out_and_one_that_stays_gets_a_remark(watch):
    page = "<p id=a>Loading…</p><script>setTimeout(() => a.textContent = 'On sale', {})</script>".format
    watch.serve(page(1500))
    assert [each.excerpt for each in look(watch, contains="sale").findings] == ["On sale"]
    watch.serve(page(100_000))
    assert "still loading. Set 'wait_for'" in look(watch, contains="sale", timeout_seconds=12).summary


def test_wait_for_waits_for_its_element_and_is_an_error_if_that_never_comes(watch):
    watch.serve("<body><script>setTimeout(() => document.body.innerHTML = '<h2>Here</h2>', 1200)</script>")
    assert [each.excerpt for each in look(watch, wait_for="h2").findings] == ["Here"]
    result = look(watch, wait_for="h3", timeout_seconds=5)
    assert (result.status, "'wait_for' names did not appear within 5 s" in result.summary) == ("error", True)


def test_headers_and_the_login_go_only_to_the_pages_origin_also_across_redirects(watch, site):
    with HttpServer({"*": Reply(body="<p>elsewhere", headers=HTML)}) as other:
        site.routes["/source"] = Reply(302, headers={"Location": "/inner"})
        site.routes["/away"] = Reply(302, headers={"Location": other.url("/redirected")})
        body = f"<p>Here<img src=/away><img src={other.url('/direct')}>"
        site.routes["/inner"] = Reply(body=body, headers=HTML)
        headers = {"X-Key": "key-for-tests", "Cookie": "session=for-tests"}
        assert look(watch, page=watch.url.replace("//", "//ann:pw@"), headers=headers).status == "ok"
    names = ("X-Key", "Cookie", "Authorization")
    seen = {each.path: [each.headers[name] for name in names] for each in site.requests + other.requests}
    assert seen["/source"] == seen["/inner"] == seen["/away"] == [*headers.values(), "Basic YW5uOnB3"]
    assert seen["/redirected"] == seen["/direct"] == [None] * 3


def test_each_look_has_an_empty_profile(watch):
    watch.serve(
        "<body><script>document.write(localStorage.seen || document.cookie ? 'known' : 'stranger');"
        "localStorage.seen = document.cookie = 'seen=1'</script>"
    )
    assert len(look(watch, contains=["known", "stranger"], every_change=True).findings) == 1
    assert watch.found() == []


@pytest.mark.parametrize(
    ("reply", "said"),
    [
        (Reply(404, "<p>Not here", HTML), "HTTP 404"),
        (Reply(503), "HTTP 503"),
        (Reply(body="<script>location = '/absent'</script>", headers=HTML), "HTTP 404"),
        (Reply(body="text", headers={"Content-Disposition": "attachment"}), "a download"),
    ],
)
def test_what_is_not_a_good_page_is_an_error(watch, site, reply, said):
    site.routes["/source"] = reply
    result = look(watch)
    assert (result.status, said in result.summary) == ("error", True), result.summary


def test_a_server_that_asks_for_a_pause_gets_it(watch, site):
    site.routes["/source"] = Reply(429, "<p>Slow down", HTML | {"Retry-After": "3600"})
    look(watch)
    watch.serve("<p>Here")
    assert [watch.look(after).status for after in ("50m", "11m")] == ["error", "ok"]


def test_on_lambda_the_error_says_why_not(watch, world):
    world.set_host(on_lambda=True)
    assert "Lambda has none" in world.evaluate("watch", {"page": watch.url, "render": True}).summary


def test_a_dead_address_is_an_error_that_does_not_quote_it(watch):
    result = look(watch, page=unused_url("/private-path"))
    assert result.summary == "the browser could not read the page: ERR_CONNECTION_REFUSED"


def test_a_certificate_is_verified_unless_the_task_says_not_to(watch):
    with HttpServer({"/": Reply(body="<p>Here", headers=HTML)}, tls=True) as secure:
        assert "ERR_CERT_AUTHORITY_INVALID" in look(watch, page=secure.url()).summary
        assert look(watch, page=secure.url(), verify_tls=False).status == "ok"


def test_the_tasks_proxy_gets_the_pages_requests_and_no_others(watch, site):
    def answer(request):
        if request.headers["Proxy-Authorization"] != "Basic YW5uOnB3":
            return Reply(407, headers={"Proxy-Authenticate": 'Basic realm="proxy"'})
        return Reply(body="<p>Here<form><input name=email><input type=password></form>", headers=HTML)

    with HttpServer({"*": answer}) as proxy:
        result = look(watch, proxy=proxy.url("").replace("//", "//ann:pw@"), headers={"X-Key": "for-tests"})
    assert [each.excerpt for each in result.findings] == ["Here"]
    assert {each.path for each in proxy.requests} - {site.url("/favicon.ico")} == {watch.url}
    assert "/source" not in [each.path for each in site.requests]


def test_a_beat_shares_one_browser_and_opens_only_so_many_pages(world, site):
    lock, loading, counts = threading.Lock(), set(), []
    is_full = threading.Event()

    def page(request):
        with lock:
            loading.add(request.path)
            counts.append((len(loading), len(browsers())))
            if len(loading) == browser.MAX_OPEN_PAGES:
                threading.Timer(1, is_full.set).start()  # time for a page too many to show itself
        is_full.wait(30)
        with lock:
            loading.remove(request.path)
        return Reply(body="<p>Here", headers=HTML)

    site.routes["/page"] = page
    keys = {"type": "watch", "render": True, "wait_for": "p", "timeout_seconds": 120}
    world.write({f"Page {n}": keys | {"page": site.url(f"/page?{n}")} for n in range(6)})
    assert [each.result.status for each in world.beat().results] == ["ok"] * 6
    assert (max(pages for pages, _ in counts), {each for _, each in counts}) == (browser.MAX_OPEN_PAGES, {1})


def test_a_browser_that_has_ended_is_started_again_and_an_idle_one_is_closed(watch, monkeypatch):
    watch.serve("<p>Here")
    look(watch)
    [first] = browsers()
    first.kill()
    while browser._shared_browser()._browser.is_connected():
        time.sleep(0.05)
    monkeypatch.setattr(browser, "IDLE_SECONDS", 0)
    assert watch.look().status == "ok"
    limit = time.monotonic() + 30
    while browsers():
        assert time.monotonic() < limit
        time.sleep(0.05)


def test_check_leaves_no_browser_and_no_profile_behind(watch, world, tmp_path_factory):
    watch.serve("<p>Here")
    watch.define(page=watch.url, render=True, timeout_seconds=120)
    folder = tmp_path_factory.mktemp("t")
    command = [sys.executable, "-m", "ivy_heartbeat", "check", "--config", world.path, "--db", folder / "db"]
    ended = subprocess.run(command, env=os.environ | {"TMPDIR": str(folder)}, capture_output=True, text=True)
    assert ("taken as the baseline" in ended.stdout, ended.stderr) == (True, "")
    lines = [" ".join(each.info["cmdline"] or ()) for each in psutil.process_iter(["cmdline"])]
    assert [line for line in lines if str(folder) in line and "--type=" not in line] == []
    assert list(folder.glob("playwright*")) == []


def test_without_the_extra_or_a_browser_the_error_says_what_to_install(watch, monkeypatch):
    monkeypatch.setattr(shutil, "which", lambda *_, **__: None)
    assert "Install Chrome or Chromium" in look(watch).summary
    monkeypatch.setitem(sys.modules, "playwright.async_api", None)
    assert "pip install 'ivy-heartbeat[browser]'" in watch.look().summary


def test_a_request_key_that_a_browser_cannot_honour_is_an_error(watch):
    assert "'method' does not work with 'render'" in look(watch, method="POST").summary
