"""A page or a feed that has not changed costs next to nothing, and one that has is never passed over."""

import itertools
import subprocess
import sys
from email.utils import formatdate

import pytest

from ivy_heartbeat.watches import CHECK, visible_text
from tests.e2e.test_start_up import SCRIPT
from tests.servers.http import HttpServer, Raw, Reply
from tests.watch.watching import NAME, QUESTION, entry, rss

HTML = {"Content-Type": "text/html"}
LONG_AGO = "Mon, 01 Jan 2024 00:00:00 GMT"


@pytest.fixture(params=[{}, {"headers": {"Accept": "text/html"}}], ids=["plain", "validated"])
def keys(request):
    """A plain config takes a shorter way than one with a secret key."""
    return request.param


@pytest.fixture
def parsed(monkeypatch):
    pages, parser = [], visible_text.LexborHTMLParser
    monkeypatch.setattr(visible_text, "LexborHTMLParser", lambda html: pages.append(html) or parser(html))
    return pages


def conditional(body, validator="ETag", value='"1"'):
    condition = "If-None-Match" if validator == "ETag" else "If-Modified-Since"
    return lambda request: (
        Reply(304) if request.headers[condition] == value else Reply(200, body, HTML | {validator: value})
    )


def asked(watch):
    return [request for request in watch.site.requests if request.path == "/source"]


def state_revision(watch):
    return watch.world.runtime.board.check_states.find(NAME).revision


@pytest.mark.parametrize(
    ("validator", "condition", "old", "new"),
    [
        ("ETag", "If-None-Match", 'W/"1"', 'W/"2"'),
        ("Last-Modified", "If-Modified-Since", LONG_AGO, LONG_AGO.replace("2024", "2025")),
    ],
)
@pytest.mark.parametrize("source", ["page", "feed"])
def test_the_server_is_asked_only_for_a_change(watch, keys, source, validator, condition, old, new):
    watch.define(**{source: watch.url}, **keys)
    body = (lambda text: rss(entry(text))) if source == "feed" else "<title>{0}</title>{0}".format
    watch.site.routes["/source"] = conditional(body("Old"), validator, old)
    watch.look()
    result = watch.look(force=True)
    assert (result.status, result.summary) == ("ok", "nothing new in 1 item")
    assert result.details == {"items": 1, "judged": 0, "findings": 0, "waiting": 0}
    watch.site.routes["/source"] = conditional(body("New"), validator, new)
    assert [watch.found(), watch.found()] == [["New"], []]
    assert [request.headers[condition] for request in asked(watch)] == [None, old, old, new]


def test_conditions_follow_a_redirect_to_another_host(watch):
    with HttpServer({"/": conditional("Text")}) as other:
        watch.define(page=watch.url)
        watch.site.routes["/source"] = Reply(301, headers={"Location": other.url()})
        assert watch.found() == watch.found() == []
    assert [request.headers["If-None-Match"] for request in other.requests] == [None, '"1"']


def test_not_modified_from_another_page_is_not_believed(watch, keys):
    watch.define(page=watch.url, **keys)
    watch.site.routes["/source"] = conditional("Offers", "Last-Modified", LONG_AGO)
    watch.look()
    watch.site.routes["/source"] = Reply(302, headers={"Location": "/login"})
    watch.site.routes["/login"] = conditional("Who are you?", "Last-Modified", LONG_AGO)
    assert "Who are you?" in "".join(watch.quoted())


@pytest.mark.parametrize(
    ("headers", "method"),
    [
        (f"Date: {LONG_AGO}\r\nLast-Modified: {LONG_AGO}", "GET"),
        ('ETag: "\x01\xe9"', "GET"),
        (f"ETag: {'x' * 5000}", "GET"),
        ('ETag: "1"', "POST"),
    ],
    ids=["same second", "odd bytes", "long", "POST"],
)
def test_no_condition_is_sent_that_could_mislead(watch, headers, method):
    watch.define(page=watch.url, method=method)
    watch.site.routes["/source"] = Raw([f"HTTP/1.1 200 OK\r\n{headers}\r\n\r\nText".encode("latin-1")])
    assert watch.found() == watch.found() == []
    assert not [name for name in asked(watch)[1].headers if name.startswith("If-")]


def test_not_modified_without_a_condition_is_an_error(watch):
    watch.define(page=watch.url)
    watch.serve("", 304)
    assert watch.look().summary == "the page answered HTTP 304"


