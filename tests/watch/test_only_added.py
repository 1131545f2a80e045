import gzip
import lzma
import os
import tracemalloc

import pytest

from tests.servers.model import refusal
from tests.watch.watching import QUESTION, item_in, says_yes_to_urgent

KEYS = [{}, {"contains": "urgent"}, {"ask": QUESTION}, {"ask": QUESTION, "contains": "urgent"}]


def follow(watch, text="URGENT but old\n", **keys):
    watch.define(**{"file": "app.log", "only_added": True} | keys)
    path = watch.write("app.log", text)
    assert (watch.found(), watch.calls) == ([], 0)
    return path


@pytest.mark.parametrize("keys", KEYS)
@pytest.mark.parametrize(
    "source", [{}, {"file": "", "command": "cat app.log"}, {"file": "", "command": "tail -3 app.log"}]
)
def test_a_line_that_repeats_is_told_each_time(watch, keys, source):
    follow(watch, "a\nb\nURGENT disk\n", **keys, **source)
    for _ in range(2):
        watch.append("app.log", "URGENT disk\n")
        assert (watch.quoted(), watch.quoted()) == (["URGENT disk"], [])
    assert watch.calls == 2 * ("ask" in keys)


def test_lines_added_at_the_top_of_a_page_are_the_item(watch):
    watch.define(page=watch.url, only_added=True)
    for versions, added in (("321", []), ("5432", ["Version 5\nVersion 4"]), ("54", [])):
        watch.serve("<h1>Changes</h1>" + "".join(f"<p>Version {each}</p>" for each in versions))
        assert watch.quoted() == added


def test_an_edit_inside_a_small_file_gives_only_the_new_lines(watch):
    follow(watch, "one\ntwo\nthree\nfour\n")
    for text, added in (
        ("one\r\ntwo\r\nthree\r\nfour\r\n", []),
        ("one\nnew\ntwo\nthree\nfour\n", ["new"]),
        ("new\ntwo\nthree\nfour\n", []),
        ("new\ntwo\nTHREE\nfour\n", ["THREE"]),
    ):
        watch.write("app.log", text)
        assert watch.quoted() == added


def test_with_ignore_order_a_line_that_moved_is_not_added(watch):
    follow(watch, "a\nb\nc\n", ignore_order=True)
    watch.write("app.log", "c\nd\nb\na\n")
    assert watch.quoted() == ["d"]


def test_the_model_sees_only_added_lines_that_contains_picks_and_ignore_leaves(watch):
    follow(watch, ask=QUESTION, contains="error", ignore="known")
    watch.append("app.log", "info 1\nerror, known\n")
    assert (watch.found(), watch.calls) == ([], 0)
    watch.append("app.log", "error 1\ninfo 2\nerror 2\n")
    watch.look()
    assert [item_in(call).split("\n")[2:-1] for call in watch.model.calls] == [["error 1", "error 2"]]


def test_a_line_that_was_half_written_is_read_whole(watch):
    follow(watch, contains="error")
    watch.append("app.log", "ERR")
    assert watch.found() == []
    watch.append("app.log", "OR disk")
    assert watch.quoted() == ["ERROR disk"]
    watch.append("app.log", "\nfine\n")
    assert watch.found() == []


def renamed(path):
    path.rename(f"{path}.1")


def copied(path):
    path.with_name("app.log.1").write_bytes(path.read_bytes())


def compressed(path):
    path.with_name("app-20260203.log.gz").write_bytes(gzip.compress(path.read_bytes()))
    path.unlink()


@pytest.mark.parametrize("rotate", [renamed, copied, compressed])
@pytest.mark.parametrize("keys", KEYS[1:3])
def test_a_rotated_log_is_read_to_its_end_and_then_the_new_one(watch, rotate, keys):
    path = follow(watch, **keys)
    watch.append("app.log", "URGENT before\n")
    rotate(path)
    watch.write("app.log", "URGENT after, and longer than the old log was\n")
    assert watch.quoted() == ["URGENT before\nURGENT after, and longer than the old log was"]
    assert watch.found() == []


@pytest.mark.parametrize("old", ["", "URGENT\n"])
def test_a_new_log_that_starts_as_the_old_one_did_is_still_new(watch, old):
    path = follow(watch, old)
    watch.append("app.log", "last\n")
    renamed(path)
    watch.write("app.log", "URGENT\n")
    assert watch.quoted() == ["last\nURGENT"]


