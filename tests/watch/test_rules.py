"""When an answer is a finding, and what an edit of the watch changes."""

import pytest

from ivy_heartbeat.app.operations.task_edits import edit_task, run_now
from tests.servers.model import refusal
from tests.watch.watching import NAME, QUESTION, entry, item_in

QUESTIONS = [{"contains": ["nothing", "Urgent"]}, {"ask": QUESTION}]


def findings_for(watch, *texts):
    counts = []
    for text in texts:
        watch.serve(text)
        counts.append(len(watch.found()))
    return counts


def test_without_a_question_each_change_after_the_baseline_is_a_finding(watch):
    watch.define(page=watch.url)
    assert findings_for(watch, "a", "a", "b", "b", "a") == [0, 0, 1, 0, 1]
    assert watch.world.task(NAME).state.incident is None


@pytest.mark.parametrize("keys", QUESTIONS)
def test_a_yes_is_told_at_the_first_look_and_not_again_until_it_has_been_no(watch, keys):
    watch.define(page=watch.url, **keys)
    assert findings_for(watch, "URGENT", "URGENT", "URGENT 2", "calm", "URGENT") == [1, 0, 0, 0, 1]
    assert watch.calls == 4 * ("ask" in keys)


@pytest.mark.parametrize("keys", QUESTIONS)
def test_with_every_change_each_changed_yes_is_told(watch, keys):
    watch.define(page=watch.url, every_change=True, **keys)
    assert findings_for(watch, "URGENT", "URGENT", "URGENT 2", "calm") == [1, 0, 1, 0]


def test_contains_picks_the_items_that_the_model_sees(watch):
    watch.define(file="*.txt", ask=QUESTION, contains="roof")
    for name, text in {"a": "URGENT roof", "b": "URGENT cellar", "c": "calm roof"}.items():
        watch.write(f"{name}.txt", text)
    assert (watch.found(), watch.calls) == (["a.txt"], 2)


def test_the_findings_of_one_look_are_one_notice(watch):
    watch.define(feed=watch.url)
    watch.serve_feed()
    watch.look()
    watch.serve_feed(entry("One", "First\n<br>Two"), entry("Two"))
    watch.look()
    (notice,) = watch.messages
    assert (
        notice["message"] == "One\n> First\n> Two\nhttps://news.example/One\n\nTwo\nhttps://news.example/Two"
    )
    (stored,) = watch.world.board.findings.page(10).items
    assert [each.title for each in stored.items] == ["One", "Two"]


@pytest.mark.parametrize(
    "wake",
    [
        lambda watch: watch.edit(interval="5m"),
        lambda watch: run_now(watch.world.runtime, NAME, actor="test"),
        lambda watch: edit_task(
            watch.world.runtime, NAME, actor="test", config={"contains": ["on sale", "x"]}
        ),
        lambda watch: watch.look(force=True),
    ],
)
def test_once_rests_until_the_watch_is_edited_or_run_by_hand(watch, wake):
    watch.define(page=watch.url, contains="on sale", once=True)
    assert findings_for(watch, "sold out", "on sale") == [0, 1]
    assert "resting" in watch.messages[0]["message"]
    watch.serve("sold out")
    assert (watch.look("30d"), watch.status["resting"]) == (None, True)
    wake(watch)
    assert findings_for(watch, "sold out", "on sale") == [0, 1]
    assert watch.look() is None


def test_a_resting_watch_does_not_look_when_it_moves_in_the_checklist_or_years_pass(watch):
    watch.define(page=watch.url, contains="on sale", once=True)
    findings_for(watch, "on sale")
    requests = len(watch.site.requests)
    other = "## Other\n```yaml\ntype: ping\nenabled: false\n```\n\n"
    watch.world.path.write_text(watch.world.path.read_text().replace("## Watch", other + "## Watch"))
    for wait in ("10m", "366d", "366d"):
        watch.look(wait)
    assert (len(watch.site.requests), watch.status["resting"]) == (requests, True)


def test_a_watch_that_comes_to_rest_leaves_no_incident_open(watch):
    watch.define(page=watch.url, contains="on sale", once=True, recover_after=2, alert_after=1)
    watch.serve("Busy", 503)
    watch.look()
    assert findings_for(watch, "on sale", "sold out", "on sale") == [1, 0, 0]
    assert (watch.world.task(NAME).state.incident, watch.look()) == (None, None)


def test_a_changed_ask_judges_afresh_and_does_not_tell_again(watch):
    watch.define(page=watch.url, ask=QUESTION)
    assert findings_for(watch, "URGENT") == [1]
    edit_task(watch.world.runtime, NAME, actor="test", config={"ask": "Is it on fire?"})
    assert (findings_for(watch, "URGENT", "URGENT"), watch.calls) == ([0, 0], 2)
    assert "Is it on fire?" in watch.model.calls[1].user


def test_a_changed_ask_leaves_a_feeds_baseline_alone(watch):
    watch.define(feed=watch.url, ask=QUESTION)
    watch.serve_feed(entry("URGENT but old"))
    watch.look()
    watch.edit(ask="Is it on fire?", ignore="advert")
    assert (watch.found(), watch.calls) == ([], 0)