@pytest.mark.parametrize(
    ("page", "is_parsed"),
    [
        ("<p>Text</p>", False),
        ("<p>Text</p><script nonce='{0}'>if (a < 1) token = {0}</script>", False),
        ("<p data-token='{0}'>Text</p>", True),
    ],
)
def test_what_differs_at_each_request_is_written_once_a_day(watch, keys, parsed, page, is_parsed):
    watch.define(page=watch.url, **keys)
    tokens = itertools.count()
    watch.site.routes["/source"] = lambda _: Reply(200, page.format(n := next(tokens)), HTML | {"ETag": n})
    watch.look()
    revision, _ = state_revision(watch), parsed.clear()
    assert [watch.found() for _ in range(3)] == [[]] * 3
    assert (state_revision(watch), bool(parsed), len(asked(watch))) == (revision, is_parsed, 4)
    assert watch.found("1d") == watch.found() == []
    assert asked(watch)[-1].headers["If-None-Match"] == "4"


@pytest.mark.parametrize(
    ("page", "content_type"),
    [
        ("<p>Code:</p><TEXTAREA><script>{}</script></TEXTAREA>", "text/html"),
        ("<p>Code:</p><xmp><script>{}</script></xmp>", "text/html"),
        ("<!-- <script> --><p>{}</p><script></script>", "text/html"),
        ("<a title='<script>'>{}</a><script></script>", "text/html"),
        ("<script-list>{}</script>", "text/html"),
        ("<script>a</SCRIPT>{}<script></script>", "text/html"),
        ("<script>{}</script>", "text/plain"),
    ],
)
def test_visible_text_that_looks_like_a_script_is_compared(watch, page, content_type):
    watch.define(page=watch.url)
    for word, findings in (("old", 0), ("new", 1), ("old", 1)):
        watch.serve(page.format(word), content_type=content_type)
        assert len(watch.found()) == findings


def test_a_price_in_a_script_is_compared(watch):
    watch.define(page=watch.url, below=300)
    offer = (
        '{"@context": "https://schema.org", "@type": "Product", "offers": {"@type": "Offer", "price": %d}}'
    )
    for price, findings in ((350, 0), (250, 1)):
        watch.serve(f'<p>Headphones</p><script type="application/ld+json">{offer % price}</script>')
        assert len(watch.found()) == findings


def test_an_edit_is_applied_to_an_unchanged_page(watch, keys):
    watch.define(page=watch.url, contains="sold out", **keys)
    watch.site.routes["/source"] = conditional("<title>Show</title>On sale")
    assert watch.found() == watch.found() == []
    watch.edit(contains="on sale")
    assert watch.found() == ["Show"]


def test_an_unchanged_page_is_judged_again_when_that_is_due(watch):
    watch.define(page=watch.url, ask=QUESTION, recheck="1h")
    watch.site.routes["/source"] = conditional("Calm")
    assert [(watch.look(after), watch.calls)[1] for after in ("10m", "10m", "1h")] == [1, 1, 2]


def test_an_unchanged_page_does_not_hide_that_the_model_is_gone(watch):
    watch.define(page=watch.url, ask=QUESTION)
    watch.site.routes["/source"] = conditional("Calm")
    assert watch.found() == []
    watch.define(page=watch.url, ask=QUESTION, with_model=False)
    assert watch.look().causes == ("no model",)


@pytest.mark.parametrize("fault", [{"select": "#price"}, {"select": "p", "below": 3}])
def test_an_unchanged_page_that_cannot_be_used_stays_an_error(watch, keys, fault):
    watch.define(page=watch.url, **fault, **keys)
    watch.site.routes["/source"] = conditional("<p id='price'>5</p>", value='"good"')
    assert watch.found() == []
    watch.site.routes["/source"] = conditional("<p>Ask us</p>")
    assert [watch.look().status for _ in range(3)] == ["error"] * 3


def test_a_request_that_fails_is_not_sent_twice(watch):
    watch.define(page=watch.url)
    watch.serve("Text")
    watch.look()
    watch.site.routes["/source"] = Raw()
    assert (watch.look().status, len(asked(watch))) == ("error", 2)


def refuse(watch, retry_after):
    watch.site.routes["/source"] = Raw(
        [f"HTTP/1.1 429 Slow down\r\nDate: {formatdate(0)}\r\nRetry-After: {retry_after}\r\n\r\n".encode()]
    )


