import os

import pytest

from ivy_heartbeat.model.clock import DAY
from tests.servers.model import refusal
from tests.watch.watching import QUESTION, item_in


def test_each_new_or_changed_file_is_a_finding(watch):
    watch.define(file="notes/**/*.md")
    watch.write("notes/a.md", "one\ntwo\n")
    assert watch.found() == []
    watch.write("notes/a.md", "one\ntwo\nthree\n")
    watch.write("notes/old/b.md", "new")
    watch.write("notes/.hidden.md", "new")
    watch.write("notes/c.txt", "new")
    assert [(each.title, each.excerpt) for each in watch.look().findings] == [
        ("a.md", "three"),
        ("old/b.md", "new"),
    ]
    watch.write("notes/a.md", "one\n")
    assert watch.quoted() == ["Removed: two\nRemoved: three"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_saving_a_file_another_way_is_no_change(watch, encoding):
    watch.define(file="a.md")
    path = watch.write("a.md", "Grüße\nand more\n")
    watch.look()
    path.write_bytes("Grüße  \r\n\r\n\tand more".encode(encoding))
    assert watch.found() == []


@pytest.mark.parametrize(
    ("file", "says"),
    [
        ("absent.md", "cannot read absent.md: No such file"),
        ("unmounted/*.md", "cannot read unmounted/*.md: No such file"),
        ("notes", "write notes/*"),
        ("pipe", "pipe is not a file"),
    ],
)
def test_a_path_that_leads_to_no_file_is_an_error(watch, file, says):
    watch.write("notes/a.md", "")
    os.mkfifo(watch.world.folder / "pipe")
    watch.define(file=file)
    result = watch.look()
    assert (result.status, says in result.summary) == ("error", True), result.summary


def test_a_folder_may_be_empty_and_a_file_that_comes_back_is_new(watch):
    (watch.world.folder / "inbox").mkdir()
    watch.define(file="inbox/*")
    for _ in range(2):
        assert watch.found() == []
        path = watch.write("inbox/scan [1].pdf", "%PDF-1.7")
        assert watch.found() == ["scan [1].pdf"]
        path.unlink()


def test_a_file_too_large_to_judge_is_an_error_that_holds_up_no_other(watch):
    watch.define(file="*.txt", contains="fire")
    watch.write("big.txt", "calm\n" * 500_000)
    watch.write("small.txt", "fire")
    watch.write("image.txt", "\0fire")
    result = watch.look()
    titles = [each.title for each in result.findings]
    assert (result.status, titles) == ("error", ["image.txt (could not be judged)", "small.txt"])
    assert "big.txt is over the limit of 2 MB" in result.summary
    assert "1 item is not text, and was not read" in result.summary


def test_recheck_finds_notes_that_have_gone_stale(watch):
    watch.define(file="*.txt", ask="Is it a week old?", recheck="1d", interval="1h", every_change=True)
    watch.model.write = lambda call: "no" if "Last changed: 6 days ago" in item_in(call) else "YES"
    os.utime(watch.write("plan.txt", "Draft"), (0, (watch.world.clock() - 6 * DAY) / 1000))
    assert (watch.found(), watch.found("23h"), watch.calls) == ([], [], 1)
    assert (watch.found("1h"), watch.calls) == (["plan.txt"], 2)
    assert (watch.found("1d"), watch.calls) == ([], 3)


def test_when_calls_are_short_changes_come_first_and_rechecks_take_turns(watch):
    watch.define(file="*.txt", ask=QUESTION, recheck="1d", daily_calls=2)
    for name in "abcd":
        watch.write(f"{name}.txt", f"note {name}")
    for _ in range(8):
        watch.look("1d")
    watch.write("d.txt", "note D")
    watch.look("1d")
    assert "".join(item_in(call).strip()[-1] for call in watch.model.calls) == "abcdabcdDa"


def test_files_past_what_a_watch_can_remember_wait_and_are_counted(watch):
    watch.define(file="many/*")
    paths = [watch.write(f"many/{number:04}", "text") for number in range(6010)]
    result = watch.look()
    assert (result.status, result.details["waiting"]) == ("error", 10)
    assert "at most 6,000 items" in result.summary
    for path in paths[:10]:
        path.unlink()
    assert watch.found() == [path.name for path in paths[-10:]]


def test_a_commands_whole_output_is_the_item(watch):
    watch.define(command="cat out.txt; date +%N >&2")
    watch.write("out.txt", "line\n" * 40_000)
    assert (watch.found(), watch.found()) == ([], [])
    watch.append("out.txt", "the end")
    assert watch.found() == ["Watch"]
    watch.write("out.txt", "")
    assert watch.found() == ["Watch"]


@pytest.mark.parametrize(
    ("keys", "says"),
    [
        ({"command": "echo fire; echo broken >&2; exit 4"}, "the command failed: broken (exit status 4)"),
        ({"command": "exit 2"}, "the command failed: exit status 2"),
        ({"command": "echo calm | grep fire"}, "end it with `|| [ $? = 1 ]`"),
        ({"command": ["no-such-program"]}, "cannot run no-such-program"),
        ({"command": "echo fire; sleep 30", "timeout_seconds": 0.3}, "timed out"),
        ({"command": "yes fire | head -c 2000001"}, "over the limit of 2 MB"),
    ],
)
def test_a_command_that_fails_is_an_error_and_its_output_no_finding(watch, keys, says):
    watch.define(contains="fire", **keys)
    result = watch.look()
    assert (result.status, result.findings, says in result.summary) == ("error", (), True), result.summary


def test_a_command_does_not_run_where_commands_are_not_allowed(watch):
    watch.world.set_host(allow_commands=False)
    watch.define(command="touch ran")
    assert "AllowCommands" in watch.look().summary
    assert not (watch.world.folder / "ran").exists()


def test_grep_with_the_advised_ending_tells_its_first_match(watch):
    watch.define(command="grep fire app.log || [ $? = 1 ]")
    watch.write("app.log", "calm\n")
    assert watch.look().status == "ok"
    watch.append("app.log", "fire\n")
    assert watch.found() == ["Watch"]


def test_a_file_that_is_not_text_is_named_once_as_not_judged(watch):
    watch.define(file="*.pdf", contains="invoice")
    for version in (1, 2):
        watch.write("scan.pdf", f"%PDF-1.{version}")
        assert watch.found() == ["scan.pdf (could not be judged)"] * (version == 1)


@pytest.mark.parametrize("only_added", [False, True])
def test_a_file_that_leaves_while_it_waits_is_named(watch, only_added):
    watch.define(file="*.txt", ask=QUESTION, only_added=only_added)
    watch.look()
    watch.model.write = refusal(503)
    path = watch.write("a.txt", "URGENT")
    watch.look()
    path.unlink()
    assert (watch.found(), watch.found()) == (["a.txt (could not be judged)"], [])
