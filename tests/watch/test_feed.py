import pytest

from tests.servers.http import Reply
from tests.servers.model import refusal
from tests.watch.watching import QUESTION, entry, rss, says_yes_to_urgent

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
    watch.serve_feed(
        entry("Outage", "Again", id="2"), entry("No id either", id=""), *entries, entry("Too", id="same")
    )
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


def test_a_flood_of_entries_takes_half_of_each_days_calls_and_holds_up_no_later_one(watch):
    watch.define(feed=watch.url, ask=QUESTION)
    watch.serve_feed()
    watch.look()
    flood = [entry(f"Story {number}") for number in range(500)]
    watch.serve_feed(*flood)
    first, second = watch.look(), watch.look()
    assert (first.status, first.details) == (
        "ok",
        {"items": 500, "judged": 50, "findings": 0, "waiting": 450},
    )
    assert second.summary == "450 items waiting for the backlog's half of tomorrow's model calls"
    watch.serve_feed(*flood, entry("URGENT"))
    assert (watch.found(), watch.calls) == (["URGENT"], 51)
    assert watch.status["stateBytes"] < 50_000
    assert (watch.look("1d").details["waiting"], watch.calls) == (400, 101)
    assert ["a backlog of 450 items" in each["message"] for each in watch.messages] == [True, False]
    watch.serve_feed()
    assert watch.found()[49:] == ["Story 149 (could not be judged)", "350 items (could not be judged)"]


def test_the_daily_limit_is_told_once_a_day(watch):
    watch.define(feed=watch.url, ask=QUESTION, daily_calls=2)
    for count in range(5):
        watch.serve_feed(*(entry(f"Story {number}") for number in range(count)))
        watch.look()
    (notice,) = watch.messages
    assert ("daily limit of 2 model calls, with 1 item waiting" in notice["message"], watch.calls) == (
        True,
        2,
    )


@pytest.mark.parametrize("ids", [lambda title, place: title, lambda title, place: place + 1])
@pytest.mark.parametrize("waits_for", ["the model", "tomorrow"])
def test_an_entry_that_leaves_while_it_waits_is_named_with_its_link(watch, waits_for, ids):
    def serve(*titles):
        watch.serve_feed(*(entry(title, id=ids(title, place)) for place, title in enumerate(titles)))
        return watch.look()

    watch.define(feed=watch.url, ask=QUESTION, daily_calls=1, once=True)
    serve()
    watch.model.write = refusal(503) if waits_for == "the model" else "no"
    serve("Stays")
    serve("Fire, roof", "Stays")
    (finding,) = serve("Stays").findings
    assert (finding.title, finding.link) == (
        "Fire, roof (could not be judged)",
        "https://news.example/Fire--roof",
    )
    assert "has left the source" in watch.messages[-1]["message"]
    watch.model.write = says_yes_to_urgent
    assert (watch.found("1d"), watch.status["resting"]) == ([], False)


def test_more_entries_leave_than_a_notice_holds_and_all_are_named(watch):
    watch.define(feed=watch.url, ask=QUESTION)
    watch.model.write = refusal(503)
    for count in (0, 70):
        watch.serve_feed(*(entry(f"Story {number}") for number in range(count)))
        watch.look()
    watch.serve_feed()
    assert watch.found() + watch.found("1m") == [f"Story {each} (could not be judged)" for each in range(70)]


def test_a_feed_that_has_turned_over_between_two_looks_says_so_once(watch):
    watch.define(feed=watch.url, contains="fire")
    for first in (0, 9, 30, 60):
        watch.serve_feed(*(entry(f"Story {number}") for number in range(first, first + 10)))
        assert ("nothing in common with the last look" in watch.look().message) == (first == 30)


@pytest.mark.parametrize("address", ["{url}", "${{env:FEED}}"])
@pytest.mark.parametrize(
    ("link", "told"),
    [("story.html", ""), ("?item=1", ""), ("#one", ""), ("../x", ""), ("/story", "{site}story")],
)
def test_a_relative_link_never_gives_away_the_feeds_path(watch, address, link, told):
    path = "/private/s3cr3t-p4th/feed.xml"
    watch.world.set_host(environ={"FEED": watch.site.url(path)})
    watch.define(feed=address.format(url=watch.site.url(path)))
    for entries in ([], [entry("Story", link=link)]):
        watch.site.routes[path] = Reply(body=rss(*entries))
        result = watch.look()
    assert [each.link for each in result.findings] == [told.format(site=watch.site.url())]


def test_a_link_that_repeats_the_token_of_a_secret_address_is_left_out(watch):
    path = "/releases/s3cr3t-p4th/feed.xml"
    watch.world.set_host(environ={"FEED": watch.site.url(path)})
    watch.define(feed="${env:FEED}")
    links = ["https://news.example/releases/1", "https://news.example/s3cr3t-p4th/2"]
    for entries in ([], [entry(f"Story {link[-1]}", link=link) for link in links]):
        watch.site.routes[path] = Reply(body=rss(*entries))
        result = watch.look()
    assert [each.link for each in result.findings] == [links[0], ""]


@pytest.mark.parametrize("edit", [{"ask": "Is it pressing?"}, {"contains": ["news", "more"]}])
@pytest.mark.parametrize("is_down_at_first", [False, True])
def test_a_judged_entry_that_leaves_around_an_edit_is_not_named_as_unjudged(watch, edit, is_down_at_first):
    watch.define(feed=watch.url, ask=QUESTION, contains="news")
    for entries in ([], [entry("Dull news")]):
        watch.serve_feed(*entries)
        assert watch.found() == []
    watch.edit(**edit)
    if is_down_at_first:
        watch.serve("", status=503)
        watch.look()
    watch.serve_feed(entry("URGENT news"))
    assert (watch.found(), watch.calls) == (["URGENT news"], 2)
