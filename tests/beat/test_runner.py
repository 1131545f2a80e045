import json
import math
import sys
import threading

import pytest

from ivy_heartbeat.app.operations.task_edits import run_now
from ivy_heartbeat.beat.claim import claim
from ivy_heartbeat.beat.reconcile import reconcile
from ivy_heartbeat.beat.runtime import Budget
from ivy_heartbeat.beat.upkeep import OpenSession
from ivy_heartbeat.model.config import CheckConfig, Editable, Secret
from ivy_heartbeat.model.job import Message
from ivy_heartbeat.model.record import replace
from ivy_heartbeat.model.result import Result
from ivy_heartbeat.model.task import Overrides

FINE = {"type": "fine"}


def statuses(report):
    return {each.claim.task.name: (each.result.status, each.result.summary) for each in report.results}


def die_holding_the_lease(world):
    reconcile(world.runtime, Budget())
    OpenSession(world.board)
    assert claim(world.board, world.board.tasks.all(), world.clock(), force=False).claims


def test_checks_run_side_by_side(world):
    meeting = threading.Barrier(20, timeout=25)
    world.add_type("meets", lambda config, context: Result.ok(str(meeting.wait())))
    world.write({f"Task {number}": {"type": "meets"} for number in range(20)})
    assert world.beat().count("ok") == 20


def test_a_check_that_hangs_is_an_error_and_its_late_answer_is_dropped(world):
    let_go = threading.Event()
    world.add_type("hangs", lambda config, context: Result.ok(str(let_go.wait())))
    world.write({"Hangs": {"type": "hangs", "timeout_seconds": 1}, "After": FINE})
    world.runtime = replace(world.runtime, threads=1)
    report = world.beat()
    let_go.set()
    assert statuses(report) == {"Hangs": ("error", "timed out after 1s"), "After": ("ok", "fine")}
    assert len(world.events(task="Hangs")) == 1


def test_a_check_that_calls_exit_is_an_error_like_any_other(world):
    world.add_type("exits", lambda config, context: sys.exit(3))
    world.write({"Exits": {"type": "exits"}})
    assert statuses(world.beat()) == {"Exits": ("error", "SystemExit: 3")}


def test_any_details_are_stored_and_cannot_overwrite_the_results_own_fields(either_world):
    details = {"load": 0.5, "nan": math.nan, "inf": [math.inf], "empty": "", "": b"x", "half": "a\ud800b"}
    details |= {"status": "ok", "checkName": "Other"}
    either_world.add_type("odd", lambda config, context: Result("alert", "odd", details))
    either_world.write({"Odd": {"type": "odd"}})
    either_world.beat()
    assert either_world.events(task="Odd")[0].metadata == {
        **{"checkName": "Odd", "checkType": "odd", "status": "alert", "severity": "medium"},
        **{"load": 0.5, "nan": None, "inf": [None], "empty": "", "": "b'x'", "half": "ab"},
    }


def test_a_huge_result_is_cut_to_fit(dynamodb_world):
    huge = Result.ok("\x1b[31mé" * 500_000, lines=["y" * 5000] * 500, count=7)
    dynamodb_world.add_type("huge", lambda config, context: huge)
    dynamodb_world.write({"Huge": {"type": "huge"}})
    dynamodb_world.beat()
    (event,) = dynamodb_world.events(task="Huge")
    assert event.summary == "é" * 299 + "…"
    assert (event.metadata["count"], event.metadata["truncated"]) == (7, True)
    assert len(json.dumps(event.metadata)) < 17_000


class LoginConfig(CheckConfig):
    password: Secret[str] = ""
    host: str = ""
    note: Editable[str] = ""


def test_secrets_reach_the_check_and_nothing_else(world, monkeypatch):
    def echo(config, context):
        assert config.host == "from-the-env"
        raise RuntimeError(f"{config.host} refused {config.password!r}")

    monkeypatch.setenv("HOST", "from-the-env")
    world.add_type("login", echo, LoginConfig)
    world.write({"Login": {"type": "login", "host": "${env:HOST}", "password": "typed\\plain"}})
    assert statuses(world.beat()) == {"Login": ("error", "RuntimeError: ******** refused '********'")}


