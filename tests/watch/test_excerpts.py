"""A finding says what has changed, and never quotes the top of the page for want of that."""

import random

import pytest
import yaml

from tests.watch.watching import NAME, QUESTION, entry

FILLER = [f"Paragraph {number} says nothing much, and takes some words to say it." for number in range(40)]
STORY = "The harbour bridge will be closed on Monday for repairs"


def quote_after(watch, before, after, **keys):
    watch.define(file="a.txt", **keys)
    for lines in (before, after):
        watch.write("a.txt", "\n".join(lines))
        quoted = watch.quoted()
    (excerpt,) = quoted
    return excerpt


def stored(watch):
    return watch.world.board.check_states.of(watch.world.task(NAME)).values


@pytest.mark.parametrize(
    ("before", "after", "excerpt"),
    [
        (["Open until 18:00"], ["Open until 20:00"], "Open until 20:00 (was: Open until 18:00)"),
        (["Desk", "Chair"], ["Chair"], "Removed: Desk"),
        (["Desk €9"], ["Lamp", "Desk €7"], "Lamp\nDesk €7 (was: Desk €9)"),
    ],
)
@pytest.mark.parametrize("keys", [{}, {"ask": QUESTION}])
def test_the_old_line_is_shown(watch, before, after, excerpt, keys):
    watch.model.write = ["No", "Yes"]
    assert quote_after(watch, FILLER + before, FILLER + after, **keys) == excerpt


def test_a_change_late_in_one_long_line_is_quoted(watch):
    line = " ".join(FILLER)
    excerpt = quote_after(watch, [f"{line} sold out {line}"], [f"{line} on sale {line}"])
    assert ("on sale" in excerpt, "sold out" in excerpt, len(excerpt) <= 400) == (True, True, True)


def test_without_keep_items_no_text_is_stored(watch):
    quote_after(watch, ["Desk"], ["Lamp"])
    assert "texts" in stored(watch)
    watch.edit(keep_items=False)
    watch.look()
    assert "texts" not in stored(watch)
    assert quote_after(watch, ["Lamp"], ["Chair"], keep_items=False) == "Chair"


def test_a_text_that_is_too_long_to_keep_still_gives_its_new_lines(watch):
    chance = random.Random(1)
    lines = [chance.randbytes(100).hex() for _ in range(2000)]
    assert (quote_after(watch, lines, [*lines, "New"]), "texts" in stored(watch)) == ("New", False)


@pytest.mark.parametrize("keys", [{}, {"only_added": True}])
def test_the_lines_that_share_the_questions_words_come_first(watch, keys):
    excerpt = quote_after(watch, ["Start"], ["Start", *FILLER, "URGENT: fire", ""], ask=QUESTION, **keys)
    assert excerpt.startswith("URGENT: fire")


def test_a_first_look_quotes_what_bears_on_the_question(watch):
    watch.write("a.txt", "\n".join([*FILLER, "URGENT: fire"]))
    watch.define(file="a.txt", ask=QUESTION)
    assert watch.quoted() == ["URGENT: fire"]


@pytest.mark.parametrize("question", [{}, {"ask": QUESTION}, {"contains": "bridge"}])
@pytest.mark.parametrize("every_change", [False, True])
def test_a_small_edit_of_a_told_entry_is_told_only_with_every_change(watch, question, every_change):
    watch.define(feed=watch.url, every_change=every_change, **question)
    titles = []
    for text in (
        None,
        STORY,
        STORY.replace("Monday", "Tuesday"),
        "Stay away: the bridge has collapsed at once",
    ):
        watch.serve_feed(entry("Old"), *[entry("URGENT", text)] if text else [])
        titles.append(watch.found())
    assert titles == [[], ["URGENT"], ["URGENT (updated)"] * every_change, ["URGENT (updated)"]]


@pytest.mark.parametrize("ignored", [{}, {"ignore": "^Advert"}])
def test_from_the_third_notice_of_a_clock_it_gives_a_line_that_ends_them(watch, ignored):
    def look_at(time, text="Welcome"):
        watch.serve(f"<p>{text}</p><footer>It's {time} (UTC)</footer>")
        return watch.look().message

    watch.define(page=watch.url, **ignored)
    messages = [look_at(f"Mon 9:{minute}0 AM") for minute in range(5)]
    assert ["ignore:" in message for message in messages] == [False, False, False, True, True]
    watch.edit(**yaml.safe_load(messages[-1].splitlines()[-1]))
    assert [look_at("Tue 11:05 PM"), look_at("Wed 1:15 AM")] == ["", ""]
    assert "Closed (was: Welcome)" in look_at("Wed 1:25 AM", "Closed")
    assert not ignored or "^Advert" in watch.keys["ignore"]


def test_a_price_beside_a_clock_is_not_taken_for_one(watch):
    watch.define(page=watch.url)
    for step in range(5):
        watch.serve(f"<h1>Desk</h1><p>€28{step} as of 9:0{step}</p>")
        assert "ignore:" not in watch.look().message


def test_a_page_that_waits_for_its_script_keeps_its_remark(watch):
    watch.serve("<div id='app'>Loading…</div><script src='app.js'></script>")
    watch.define(page=watch.url)
    assert ["render: true" in watch.look().summary for _ in range(3)] == [True] * 3
    assert "render: true" in watch.world.cli("watch", "preview", NAME).stdout