@pytest.mark.parametrize(
    ("retry_after", "minutes"),
    [("3600", 60), (formatdate(3600, usegmt=True), 60), ("Thu Jan  1 01:00:00 1970", 60), ("9" * 5000, 1440)],
    ids=["seconds", "date", "old form of date", "too long"],
)
def test_a_server_is_left_alone_for_as_long_as_it_asks(watch, keys, retry_after, minutes):
    watch.define(page=watch.url, **keys)
    watch.serve("Old")
    watch.look()
    refuse(watch, retry_after)
    results = [watch.look(), watch.look(), watch.look(f"{minutes - 11}m", force=True)]
    assert {each.status for each in results} == {"error"}
    assert "HTTP 429, and is left alone until" in results[-1].summary
    assert (len(asked(watch)), watch.notices) == (2, [])
    watch.serve("New")
    assert watch.look("1m", force=True).findings
    assert [notice["kind"] for notice in watch.notices] == ["message"]


@pytest.mark.parametrize("source", ["page", "feed", "calendar"])
def test_a_server_that_keeps_refusing_is_told_once(watch, source):
    watch.define(**{source: {"source": watch.url} if source == "calendar" else watch.url})
    refuse(watch, 3600)
    assert {watch.look().status for _ in range(6)} == {"error"}
    assert (len(asked(watch)), watch.notices) == (1, [])
    assert {watch.look().status for _ in range(14)} == {"error"}
    assert (len(asked(watch)), len(watch.notices)) == (4, 1)


@pytest.mark.parametrize("retry_after", ["", "soon", "-5", "0", "²", "Thu, 99 Jan 99999 00:00:00 GMT"])
def test_a_pause_that_makes_no_sense_is_not_kept(watch, retry_after):
    watch.define(page=watch.url)
    refuse(watch, retry_after)
    assert watch.look().summary == watch.look().summary == "the page answered HTTP 429"
    assert len(asked(watch)) == 2


def test_a_pause_does_not_hold_for_a_new_address(watch):
    watch.define(page=watch.url)
    refuse(watch, 3600)
    watch.look()
    watch.site.routes["/other"] = Reply(200, "Text")
    watch.edit(page=watch.site.url("/other"))
    assert watch.found() == []


def test_an_unchanged_page_loads_neither_pydantic_nor_a_parser(watch):
    watch.define(page=watch.url, select="p", contains="on sale")
    world = watch.world
    command = [sys.executable, "-c", SCRIPT, "check", "--force", "--config", world.path, "--db", world.db]
    for text, is_loaded in (("Soon", True), ("Soon", False), ("On sale", True)):
        watch.serve(f"<p>{text}</p>")
        run = subprocess.run(command, capture_output=True, text=True, check=True)
        assert "1 checked, 0 alerts" in run.stdout
        assert {name in run.stderr.split() for name in ("pydantic", "selectolax")} == {is_loaded}
    assert len(watch.messages) == 1


def test_a_beat_reads_its_watches_states_together(watch, monkeypatch):
    watch.serve("Text")
    watch.world.write({f"Page {n}": {"type": "watch", "page": watch.url} for n in range(5)})
    watch.look()
    states, reads = watch.world.runtime.board.check_states, []
    for name in ("find", "get_many"):
        read = getattr(states, name)
        monkeypatch.setattr(states, name, lambda asked, read=read: reads.append(asked) or read(asked))
    results = watch.world.beat(force=True).results
    assert [each.result.summary for each in results] == ["nothing new in 1 item"] * 5
    assert list(map(len, reads)) == [5]


def test_render_cannot_work_on_lambda():
    page = {"page": "https://shop.example/"}
    assert CHECK.lambda_obstacles(page) == []
    assert "needs a browser" in CHECK.lambda_obstacles(page | {"render": True})[0]


@pytest.mark.parametrize(
    ("html", "selector", "text"),
    [
        ("<p>a \n<b> b</b></p>c<br>d", "", "\na  b\nc\n\nd"),
        ("<pre>a\n  <i>b\n</i></pre> c\n d", "", "\na\n  b\n\n c d"),
        ("<pre><b>a\nb</b></pre><b>c\nd</b>", "b", "\na\nb\n\nc d\n"),
        ("<p hidden><b>a</b></p><b>c<b>d</b></b>", "b", "\ncd\n"),
        ("<input type=button value='a\nb'>\0b&#0;", "", " a\nb b\ufffd"),
        (
            "<style>" + "".join(f".c{n}{{display:none}}" for n in range(200)) + "</style>a<i class=c7>b",
            "",
            "a",
        ),
    ],
    ids=range(6),
)
def test_the_text_that_stored_digests_rely_on_stays_the_same(html, selector, text):
    assert visible_text.Document(html).visible_text(selector) == text
