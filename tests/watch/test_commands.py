"""`watch preview`, and watches in `status`."""

from pathlib import Path

import pytest

from tests.watch.watching import NAME, QUESTION, entry


def stored(world):
    return list(world.board.table.scan())


def test_preview_shows_the_items_what_changed_and_the_prompt_that_the_next_look_sends(watch):
    world = watch.world
    watch.define(file="*.txt", ask=QUESTION)
    watch.write("a.txt", "one\n")
    watch.write("b.txt", "same\n")
    watch.look()
    watch.append("a.txt", "URGENT\n")
    watch.write("c.txt", "fresh\n")
    world.clock.advance("10m")
    before = stored(world)

    reply, text = world.cli_json("watch", "preview", NAME), world.cli("watch", "preview", NAME).stdout

    assert [(each["title"], each["change"], each["text"]) for each in reply["items"]] == [
        ("a.txt", "changed", "URGENT"),
        ("c.txt", "new", "fresh"),
        ("b.txt", "unchanged", "same"),
    ]
    assert all(part in text for part in ("changed    a.txt", "> URGENT", "up to 2 model calls", QUESTION))
    assert (stored(world), watch.calls) == (before, 2)
    assert watch.found(0) == ["a.txt"]
    assert [call.user for call in watch.model.calls[2:]] == [each["user"] for each in reply["prompts"]]


def test_preview_works_before_the_first_tick_and_without_a_model(watch):
    watch.define(feed=watch.url, ask=QUESTION, with_model=False)
    watch.serve_feed(*(entry(f"Story {number}") for number in range(60)))
    database = Path(watch.world.folder, "new.db")
    text = watch.world.cli("watch", "preview", NAME, "--db", database).stdout
    assert all(
        part in text for part in ("60 items", "baseline   Story 0", "and 10 more", "no model call", QUESTION)
    )
    assert not database.exists()


def test_preview_shows_the_added_lines_of_a_log(watch):
    watch.define(file="app.log", only_added=True, contains="error")
    watch.write("app.log", "old error\n")
    watch.look()
    watch.append("app.log", "fine\nnew error\n")
    reply = watch.world.cli_json("watch", "preview", NAME)
    assert (reply["items"][0]["text"], reply["findings"][0]["excerpt"]) == ("fine\nnew error", "new error")


def test_preview_says_why_it_cannot_look(watch):
    watch.serve("Busy", 503)
    tasks = {
        NAME: {"type": "watch", "page": watch.url},
        "Unset": {"type": "watch", "page": "${env:NO_SUCH_VARIABLE}"},
        "Job": {"type": "ping"},
    }
    watch.world.write(tasks)
    for name, says in {
        NAME: "HTTP 503",
        "Unset": "is not set",
        "Job": "not a watch",
        "X": "no task named",
    }.items():
        ran = watch.world.cli("watch", "preview", name)
        assert (ran.exit_code, says in ran.output) == (1, True), ran.output


def test_status_shows_each_watchs_looks_model_calls_findings_and_what_waits(watch):
    watch.define(file="*.txt", ask=QUESTION, daily_calls=2)
    for name, text in {"a": "URGENT", "b": "calm", "c": "calm"}.items():
        watch.write(f"{name}.txt", text)
        watch.look()
    for _ in range(2):
        watch.look()
    figures = {"looks": 5, "modelCalls": 2, "callsToday": 2, "findings": 1, "waitingTitles": ["c.txt"]}
    assert figures.items() <= watch.status.items()
    line = (
        "Watch: 5 looks, 2 model calls (2 of 2 today), 1 finding; 1 item waiting for tomorrow's model calls"
    )
    assert line in watch.world.cli("status").stdout


def test_status_counts_the_calls_of_a_watch_that_has_only_unless(watch):
    watch.define(file="a.txt", unless=QUESTION, daily_calls=5)
    for text in ("calm", "still calm"):
        watch.write("a.txt", text)
        watch.look()
    assert (watch.status["callsToday"], watch.status["dailyCalls"]) == (1, 5)


@pytest.mark.parametrize(
    "command", [("watch", "preview"), ("check", "--only"), ("check", "--dry-run", "--only")], ids=" ".join
)
def test_a_mistyped_name_gets_the_right_one_suggested(world, command):
    world.write({"Tickets": {"type": "watch", "file": "*.txt"}})
    assert "Did you mean 'Tickets'?" in world.cli(*command, "tickets").stderr
