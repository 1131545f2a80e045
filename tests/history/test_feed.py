"""The feed of changes loses and repeats nothing, in whatever order records become visible."""

import random

import pytest

from ivy_heartbeat.blackboard.history import changes_since
from ivy_heartbeat.model.clock import MINUTE
from ivy_heartbeat.model.errors import InvalidInput
from ivy_heartbeat.model.job import Finding, Findings
from ivy_heartbeat.model.record import new_id
from ivy_heartbeat.model.task import IncidentEntry


def made_at(world, at, is_finding):
    id = new_id(at)
    if is_finding:
        return id, world.board.findings.put(
            Findings(id=id, task="A", at=at, items=(Finding(title="New"),) * 2)
        )
    entry = IncidentEntry(id=id, incident_id=id, task="B", kind="opened", at=at, opened_at=at)
    return id, world.board.incident_entries.put(entry)


@pytest.mark.parametrize("seed", range(3))
def test_bursts_that_become_visible_late_are_each_given_once(world, seed):
    chance, stored, given, cursor = random.Random(seed), [], [], None
    for _ in range(25):
        for _ in range(chance.choice([0, 1, 70])):
            lag = chance.choice([0, chance.randrange(4 * MINUTE)])
            stored.append(made_at(world, world.clock() - lag, chance.random() < 0.5))
        world.board.commit_separately(write for id, write in stored if id not in given)
        feed = changes_since(world.board, cursor, limit=chance.choice([1, 30, 500]))
        given, cursor = given + [each.id for each in feed.items], feed.cursor
        world.clock.advance(chance.choice([0, 700, MINUTE, 10 * MINUTE]))
    while (feed := changes_since(world.board, cursor)).items:
        given, cursor = given + [each.id for each in feed.items], feed.cursor
    assert sorted(given) == sorted(id for id, _ in stored)
    world.clock.advance("6m")
    assert len(changes_since(world.board, cursor).cursor) < 20


def test_a_record_that_an_index_shows_and_then_hides_is_not_repeated(world, monkeypatch):
    world.board.commit(made_at(world, world.clock(), is_finding=True)[1])
    feed = changes_since(world.board, None)
    with monkeypatch.context() as lagging:
        lagging.setattr(world.board.table, "query_index", lambda index, span: [])
        cursor = changes_since(world.board, feed.cursor).cursor
    assert (len(feed.items), changes_since(world.board, cursor).items) == (1, [])


def test_a_miscopied_cursor_is_refused(world):
    with pytest.raises(InvalidInput, match="not a cursor"):
        changes_since(world.board, changes_since(world.board, None).cursor.replace("177", "178", 1))
