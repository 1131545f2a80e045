"""`each`, JSON, schema.org data, and sources as people really write and save them."""

import json

import pytest

from ivy_heartbeat.model.record import replace
from ivy_heartbeat.watches.items import digest
from tests.servers.http import Reply
from tests.watch.watching import NAME, entry, rss

JSON = "application/json"


@pytest.fixture(params=["page", "file", "command"])
def source(request, watch):
    """Gives a function that defines a watch, and one that sets its source's content."""
    where = {"page": watch.url, "file": "data", "command": "cat data"}[request.param]

    def put(body, content_type="text/plain"):
        watch.serve(body, content_type=content_type)
        (watch.world.folder / "data").write_bytes(body if isinstance(body, bytes) else body.encode())

    return lambda **keys: watch.define(**{request.param: where}, **keys), put


def as_html(names):
    rows = (
        f'<tr class=job><td><a href="#">*</a><td><h3><a href="https://firm.example/{name}">{name}</a></h3>'
        for name in names
    )
    return f"<table>{''.join(rows)}<tr class=job hidden><td>{len(names)}</table>", "text/html"


def as_json(names):
    jobs = [
        {"by": {"url": "https://x.example"}, "title": n, "url": f"https://firm.example/{n}"} for n in names
    ]
    return json.dumps({"jobs": jobs}), JSON


def as_lines(names):
    return ("\r\n\r\n".join(f"{name} (https://firm.example/{name})." for name in names),)


@pytest.mark.parametrize(("each", "written"), [("tr.job", as_html), ("jobs", as_json), ("line", as_lines)])
def test_each_tells_only_the_new_part_with_its_own_title_and_link(watch, source, each, written):
    define, put = source
    define(each=each)
    for names in (["Cook", "Baker"], ["Baker", "Cook", "Cook"]):
        put(*written(names))
        assert watch.found() == []
    put(*written(["Baker", "Welder"]))
    (finding,) = watch.look().findings
    assert (finding.title.split()[0], finding.link) == ("Welder", "https://firm.example/Welder")