def test_a_reference_in_an_editable_key_is_never_resolved(world, monkeypatch):
    monkeypatch.setenv("PRIVATE", "hidden")
    world.add_type("login", lambda config, context: Result.ok(config.note), LoginConfig)
    world.write({"Login": {"type": "login"}})
    world.beat()
    smuggled = Overrides(config={"note": "${env:PRIVATE}"})
    world.board.tasks.update("Login", lambda task: (replace(task.state, overrides=smuggled), []))
    assert statuses(world.beat(force=True)) == {"Login": ("ok", "${env:PRIVATE}")}


def test_an_edit_during_a_run_is_kept_with_the_result_and_causes_no_second_run(either_world):
    world, calls = either_world, []

    def edited_meanwhile(config, context):
        calls.append(1)
        overrides = Overrides(interval_ms=120_000)
        world.board.tasks.update("Task", lambda task: (replace(task.state, overrides=overrides), []))
        return Result.ok("done")

    world.add_type("edited", edited_meanwhile)
    world.write({"Task": {"type": "edited"}})
    world.beat()
    state = world.task("Task").state
    assert (calls, state.last_summary, state.due_at - world.clock()) == ([1], "done", 120_000)


def test_a_result_that_comes_after_its_lease_has_passed_on_is_dropped(either_world):
    world, answers = either_world, iter(["slow", "second"])

    def outlives_its_lease(config, context):
        if (answer := next(answers)) == "slow":
            world.clock.advance("2m")
            world.tick()
        return Result.ok(answer)

    world.add_type("slow", outlives_its_lease)
    world.write({"Task": {"type": "slow"}})
    assert world.beat().results == []
    assert [event.summary for event in world.events(task="Task")] == ["second"]


def test_after_a_crash_the_task_runs_once_its_lease_ends_and_the_session_is_stale(either_world):
    world = either_world
    world.write({"Task": FINE})
    die_holding_the_lease(world)
    world.clock.advance("59s")
    assert world.ran(force=True) == []
    world.clock.advance("31s")
    assert world.ran() == ["Task"]
    assert [session.status for session in world.board.sessions.page(9).items] == ["completed", "stale"]


def test_three_lost_leases_in_a_row_are_an_error(world):
    world.write({"Task": FINE})
    for _ in range(3):
        die_holding_the_lease(world)
        world.clock.advance("1m")
    assert statuses(world.beat())["Task"][0] == "error"
    assert statuses(world.beat(force=True))["Task"][0] == "ok"


def test_an_idle_tick_changes_nothing_but_the_time_of_the_last_tick(either_world):
    world = either_world
    world.write({"Task": FINE})
    world.beat()
    before, pulse = set(map(repr, world.board.table.scan())), world.board.pulse.get()
    world.clock.advance("1m")
    world.beat()
    assert len(set(map(repr, world.board.table.scan())) - before) == 1
    assert world.board.pulse.get() == replace(pulse, last_tick_at=world.clock())


@pytest.mark.parametrize("force", [False, True])
def test_what_cannot_finish_in_time_is_queued_once_and_run_by_a_worker(either_world, force):
    world = either_world
    world.write({"Quick": FINE | {"timeout_seconds": 5}, "Slow": FINE | {"timeout_seconds": 300}})
    if force:
        world.beat()
    report = world.tick(budget=Budget(55), force=force)
    assert (list(statuses(report)), report.queued) == (["Quick"], {"Slow"})
    world.clock.advance("1m")
    world.tick(budget=Budget(55))
    assert world.message_queue.messages == [Message("tasks", tasks=("Slow",), tick_at=report.at)]

    world.message_queue.send(list(world.message_queue.messages))
    world.work()
    assert len(world.events(task="Slow")) == 1 + force


@pytest.mark.parametrize(("interval", "delays"), [("30s", [30_000]), ("1m", [])])
def test_a_scheduled_tick_queues_another_only_for_a_task_that_needs_it(world, interval, delays):
    world.write({"Task": FINE | {"interval": interval}})
    world.clock.advance("45s")
    world.tick(follow_up=True)
    assert world.message_queue.delays == delays


def test_asking_twice_to_run_now_is_one_run(world):
    def asked_again_meanwhile(config, context):
        if context.task.state.run_request:
            run_now(world.runtime, "Task", actor="test")
        return Result.ok("done")

    world.add_type("asked", asked_again_meanwhile)
    world.write({"Task": {"type": "asked"}})
    world.beat()
    run_now(world.runtime, "Task", actor="test")
    assert [len(world.tick().results) for _ in range(2)] == [1, 0]
