import pytest

from tests.servers.http import Reply
from tests.watch.watching import QUESTION, item_in


@pytest.mark.parametrize(
    ("html", "phrase"),
    [
        ("<p>Tickets <b>on sale</b></p>", "tickets on sale"),
        ("<p>Sold&nbsp;out</p>", "sold out"),
        ("<p>On <i>s</i><span>ale</span></p>", "ON SALE"),
        ("<p>on\n     sale</p>", "on  sale"),
        ("<p>on<br>sale</p>", "on sale"),
        ("<p>Vor&shy;ver&#8203;kauf</p>", "vorverkauf"),
        ("<p>STRASSE, cafe\u0301</p>", "Straße, café"),
        ("<p>It&rsquo;s here &amp; now</p>", "it's here & now"),
        ("<table><tr><td>Blue</td><td>in stock</td></tr></table>", "blue in stock"),
        ('<input type="submit" value="Buy now">', "buy now"),
        ("<style>.t{display:none}.t.on{display:block}</style><p class='t on'>on sale</p>", "on sale"),
        ("<style>@media print{.t{display:none}}</style><p class=t>on sale</p>", "on sale"),
        ("<div>" * 3000 + "on sale", "on sale"),
    ],
    ids=lambda value: value[:30],
)
def test_visible_words_are_found_however_they_are_marked_up(watch, html, phrase):
    watch.define(page=watch.url, contains=phrase)
    watch.serve(f"<title>Show</title>{html}")
    assert watch.found() == ["Show"]


@pytest.mark.parametrize(
    "hidden",
    [
        "<script>let text = 'on sale'</script>",
        "<style>p::after { content: 'on sale' }</style>",
        "<!-- on sale -->",
        "<template><p>on sale</p></template>",
        "<noscript>on sale</noscript>",
        "<div hidden><p>on sale</p></div>",
        '<p style="color: red; DISPLAY : none">on sale</p>',
        '<p style="visibility:hidden">on sale</p>',
        "<style>/* x */ .a, .old { display: none }</style><p class='big old'>on sale</p>",
        "<dialog>on sale</dialog>",
        '<a title="on sale">Link</a>',
    ],
)
@pytest.mark.parametrize("select", ["", "main, p"])
def test_words_that_no_reader_sees_are_not_found(watch, hidden, select):
    watch.define(page=watch.url, contains="on sale", select=select)
    watch.serve(f"<title>on sale</title><main><p>Sold out</p>{hidden}</main>")
    assert watch.found() == []


def test_select_leaves_out_the_rest_of_the_page(watch):
    watch.define(page=watch.url, select="main, main p")
    for menu, price in (("Home", 10), ("Start", 10), ("Start", 12)):
        watch.serve(f"<nav>{menu}</nav><main><h1>Boots</h1><p>{price} euros</p></main>")
        assert watch.quoted() == (["12 euros (was: 10 euros)"] if price == 12 else [])


@pytest.mark.parametrize("keys", [{}, {"ask": QUESTION, "every_change": True}])
def test_a_clock_a_nonce_and_spacing_are_no_change(watch, keys):
    watch.define(page=watch.url, ignore=r"^Updated \d\d:\d\d", **keys)
    watch.serve("<script nonce=a>x=1</script><p>Updated 09:00</p><p>URGENT: all is well</p>")
    watch.look()
    calls = watch.calls
    watch.serve("<script nonce=b>x=2</script>\n<p>Updated 09:10</p>\n<p> URGENT:\n all  is</p><p>well </p>")
    assert (watch.found(), watch.calls) == ([], calls)


@pytest.mark.parametrize("layout", ["<p>{}</p><p>{}</p><p>{}</p><p>{}</p>", "<p>{}, {}, {}, {}</p>"])
def test_words_that_swap_places_are_a_change(watch, layout):
    watch.define(page=watch.url)
    watch.serve(layout.format("A", "in stock", "B", "sold out"))
    assert watch.found() == []
    watch.serve(layout.format("A", "sold out", "B", "in stock"))
    assert len(watch.found()) == 1


