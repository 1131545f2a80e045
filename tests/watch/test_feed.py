import pytest

from tests.watch.watching import QUESTION, entry, rss

OLD = [entry(f"URGENT story {number}") for number in range(200)]
KEYS = [{}, {"contains": "urgent"}, {"ask": QUESTION}]


@pytest.mark.parametrize("keys", KEYS)
def test_a_new_feed_is_a_silent_baseline_and_a_new_entry_is_one_finding(watch, keys):
    watch.define(feed=watch.url, **keys)
    watch.serve_feed(*OLD)
    assert watch.look().details == {"items": 200, "judged": 0, "findings": 0, "waiting": 0}
    watch.serve_feed(entry("URGENT: fire", "<p>The <b>roof</b></p><p hidden>x</p>"), *OLD[:-1])
    assert (watch.found(), watch.found()) == (["URGENT: fire"], [])
    assert watch.messages[0]["findings"] == [
        {"title": "URGENT: fire", "link": "https://news.example/URGENT--fire", "excerpt": "The roof"}
    ]
    assert watch.calls == ("ask" in keys)


@pytest.mark.parametrize("keys", KEYS)
@pytest.mark.parametrize("ids", [lambda look, place: f"{look}-{place}", lambda look, place: place + 1])
def test_a_feed_that_renumbers_its_ids_gives_only_what_is_new(watch, keys, ids):
    watch.define(feed=watch.url, **keys)
    titles = [f"URGENT {number}" for number in range(20)]
    for look in range(4):
        titles = [f"URGENT new {look}", *titles[:-1]]
        watch.serve_feed(*(entry(title, id=ids(look, place)) for place, title in enumerate(titles)))
        assert watch.found() == titles[: bool(look)]
    assert watch.calls == 3 * ("ask" in keys)


@pytest.mark.parametrize("keys", KEYS)
def test_entries_that_leave_and_return_are_not_new(watch, keys):
    watch.define(feed=watch.url, **keys)
    told = entry("URGENT and told")
    for entries in (OLD, [told, *OLD[:5]], [], [told, *OLD]):
        watch.serve_feed(*entries)
        watch.look()
    assert [[each["title"] for each in notice["findings"]] for notice in watch.messages] == [
        ["URGENT and told"]
    ]


def test_entries_are_told_apart_by_id_or_by_link_and_title(watch):
    watch.define(feed=watch.url)
    entries = [entry("Outage", id="1"), entry("No id", id=""), entry("Shared", id="same")]
    watch.serve_feed(*entries)
    watch.look()
    watch.serve_feed(entry("Outage", id="2"), entry("No id either", id=""), *entries, entry("Too", id="same"))
    assert (watch.found(), watch.found()) == (["Outage", "No id either", "Too"], [])


def test_an_entry_whose_title_is_corrected_is_not_told_again(watch):
    watch.define(feed=watch.url, contains="fire")
    for entries, found in (([], 0), ([entry("Fire on teh roof", id=1)], 1), ([entry("Fire, roof", id=1)], 0)):
        watch.serve_feed(*entries)
        assert len(watch.found()) == found


def test_an_atom_file_is_read_as_people_save_it(watch):
    atom = '<feed xmlns="http://www.w3.org/2005/Atom">\r\n{}</feed>'
    watch.define(feed="news.xml")
    watch.write("news.xml", "\ufeff" + atom.format(""))
    watch.look()
    text = (
        '<entry><id>tag:x,1</id><title type="html">R&amp;amp;D &lt;b>news&lt;/b></title>'
        '<link href="https://news.example/1"/><content type="text">1 &lt; 2, Grüße</content></entry>'
    )
    watch.write("news.xml", '\n<?xml version="1.0"?>' + atom.format(text))
    (finding,) = watch.look().findings
    assert (finding.title, finding.excerpt) == ("R&D news", "1 < 2, Grüße")


@pytest.mark.parametrize(
    ("link", "told"),
    [
        ("javascript:alert(1)", ""),
        ("file:///etc/passwd", ""),
        ("http://[broken", ""),
        ("https://news.example/" + "x" * 2000, ""),
        ("https://me:secret@news.example/a b", "https://news.example/a%20b"),
        ("/story", "{site}story"),
        ("", ""),
    ],
    ids=lambda value: value[:30],
)
def test_a_findings_link_is_a_web_address_or_nothing(watch, link, told):
    watch.define(feed=watch.url)
    watch.serve_feed()
    watch.look()
    watch.serve_feed(entry("Story " + "long " * 1000, "text " * 1000, id=1, link=link))
    (finding,) = watch.look().findings
    assert finding.link == told.format(site=watch.site.url())
    assert (len(finding.title), len(finding.excerpt)) == (200, 400)


@pytest.mark.parametrize(
    "body", ["<html><body>Sign in</body></html>", "", "{folder}/a.xml", rss(*OLD)[:-150]]
)
def test_what_is_no_whole_feed_is_an_error_and_the_baseline_stays(watch, body):
    watch.define(feed=watch.url)
    watch.write("a.xml", rss(entry("A local file")))
    watch.serve_feed(*OLD)
    watch.look()
    watch.serve(body.replace("{folder}", str(watch.world.folder)))
    assert watch.look().status == "error"
    watch.serve_feed(*OLD)
    assert (watch.found(), watch.messages) == ([], [])


def test_500_new_entries_are_all_told_in_notices_of_50_a_minute_apart(watch):
    watch.define(feed=watch.url)
    watch.serve_feed()
    watch.look()
    titles = [f"Story {number} " + "long " * 30 + "end" for number in range(500)]
    watch.serve_feed(*(entry(title, "text " * 200) for title in titles))
    assert watch.look().details == {"items": 500, "judged": 0, "findings": 50, "waiting": 450}
    while watch.look("1m"):
        pass
    assert sorted(each["title"] for notice in watch.messages for each in notice["findings"]) == sorted(titles)
    assert all(
        each["title"][:20] in notice["message"] for notice in watch.messages for each in notice["findings"]
    )
    assert "450 more items waiting" in watch.messages[0]["message"]


def test_500_new_entries_cost_no_more_than_the_days_calls_and_the_user_is_told_once(watch):
    watch.define(feed=watch.url, ask=QUESTION)
    watch.serve_feed()
    watch.look()
    watch.serve_feed(*(entry(f"Story {number}") for number in range(500)))
    first, second = watch.look(), watch.look()
    assert (first.status, first.details) == (
        "ok",
        {"items": 500, "judged": 100, "findings": 0, "waiting": 400},
    )
    assert (second.summary, watch.calls) == ("400 items waiting for tomorrow's model calls", 100)
    (notice,) = watch.messages
    assert "daily limit of 100 model calls, with 400 items waiting" in notice["message"]
    assert watch.status["stateBytes"] < 25_000
    assert (watch.look("1d").details["waiting"], watch.calls) == (300, 200)
    watch.serve_feed()
    assert "300 items left the source while waiting" in watch.look().summary