def test_a_question_that_is_added_is_asked_of_what_is_there(watch):
    watch.define(page=watch.url)
    findings_for(watch, "URGENT")
    watch.edit(ask=QUESTION)
    assert findings_for(watch, "URGENT") == [1]
    watch.edit(ask="")
    assert findings_for(watch, "URGENT", "calm") == [0, 1]


@pytest.mark.parametrize(
    ("before", "after", "told", "calls"),
    [
        ({"contains": "roof"}, {"contains": ["roof", "cellar"]}, 0, 0),
        ({"contains": "roof"}, {"contains": "urgent"}, 1, 0),
        ({"contains": "cellar"}, {"contains": ["cellar", "roof"]}, 1, 0),
        ({"ask": QUESTION}, {"contains": "roof"}, 0, 1),
        ({"ask": QUESTION}, {"interval": "5m", "daily_calls": 7, "every_change": True}, 0, 1),
        ({"ask": QUESTION, "every_change": True}, {"ignore": "clock"}, 0, 2),
        ({}, {"ignore": "clock"}, 0, 0),
        ({}, {"select": "main"}, 0, 0),
        ({"only_added": True, "select": "main"}, {"select": ""}, 0, 0),
        ({}, {"only_added": True}, 0, 0),
    ],
)
def test_an_edit_tells_only_what_is_new_under_it(watch, before, after, told, calls):
    page = "<main>URGENT roof</main><p>clock</p>"
    watch.define(page=watch.url, **before)
    findings_for(watch, page)
    watch.edit(**after)
    assert (findings_for(watch, page, page), watch.calls) == ([told, 0], calls)


def test_another_source_starts_with_a_baseline_of_its_own(watch):
    watch.define(file="a.txt")
    watch.write("a.txt", "a")
    watch.write("b.txt", "b")
    watch.look()
    watch.edit(file="b.txt")
    assert watch.found() == []


def test_a_failing_dependent_does_not_wake_a_resting_watch(world):
    (world.folder / "show.txt").write_text("on sale")
    tickets = {"type": "watch", "file": "show.txt", "contains": "on sale", "once": True, "every_change": True}
    script = {"type": "custom", "command": "test ! -e broken", "depends_on": "Tickets", "interval": "1m"}
    world.write({"Tickets": tickets, "Script": script})
    world.beat()
    (world.folder / "show.txt").write_text("still on sale")
    (world.folder / "broken").touch()
    for _ in range(2):
        world.clock.advance("1m")
        world.beat()
    assert len(world.board.findings.page(10).items) == 1


@pytest.mark.parametrize("source", ["file", "feed"])
def test_edits_of_ask_tell_only_what_has_not_been_told(watch, source):
    watch.model.write = lambda call: "yes" if call.user.split("?")[-3].split()[-1] in item_in(call) else "no"
    watch.define(**{source: "*.txt" if source == "file" else watch.url}, ask="Is it about roof?")
    watch.serve_feed()
    watch.look()
    watch.serve_feed(entry("roof.txt"), entry("cellar.txt"))
    for name in ("roof", "cellar"):
        watch.write(f"{name}.txt", name)
    told = [watch.found()]
    for subject in ("cellar", "roof", "txt"):
        watch.edit(ask=f"Is it about {subject}?")
        told.append(watch.found())
    assert told == [["roof.txt"], ["cellar.txt"], [], []]


def test_a_page_that_was_told_under_another_question_is_told_when_it_turns_to_yes(watch):
    watch.define(page=watch.url, ask=QUESTION)
    findings_for(watch, "URGENT")
    watch.edit(ask="Is it on fire?")
    watch.model.write = ["no", "yes"]
    assert findings_for(watch, "URGENT", "On fire") == [0, 1]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ({}, {"ask": QUESTION}),
        ({"contains": "roof"}, {"contains": "urgent"}),
        ({"ask": QUESTION}, {"ignore": "x"}),
    ],
)
def test_an_entry_that_was_told_is_not_told_or_named_again_after_an_edit(watch, before, after):
    watch.define(feed=watch.url, **before)
    for entries in ([], [entry("URGENT roof")]):
        watch.serve_feed(*entries)
        assert len(watch.found()) == len(entries)
    watch.model.write = refusal(503)
    watch.edit(**after)
    assert watch.found() == []
    watch.serve_feed()
    assert watch.found() == []


@pytest.mark.parametrize("keys", [{}, {"ask": QUESTION}])
def test_a_further_line_that_starts_to_match_is_told(watch, keys):
    watch.define(page=watch.url, contains="on sale", **keys)
    quoted = []
    for first, second in (
        ("5", "soon"),
        ("4", "soon"),
        ("4", "on sale"),
        ("4", "sold out"),
        ("4", "on sale"),
    ):
        watch.serve(f"<p>URGENT: Friday on sale, {first} left</p><p>Saturday {second}</p>")
        quoted += watch.quoted()
    assert quoted == ["URGENT: Friday on sale, 5 left", "Saturday on sale", "Saturday on sale"]


def test_what_waited_in_the_old_source_is_named_when_the_source_is_edited(watch):
    watch.define(file="a.txt", ask=QUESTION)
    watch.write("a.txt", "URGENT")
    watch.write("b.txt", "calm")
    watch.model.write = [refusal(503), "no"]
    watch.look()
    watch.edit(file="b.txt")
    assert (watch.found(), watch.found()) == (["a.txt (could not be judged)"], [])