@pytest.mark.parametrize("rotate", [renamed, copied])
def test_a_glob_that_also_matches_rotated_logs_tells_nothing_twice(watch, rotate):
    path = follow(watch, file="app.log*")
    for number in range(2):
        watch.append("app.log", f"before {number}\n")
        if number:
            path.with_name("app.log.1").rename(f"{path}.2")
        rotate(path)
        watch.write("app.log", f"after {number}\n")
        assert watch.quoted() == [f"before {number}\nafter {number}"]


def test_a_log_that_was_emptied_is_read_from_its_start_and_the_result_says_so(watch):
    follow(watch, "start\nURGENT\nmore\n", contains="urgent")
    watch.write("app.log", "URGENT\n")
    result = watch.look()
    assert [each.excerpt for each in result.findings] == ["URGENT"]
    assert "app.log was replaced or cut short" in result.summary
    assert "What came and went between two looks cannot be read" in result.message


def test_a_50_mb_log_costs_little_memory_state_and_few_calls(watch):
    filler = ("info " + "x" * 4994 + "\n") * 10_000
    follow(watch, filler, ask=QUESTION, contains="error")
    watch.append("app.log", filler + "error: URGENT\n")
    tracemalloc.start()
    quoted = watch.quoted()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (quoted, watch.calls) == (["error: URGENT"], 1)
    assert peak < 10_000_000
    assert watch.status["stateBytes"] < 500


@pytest.mark.parametrize("separator", ["\n", " "])
@pytest.mark.parametrize("source", [{}, {"file": "", "command": "cat app.log"}])
def test_many_added_lines_are_split_and_each_is_judged_once_over_the_days(watch, separator, source):
    follow(watch, ask=QUESTION, daily_calls=5, **source)
    words = [f"word-{number:05}" for number in range(6000)]
    watch.append("app.log", separator.join(words) + "\n")
    result = watch.look()
    assert (result.details["judged"], result.details["waiting"] > 5) == (5, True)
    while watch.look("1d").details["waiting"]:
        pass
    assert [word for call in watch.model.calls for word in item_in(call).split() if "word" in word] == words


def test_without_a_model_many_added_lines_are_one_finding_that_counts_them(watch):
    follow(watch)
    watch.append("app.log", "a line of the log\n" * 5000)
    (excerpt,) = watch.quoted()
    assert excerpt.endswith("(5000 lines in all)")


def test_lines_wait_while_the_model_is_down_and_then_go_in_one_call(watch):
    follow(watch, ask=QUESTION)
    watch.model.write = refusal(500)
    for number in range(3):
        watch.append("app.log", f"URGENT {number}\n")
        assert watch.look().status == "error"
    watch.model.write = says_yes_to_urgent
    assert (watch.quoted(), watch.quoted()) == (["URGENT 0\nURGENT 1\nURGENT 2"], [])


def test_lines_that_scroll_away_while_they_wait_are_told_as_not_judged(watch):
    follow(watch, ask=QUESTION, file="", command="tail -1 app.log")
    watch.model.write = [refusal(500), "no"]
    for line in ("missed\n", "next\n"):
        watch.append("app.log", line)
        result = watch.look()
    assert [each.title for each in result.findings] == ["Watch (could not be judged)"]


def test_lines_that_confuse_the_model_hold_up_no_later_ones(watch):
    follow(watch, ask=QUESTION)
    told = []
    for line in ("puzzling", "URGENT 1", "URGENT 2", "URGENT 3"):
        watch.append("app.log", line + "\n")
        told.append([(each.title, each.excerpt) for each in watch.look().findings])
    assert told == [
        [],
        [("app.log", "URGENT 1")],
        [("app.log (could not be judged)", "puzzling"), ("app.log", "URGENT 2")],
        [("app.log", "URGENT 3")],
    ]


def test_an_edit_of_ask_does_not_tell_lines_again_that_were_judged_behind_waiting_ones(watch):
    follow(watch, ask=QUESTION)
    for line in ("puzzling", "URGENT"):
        watch.append("app.log", line + "\n")
        watch.look()
    watch.edit(ask="Is it on fire?")
    assert [each.excerpt for each in watch.look().findings] == ["puzzling"]


