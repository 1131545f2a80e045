"""One suite for both backends."""

import sqlite3
from concurrent.futures import ThreadPoolExecutor

import pytest

from ivy_heartbeat.blackboard.sqlite import SqliteTable
from ivy_heartbeat.blackboard.table import (
    FORMAT_VERSION,
    BlackboardError,
    Conflict,
    Delete,
    Index,
    IndexEntry,
    Item,
    Key,
    Put,
    Range,
    Require,
    commit,
)
from ivy_heartbeat.model.record import replace


@pytest.fixture
def table(either_world):
    return either_world.board.table


def item(sort, revision="r1", partition="p", **fields):
    return Item(key=Key(partition, sort), data='{"text":"ü"}', revision=revision, **fields)


def store(table, *items):
    assert not any(table.commit_each([[Put(each, None)] for each in items]))


def sorts(table, **span):
    return [each.key.sort for each in table.query(Range("p", **span))]


def test_an_item_comes_back_as_it_was_put(table):
    whole = item("a/b #1 日本語", expires_at=5000, indexes={Index.WAKE: Key("w", "1")})
    store(table, whole)
    assert table.get_many([whole.key, Key("p", "absent"), whole.key]) == {whole.key: whole}
    assert list(table.scan()) == [whole]


def test_more_keys_than_one_batch_takes_are_all_read(table):
    items = [item(f"{number:03}") for number in range(130)]
    store(table, *items)
    assert len(table.get_many([each.key for each in items])) == 130
    assert table.get_many([]) == {}


def test_a_range_is_inclusive_ordered_by_bytes_and_kept_to_its_partition(table):
    store(table, *map(item, ["b", "B", "ä", "a", "c"]), item("b", partition="other"))
    assert sorts(table) == ["B", "a", "b", "c", "ä"]
    assert sorts(table, start="a", end="c") == ["a", "b", "c"]
    assert sorts(table, start="c") == ["c", "ä"]
    assert sorts(table, end="b", descending=True, limit=2) == ["b", "a"]
    assert sorts(table, start="c", end="a") == []
    assert sorts(table, start="") == sorts(table)


def test_an_index_holds_only_the_items_that_ask_for_it_and_follows_their_changes(table):
    late, early = (item(name, indexes={Index.WAKE: Key("w", time)}) for name, time in ("a2", "b1"))
    store(table, late, early, item("c"))
    assert table.query_index(Index.WAKE, Range("w")) == [
        IndexEntry("1", early.key),
        IndexEntry("2", late.key),
    ]
    commit(table, Put(item("b", "r2"), "r1"))
    assert table.query_index(Index.WAKE, Range("w")) == [IndexEntry("2", late.key)]
    assert table.query_index(Index.LISTING, Range("w")) == []


@pytest.mark.parametrize(
    "stale",
    [
        Put(item("a", "r2"), None),
        Put(item("a", "r2"), "r0"),
        Put(item("absent", "r2"), "r1"),
        Delete(Key("p", "a"), "r0"),
        Require(Key("p", "a"), "r0"),
        Require(Key("p", "a"), None),
    ],
)
def test_one_failed_condition_keeps_the_whole_commit_out(table, stale):
    store(table, item("a"))
    for writes in ([stale], [Put(item("new"), None), stale]):
        with pytest.raises(Conflict):
            commit(table, *writes)
    assert list(table.scan()) == [item("a")]


def test_puts_deletes_and_conditions_commit_together(table):
    store(table, item("a"), item("b"), item("c"))
    commit(table, Put(item("a", "r2"), "r1"), Delete(Key("p", "b"), "r1"), Require(Key("p", "c"), "r1"))
    assert table.query(Range("p")) == [item("a", "r2"), item("c")]


def test_a_put_whose_answer_was_lost_can_be_sent_again(table):
    for _ in range(2):
        commit(table, Put(item("a"), None))
    assert sorts(table) == ["a"]


def test_commits_sent_together_stand_or_fall_each_alone(table):
    store(table, item("a"))
    failures = table.commit_each([[Put(item("a", "r2"), "r0")], [Put(item("b"), None)]])
    assert [type(failure) for failure in failures] == [Conflict, type(None)]
    assert sorts(table) == ["a", "b"]


def test_of_many_writers_that_read_the_same_revision_one_wins(table):
    store(table, item("a"))
    with ThreadPoolExecutor(8) as pool:
        outcomes = pool.map(lambda n: table.commit_each([[Put(item("a", f"w{n}"), "r1")]])[0], range(8))
    assert list(outcomes).count(None) == 1


def test_a_record_of_a_newer_format_is_refused_and_left_alone(either_world):
    board = either_world.board
    newer = replace(board.pulse.put(board.pulse.get()).item, format=FORMAT_VERSION + 1)
    store(board.table, newer)
    with pytest.raises(BlackboardError, match="Upgrade ivy-heartbeat"):
        board.pulse.update(lambda pulse: pulse)
    assert list(board.table.scan()) == [newer]


def test_another_programs_database_is_never_written(tmp_path):
    path = tmp_path / "theirs.db"
    with sqlite3.connect(path) as theirs:
        theirs.execute("CREATE TABLE notes (text)")
    theirs.close()
    before = path.read_bytes()
    with pytest.raises(BlackboardError, match="another program's database"):
        SqliteTable(path).purge(0)
    assert path.read_bytes() == before
    assert [each.name for each in tmp_path.iterdir()] == ["theirs.db"]


def test_a_file_that_is_no_database_is_named_and_left_alone(tmp_path):
    path = tmp_path / "notes.md"
    path.write_text("# Notes\n" * 50)
    with pytest.raises(BlackboardError, match=r"notes\.md: file is not a database"):
        SqliteTable(path).purge(0)
    assert path.read_text() == "# Notes\n" * 50


def test_only_its_owner_can_read_a_new_database(tmp_path):
    table = SqliteTable(tmp_path / "new" / "ivy.db")
    table.purge(0)
    table.close()
    assert (tmp_path / "new" / "ivy.db").stat().st_mode & 0o777 == 0o600