@pytest.mark.parametrize(
    ("keys", "body", "says"),
    [
        ({"each": "li.job"}, "<p>New layout", "'each' finds nothing"),
        ({"each": "li", "select": "main"}, "<li>Menu</li><main>Hello</main>", "'each' finds nothing"),
        ({"each": "jbos"}, '{"jobs": []}', "'each' finds nothing in the JSON"),
        ({"each": "jobs"}, '{"jobs": 5}', "not a list"),
        ({"select": "a.b"}, '{"a": {}}', "'select' finds nothing in the JSON"),
        ({"select": "#a"}, '{"a": 1}', "not JMESPath"),
        ({"select": "a"}, '{"a": 1,\n', "line 2"),
        ({"select": "a[0]"}, "<p>Sign in", "is not JSON, so"),
        ({"each": "jobs"}, '// saved\n{"jobs": []}', "is not JSON or HTML"),
        ({"select": "a"}, "[" * 100_000, "nested too deeply"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_selector_that_does_not_fit_is_an_error(watch, source, keys, body, says):
    define, put = source
    define(**keys)
    put(body)
    result = watch.look()
    assert (result.status, says in result.summary) == ("error", True), result.summary


def test_an_empty_list_is_no_error_and_its_first_element_is_told(watch, source):
    define, put = source
    define(each="jobs[?remote]")
    put('{"jobs": [{"name": "Cook"}]}')
    assert watch.found() == []
    put('{"jobs": [{"name": "Cook"}, {"name": "Editor", "remote": true}]}')
    assert watch.found() == ["Editor"]


def test_each_reads_all_files_and_one_that_is_not_text_holds_up_no_other(watch):
    watch.define(file="?.md", each="line", contains="today")
    watch.write("a.md", "\0")
    watch.write("b.md", "- Rent today\n- Tax in May")
    result = watch.look()
    assert (result.status, [each.title for each in result.findings]) == ("error", ["- Rent today (b.md)"])


@pytest.mark.parametrize(
    ("is_secret", "head", "link", "told"),
    [
        (False, "", "7", "{site}s3cr3t-p4th/7"),
        (False, "<base href=/jobs/>", "7", "{site}jobs/7"),
        (False, "", "http://[broken", "{site}s3cr3t-p4th/list"),
        (True, "", "/7", "{site}7"),
        (True, "", "7", ""),
        (True, "", "?job=7", ""),
        (True, "<base href=/s3cr3t-p4th/>", "7", ""),
    ],
)
def test_a_parts_link_is_absolute_and_gives_away_no_private_path(watch, is_secret, head, link, told):
    url = watch.site.url("/s3cr3t-p4th/list")
    watch.world.set_host(environ={"PAGE": url})
    watch.define(page="${env:PAGE}" if is_secret else url, each="b", contains="cook")
    body = f'{head}<a href="{link}"><b>Cook</b></a>'
    watch.site.routes["/s3cr3t-p4th/list"] = Reply(200, body, {"Content-Type": "text/html"})
    assert [each.link for each in watch.look().findings] == [told.format(site=watch.site.url())]


def test_json_is_compared_and_quoted_by_its_values(watch, source):
    define, put = source
    define()
    parts = [{"name": f"part {number}", "state": "up"} for number in range(200)]
    put(json.dumps({"a": "ü/", "n": 100, "parts": parts}), JSON)
    watch.look()
    put(f'\ufeff{{"parts": {json.dumps(parts, indent=2)},\r\n"n":1.0e2,"a":"ü\\/"}}', "text/html")
    assert watch.found() == []
    parts[-1]["state"] = "down"
    put(json.dumps({"a": "ü/", "n": 100, "parts": parts}), JSON)
    (excerpt,) = watch.quoted()
    assert ('parts[part 199]."state": "down"' in excerpt, "part 0" in excerpt) == (True, False)


@pytest.mark.parametrize("more", ["", '\n{"state": "aus"}'])
@pytest.mark.parametrize("phrase", ["verfügbar", '"state": "verfügbar"', '"state":"verfügbar"'])
def test_json_is_matched_by_its_values(watch, source, more, phrase):
    define, put = source
    define(contains=phrase)
    put('{"state":"verf\\u00fcgbar"}' + more)
    assert len(watch.found()) == 1


def test_select_watches_one_value_of_json(watch, source):
    define, put = source
    define(select="build.version")
    for version, load in ((1, 1), (1, 2)):
        put(json.dumps({"build": {"version": version}, "load": load}))
        assert watch.found() == []
    put('{"build": {"version": 2}}')
    assert len(watch.found()) == 1


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8-sig", "utf-16"])
def test_a_table_is_read_as_windows_saves_it(watch, source, encoding):
    define, put = source
    define(contains="überfällig")
    put("Kunde;Status\r\nMüller;überfällig;5 €\r\n".encode(encoding))
    assert watch.quoted() == ["Müller;überfällig;5 €"]


def test_a_log_in_windows_1252_is_followed(watch):
    watch.define(file="a.log", only_added=True, contains="überfällig")
    log = watch.write("a.log", "gestartet\n")
    watch.look()
    log.write_bytes("gestartet\nRechnung überfällig\n".encode("cp1252"))
    assert watch.quoted() == ["Rechnung überfällig"]


def test_a_stray_byte_in_a_file_spoils_no_other_word(watch):
    watch.define(file="data", contains="überfällig")
    (watch.world.folder / "data").write_bytes("Привет, überfällig, ".encode() + b"caf\xe9")
    assert watch.quoted() == ["Привет, überfällig, café"]


@pytest.mark.parametrize(
    ("body", "status", "suggests"),
    [
        ("<nav>Shop</nav><p>Loading…</p><script src=a.js></script>", "ok", True),
        ("<nav>Shop</nav><div id=root></div><script src=a.js></script>", "ok", True),
        ("<div></div><script src=a.js></script>", "error", True),
        ("<p>The ferry is loading cars</p><script src=a.js></script>", "ok", False),
    ],
)
def test_a_page_that_waits_for_its_script_suggests_render_at_each_look(watch, body, status, suggests):
    watch.define(page=watch.url)
    watch.serve(body)
    for result in (watch.look(), watch.look()):
        assert (result.status, "render: true" in result.summary) == (status, suggests)


@pytest.mark.parametrize(
    "content_type", ["text/xml", "text/xml; charset=utf-8", "text/xml; charset=us-ascii"]
)
def test_a_stray_byte_in_a_feed_spoils_no_other_entry(watch, content_type):
    watch.define(feed=watch.url)
    old = entry("Grüße", id="")
    watch.serve(rss(old).encode(), content_type=content_type)
    watch.look()
    body = rss(entry("Caf? für alle", id=1), old).encode().replace(b"Caf?", b"Caf\xe9")
    watch.serve(body, content_type=content_type)
    assert watch.found() == ["Café für alle"]


@pytest.mark.parametrize("encoding", ["koi8-r", "utf-16"])
def test_a_feed_is_read_in_the_charset_that_it_declares(watch, encoding):
    watch.define(feed=watch.url)
    for entries in ([], [entry("Ещё мир", id=1)]):
        body = rss(*entries).replace("?>", f' encoding="{encoding}"?>')
        watch.serve(body.encode(encoding), content_type="text/xml")
        found = watch.found()
    assert found == ["Ещё мир"]


def test_a_bare_ampersand_stays_as_written(watch):
    watch.define(feed=watch.url)
    watch.serve_feed()
    watch.look()
    watch.serve_feed(
        "<item><title>Live Q&A tonight</title><link>https://news.example/?a=1&copy=2</link>"
        "<description><![CDATA[R&D &amp; more]]></description></item>"
    )
    (finding,) = watch.look().findings
    assert (finding.title, finding.excerpt) == ("Live Q&A tonight", "R&D & more")
    assert finding.link == "https://news.example/?a=1&copy=2"


def dated(text, day, id):
    date = f"<pubDate>{day} Jan 2027 06:00:00 GMT</pubDate></item>"
    return entry("Storm warning", text, id=id).replace("</item>", date)


@pytest.mark.parametrize("keys", [{}, {"contains": "storm"}])
@pytest.mark.parametrize(
    ("entries", "told"),
    [
        ([dated("Wind", 4, "a"), dated("Wind", 4, "b")], 0),
        ([dated("Wind", 4, "b")], 0),
        ([dated("Hail", 4, "b")], 1),
        ([dated("Wind", 5, "b")], 1),
        ([dated("Hail", 5, "")], 1),
        ([dated("Hail", 5, "b"), dated("Hail", 5, "c")], 1),
    ],
)
def test_a_story_is_told_once_and_a_new_one_under_its_title_is_told_too(watch, keys, entries, told):
    watch.define(feed=watch.url, **keys)
    has_ids = "guid" in entries[0]
    for feed, count in (([], 0), ([dated("Wind", 4, "a" * has_ids)], 1), (entries, told), (entries[::-1], 0)):
        watch.serve_feed(*feed)
        assert len(watch.found()) == count


def test_a_json_feed_is_read(watch):
    watch.define(feed=watch.url)
    story = {"id": 7, "title": "Q&A <live>", "url": "/7", "summary": None, "content_html": "<p>At <b>8</b>"}
    for items in ([], [story]):
        watch.serve(json.dumps({"version": "https://jsonfeed.org/version/1.1", "items": items}), 200, JSON)
        findings = watch.look().findings
    assert [(each.title, each.link, each.excerpt) for each in findings] == [
        ("Q&A <live>", watch.site.url("/7"), "At 8")
    ]
    for body in ('{"items": []}', '{"version": "https://jsonfeed.org/version/1", "items": [{'):
        watch.serve(body, 200, JSON)
        assert watch.look().status == "error"


def json_ld(data):
    return f'<script type="application/ld+json">{json.dumps(data)}</script>'


def offer(price, availability):
    return {"@type": "Offer", "price": price, "availability": f"https://schema.org/{availability}"}


SHOPS = {
    "only data": lambda *now: json_ld(
        {"offers": offer(*now), "isRelatedTo": {"offers": offer(5, "InStock")}}
    ),
    "graph": lambda *now: (
        "<p>Headphones"
        + json_ld({"@graph": [{"@type": "WebSite"}, {"offers": [offer(now[0], "SoldOut"), offer(*now)]}]})
    ),
    "microdata": lambda price, availability: (
        f"<div itemscope>Headphones<p itemprop=offers itemscope><meta itemprop=price content={price}>"
        f'<link itemprop=availability href="http://schema.org/{availability}"></p>'
        "<p itemprop=isRelatedTo itemscope><span itemprop=price>5</span></div>"
    ),
}


@pytest.mark.parametrize("keys", [{"below": 300}, {"in_stock": True}])
@pytest.mark.parametrize("shop", SHOPS)
def test_a_pages_own_offer_is_read_from_its_schema_org_data(watch, shop, keys):
    watch.define(page=watch.url, **keys)
    watch.serve(SHOPS[shop](349.5, "OutOfStock"))
    assert watch.found() == []
    watch.serve(SHOPS[shop](279.5, "InStock"))
    assert len(watch.found()) == 1


def test_a_json_number_with_three_decimals_is_not_read_as_thousands(watch):
    watch.define(page=watch.url, select="diesel", below=2)
    watch.serve('{"diesel": 1.659}', 200, JSON)
    assert len(watch.found()) == 1


def store(watch, items):
    """Replaces what the watch remembers with items as format 2 packed them."""
    board = watch.world.board
    state = board.check_states.of(watch.world.task(NAME))
    values = {key: value for key, value in state.values.items() if key != "memo"}
    board.commit(board.check_states.put(replace(state, values=values | {"items": items})))


@pytest.mark.parametrize("keys", [{}, {"only_added": True}])
@pytest.mark.parametrize("has_changed", [False, True])
def test_json_that_format_2_knew_by_its_spelling_is_told_only_if_it_has_changed(watch, keys, has_changed):
    watch.define(page=watch.url, **keys)
    watch.serve('{"b":1,"a":2}', 200, JSON)
    watch.look()
    old = '{"b":0,"a":2}' if has_changed else '{"b":1,"a":2}'
    store(
        watch, {digest(""): f"{digest(old)},{'' if keys else 'b'},,,,,,{digest(old)[:6]}{',1' * len(keys)}"}
    )
    assert (len(watch.found()), watch.found()) == (has_changed, [])


@pytest.mark.parametrize("id", ["", "renumbered"])
def test_an_entry_that_format_2_knew_by_its_link_and_title_is_not_told_again(watch, id):
    watch.define(feed=watch.url)
    watch.serve_feed(dated("Wind", 4, id))
    watch.look()
    alias = digest("https://news.example/Storm-warning", "Storm", "warning")
    store(watch, {digest("old") if id else alias: f"{digest('Storm warning Wind')},b,{alias}"})
    assert watch.found() == []