def numbered(path, count, suffix="", pack=bytes, first_packed=1):
    """Rotates as logrotate does. `count` is the number of earlier rotations."""
    for number in range(count, -1, -1):
        old = path.with_name(f"app.log.{number}{suffix * (number >= first_packed)}") if number else path
        new = old.rename(path.with_name(f"app.log.{number + 1}{suffix * (number + 1 >= first_packed)}"))
        if suffix and number + 1 == first_packed:
            data = pack(new.read_bytes())
            new.unlink()
            new.write_bytes(data)
    path.touch()


def copied_and_emptied(path, count):
    path.with_name(f"app.log-2026020{count + 1}").write_bytes(path.read_bytes())
    path.write_text("")


def counting_up(path, count):
    os.utime(path.rename(path.with_name(f"app.{count + 1}.log")), (count, count))
    path.touch()


ROTATIONS = {
    "numbered": numbered,
    "gzip": lambda path, count: numbered(path, count, ".gz", gzip.compress),
    "xz, a turn later": lambda path, count: numbered(path, count, ".xz", lzma.compress, 2),
    "dated copies": copied_and_emptied,
    "counting up": counting_up,
}


@pytest.mark.parametrize("file", ["app.log", "app*"])
@pytest.mark.parametrize("at_look", ["", "old\n"], ids=["empty", "not empty"])
@pytest.mark.parametrize("rotation", ROTATIONS)
def test_a_log_that_was_rotated_several_times_is_read_whole(watch, rotation, at_look, file):
    path = watch.write("app.log", "older\n")
    ROTATIONS[rotation](path, 0)
    watch.write("app-worker2.txt", "another program's\n")
    follow(watch, at_look, file=file)
    for count in (1, 2, 3):
        watch.append("app.log", f"line {count}\n")
        ROTATIONS[rotation](path, count)
    assert sorted("\n".join(watch.quoted()).splitlines()) == ["line 1", "line 2", "line 3"]
    watch.append("app.log", "line 4\n")
    assert (watch.quoted(), watch.quoted()) == (["line 4"], [])


def test_lines_written_to_a_log_after_its_rotation_are_read(watch):
    path = follow(watch)
    numbered(path, 0)
    assert watch.found() == []
    watch.append("app.log.1", "late\n")
    assert (watch.quoted(), watch.quoted()) == (["late"], [])


@pytest.mark.parametrize("name", ["app.log.1", "app.log.1.zst"])
@pytest.mark.parametrize("reply", ["no", refusal(503)], ids=["up", "down"])
def test_a_rotated_log_that_is_gone_or_cannot_be_read_is_named_once(watch, name, reply):
    follow(watch, ask=QUESTION)
    watch.model.write = reply
    watch.write(name, "not what the bookmark was in\n")
    watch.write("app.log", "new\n")
    titles = [[each.title for each in watch.look().findings] for _ in range(2)]
    assert titles == [["app.log (could not be judged)"], []]


def test_a_tail_that_has_moved_past_all_its_lines_says_so(watch):
    follow(watch, "a\nb\nc\nd\ne\n", contains="fire", file="", command="tail -5 app.log")
    watch.append("app.log", "fire\n" + "calm\n" * 5)
    assert "nothing in common with the last look" in watch.look().message


@pytest.mark.parametrize("source", [{}, {"file": "", "command": "cat app.log"}, {"only_added": False}])
def test_secrets_in_a_log_reach_neither_the_model_nor_the_channel(watch, source):
    watch.world.set_host(environ=os.environ | {"MODEL_KEY": "sk-the  models-own"})
    model = watch.model.settings(api_key="${env:MODEL_KEY}")
    watch.model.settings = lambda: model
    watch.define(**{"file": "app.log", "only_added": True, "ask": QUESTION} | source)
    watch.write("app.log", "started\n")
    watch.look()
    secrets = ["sk-the  models-own", "Authorization: Bearer abcdef123456", "postgres://app:hunter2hunter2@db"]
    watch.append("app.log", "".join(f"URGENT {each}\n" for each in secrets))
    (excerpt,) = watch.quoted()
    assert excerpt.count("********") == item_in(watch.model.calls[-1]).count("********") == 3