def test_with_ignore_order_rows_may_move_but_not_change(watch):
    def table(*rows):
        return "<table>" + "".join(f"<tr><td>{a}</td><td>{b}</td></tr>" for a, b in rows) + "</table>"

    watch.define(page=watch.url, ignore_order=True)
    watch.serve(table(("A", "in stock"), ("B", "sold out")))
    watch.look()
    watch.serve(table(("B", "sold out"), ("A", "in stock")))
    assert watch.found() == []
    watch.serve(table(("B", "in stock"), ("A", "sold out")))
    assert watch.quoted() == ["B in stock (was: B sold out)\nA sold out (was: A in stock)"]


@pytest.mark.parametrize(
    ("reply", "says"),
    [
        (Reply(503, "<main>Busy</main>"), "the page answered HTTP 503"),
        (Reply(200, ""), "finds nothing"),
        (Reply(200, "<p>New layout</p>"), "'select' finds nothing"),
        (Reply(200, "<main> <script>app()</script></main>"), "no visible text"),
        (Reply(200, "<main>" + "<div>" * 100_000), "5,000 tags open"),
        (Reply(200, "<main>" + "x" * 10_000_001), "limit of 10 MB"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_page_that_cannot_be_read_is_an_error_and_its_return_is_no_finding(watch, reply, says):
    watch.define(page=watch.url, select="main")
    watch.serve("<main>Sold out</main>")
    watch.look()
    watch.site.routes["/source"] = reply
    result = watch.look()
    assert (result.status, result.findings) == ("error", ())
    assert says in result.summary
    watch.serve("<main>Sold out</main>")
    assert (watch.found(), watch.messages) == ([], [])


def test_a_blank_page_is_an_error_even_at_the_first_look(watch):
    watch.define(page=watch.url)
    watch.serve("<html><body> </body></html>")
    assert watch.look().status == "error"
    watch.serve("Hello")
    assert watch.found() == []


def test_the_request_keys_of_http_apply(watch):
    watch.define(page=watch.url, method="post", body='{"q": 1}', headers={"X-Key": "hunter2-key"})
    watch.serve('{"echo": "<b>"}', content_type="application/json")
    watch.look()
    watch.serve('{"echo": "<b> hunter2-key"}', content_type="application/json")
    assert watch.quoted() == ['"echo": "<b> ********" (was: "echo": "<b>")']
    request = watch.site.requests[0]
    assert (request.method, request.body, request.headers["X-Key"]) == ("POST", b'{"q": 1}', "hunter2-key")


def test_a_charset_that_only_the_page_names_is_read(watch):
    watch.define(page=watch.url, contains="в продаже")
    watch.serve("<meta charset=windows-1251><p>Билеты в продаже".encode("cp1251"), content_type="text/html")
    assert watch.quoted() == ["Билеты в продаже"]


def test_a_download_that_is_not_text_can_be_watched_only_for_change(watch):
    watch.define(page=watch.url)
    for version in (b"1", b"2"):
        watch.serve(b"%PDF-1.7 " + version, content_type="application/pdf")
        assert len(watch.found()) == (version == b"2")
    watch.edit(contains="menu")
    assert "not text" in watch.look().summary


def long_page(**changes):
    lines = [
        f"Paragraph {number} says nothing much, and takes some words to say it." for number in range(600)
    ]
    for number, text in changes.items():
        lines[int(number[1:])] = text
    return "".join(f"<p>{line}</p>" for line in lines)


def test_all_of_a_long_page_is_read_once_and_then_only_the_part_that_changed(watch):
    watch.define(page=watch.url, ask=QUESTION)
    watch.serve(long_page())
    assert watch.found() == []
    seen = "".join(map(item_in, watch.model.calls))
    assert all(f"Paragraph {number} " in seen for number in range(600))

    watch.model.calls.clear()
    watch.serve(long_page(p590="URGENT: the roof is on fire"))
    (excerpt,) = watch.quoted()
    assert (excerpt.startswith("URGENT: the roof is on fire (was: Paragraph 590"), watch.calls) == (True, 1)
    watch.serve(long_page(p3="A change elsewhere", p590="URGENT: the roof is on fire"))
    assert (watch.found(), watch.calls) == ([], 1)
    watch.serve(long_page(p3="A change elsewhere"))
    assert watch.found() == []
    watch.serve(long_page(p3="A change elsewhere", p300="URGENT again"))
    assert [excerpt.partition(" (was: ")[0] for excerpt in watch.quoted()] == ["URGENT again"]


def test_a_long_page_that_the_days_calls_do_not_cover_goes_on_where_it_stopped(watch):
    watch.define(page=watch.url, ask=QUESTION, daily_calls=6)
    watch.serve(long_page(p599="URGENT"))
    assert watch.look().details == {"items": 1, "judged": 0, "findings": 0, "waiting": 1}
    assert len(watch.found("1d")) == 1
    assert len({call.user.partition("<item>")[2] for call in watch.model.calls}) == watch.calls


def test_on_a_long_page_contains_picks_what_the_model_sees(watch):
    watch.define(page=watch.url, ask=QUESTION, contains="roof")
    watch.serve(long_page(p400="The roof is fine"))
    assert watch.found() == []
    (call,) = watch.model.calls
    assert "The roof is fine" in call.user
    assert "Paragraph 399 " in call.user
    assert "Paragraph 300 " not in call.user
    watch.serve(long_page(p400="The roof is fine", p7="Something else"))
    assert (watch.found(), watch.calls) == ([], 1)


def test_a_match_deep_in_one_long_line_is_judged_and_quoted(watch):
    watch.define(page=watch.url, ask=QUESTION, contains="roof")
    watch.serve("word " * 20_000 + "URGENT roof " + "word " * 20_000)
    (excerpt,) = watch.quoted()
    assert ("URGENT roof" in excerpt, watch.calls) == (True, 1)


@pytest.mark.parametrize("keys", [{}, {"contains": "on sale", "once": True}])
def test_a_page_that_starts_to_lead_elsewhere_is_told_once(watch, keys):
    watch.define(page=watch.url, **keys)
    watch.site.routes["*"] = Reply(body="Sign in")
    watch.serve("Sold out")
    watch.look()
    for session in range(3):
        watch.site.routes["/source"] = Reply(302, "", {"Location": f"/login/a{session}?next={session}"})
        result = watch.look()
        assert f"the page leads to 127.0.0.1/login/a{session}" in result.summary
        assert ("127.0.0.1 (now leads elsewhere)" in result.message) == (session == 0)
    watch.serve("Sold out")
    assert "elsewhere" not in watch.look().message


@pytest.mark.parametrize("targets", [["/en/source", "/en/source"], ["/source/", "/Source?v=2"]])
def test_a_redirect_that_was_always_there_or_stays_on_the_page_is_not_told(watch, targets):
    watch.define(page=watch.url)
    watch.site.routes["*"] = Reply(body="Sold out")
    for target in targets:
        watch.site.routes["/source"] = Reply(301, "", {"Location": target})
        assert watch.found() == []


def test_a_secret_address_that_leads_elsewhere_is_not_quoted(watch):
    watch.world.set_host(environ={"PAGE": watch.url})
    watch.define(page="${env:PAGE}", contains="fire")
    watch.serve("calm")
    watch.look()
    watch.site.routes |= {
        "/source": Reply(302, "", {"Location": "/login/source"}),
        "*": Reply(body="Sign in"),
    }
    result = watch.look()
    assert (len(result.findings), "source" in result.message + result.summary) == (1, False)
