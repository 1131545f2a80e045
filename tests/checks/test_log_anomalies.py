import json
import random

import pytest

from ivy_heartbeat.blackboard.activity import Events, new_event
from ivy_heartbeat.blackboard.table import BlackboardError
from ivy_heartbeat.model.clock import MINUTE, SECOND
from ivy_heartbeat.model.result import Result

LOG = {"type": "log_anomalies", "interval": "5m"}


def fail(world, ago=0, task="Site", times=1):
    at = world.clock() - ago
    events = (
        new_event("trouble", "down " * 60, at, actor="test", task=task, status="error") for _ in range(times)
    )
    world.board.commit(*map(world.board.events.put, events))


def look(world):
    (evaluated,) = world.tick(force=True, only="Log").results
    return evaluated.result


def count(world):
    return look(world).details["errorCount"]


def test_errors_count_once_and_alerts_do_not_count(either_world):
    world = either_world
    world.add_type("broken", lambda config, context: Result.error("no route"))
    world.add_type("full", lambda config, context: Result.alert("92%"))
    world.write({"Log": LOG, "Site": {"type": "broken"}, "Disk": {"type": "full"}})
    assert look(world).summary == "no errors since the last run"
    world.tick()
    result = look(world)
    assert (result.status, result.summary) == ("alert", "1 error since the last run, most recently from Site")
    assert result.details["latest"] == ["Site: no route"]
    assert look(world).status == "ok"


def test_it_alerts_only_above_max_errors(world):
    world.write({"Log": LOG | {"max_errors": 2}})
    for times, status in [(2, "ok"), (3, "alert")]:
        fail(world, times=times)
        assert look(world).status == status


def test_no_error_is_missed_or_counted_twice_however_it_falls_around_a_run(world):
    world.write({"Log": LOG})
    chance = random.Random(4)
    for _ in range(100):
        # Each is stored just after a run, with a time from before that run or from a clock that is ahead.
        ages = chance.choices([0, 1, -1, SECOND, -30 * SECOND, 2 * MINUTE], k=chance.randrange(4))
        for ago in ages:
            fail(world, ago)
        world.clock.advance(chance.choice([0, 1, 30 * SECOND, 2 * MINUTE, 5 * MINUTE, 600 * MINUTE]))
        if world.board.pulse.get().beat_count:
            assert count(world) == len(ages)
        else:
            look(world)


def test_a_run_that_could_not_look_is_an_error_that_loses_nothing_and_never_counts(world, monkeypatch):
    def refuse(*arguments, **options):
        raise BlackboardError("too busy")

    world.write({"Log": LOG})
    look(world)
    fail(world)
    world.clock.advance("1h")
    with monkeypatch.context() as patch:
        patch.setattr(Events, "errors_between", refuse)
        assert look(world).status == "error"
    world.clock.advance("1h")
    assert [count(world), count(world)] == [1, 0]


@pytest.mark.parametrize(("ago", "expected"), [(4 * MINUTE, 1), (6 * MINUTE, 0)])
def test_the_first_run_looks_back_one_interval(world, ago, expected):
    world.write({"Log": LOG})
    fail(world, ago, task=None)
    assert count(world) == expected


def test_a_flood_is_counted_in_full_and_its_details_stay_small(world):
    world.write({"Log": LOG})
    fail(world, task="x" * 200, times=3000)
    details = look(world).details
    assert details["errorCount"] == 3000
    assert len(json.dumps(details)) < 500
    assert count(world) == 0


def test_it_is_not_blind_after_a_run_by_a_clock_that_was_far_ahead(world):
    world.write({"Log": LOG})
    look(world)
    world.clock.advance("10d")
    look(world)
    world.clock.set("2026-02-03T09:30:00")
    fail(world)
    assert [count(world), count(world)] == [1, 0]


def test_a_run_without_new_errors_writes_no_state(world):
    world.write({"Log": LOG})
    fail(world)
    assert count(world) == 1
    revision = world.board.check_states.of(world.task("Log")).revision
    world.clock.advance("1h")
    assert count(world) == 0
    assert revision and world.board.check_states.of(world.task("Log")).revision == revision


def test_counted_errors_that_expire_do_not_hide_new_ones(world):
    world.write({"Log": LOG})
    fail(world)
    assert count(world) == 1
    for _ in range(40):
        world.clock.advance("1d")
        assert count(world) == 0
    fail(world)
    assert count(world) == 1


def test_it_goes_on_from_the_bookmark_that_format_1_stored_in_a_result(world):
    bookmark = [world.clock() - 2 * MINUTE, 2]
    world.add_type("log_anomalies", lambda config, context: Result.alert("2 errors", bookmark=bookmark))
    world.write({"Log": LOG})
    fail(world, times=2)
    look(world)
    fail(world)
    del world.runtime.checks["log_anomalies"]
    world.clock.advance("1h")
    assert [count(world), count(world)] == [1, 0]
