"""A wrong clock, a frozen process, and a process that is short of descriptors or memory."""

import dataclasses
import json
import resource
import signal
import subprocess
import sys
import time

import pytest

from ivy_heartbeat.app.operations.task_edits import edit_task, run_now
from ivy_heartbeat.beat.evaluate import PAUSE_SECONDS
from ivy_heartbeat.beat.runtime import Budget
from ivy_heartbeat.model.errors import OutOfResources
from ivy_heartbeat.model.record import replace
from ivy_heartbeat.model.result import Result

FINE = {"type": "custom", "command": "true", "interval": "1m"}


def summaries(world):
    return [event.summary for event in world.events()]


def saying(world):
    """A task whose result is whatever `world.word` is at the time."""
    world.add_type("say", lambda config, context: Result.ok(world.word))
    world.write({"Task": {"type": "say", "interval": "1m"}})

    def beat(word, time):
        world.word = word
        world.clock.set(time)
        assert world.ran() == ["Task"]

    return beat


def test_a_tick_with_the_clock_a_year_ahead_deletes_nothing_and_does_not_sort_first(either_world):
    beat = saying(either_world)
    beat("before", "2026-02-03T09:00:00")
    beat("wrong", "2027-02-03T09:01:00")
    beat("still wrong", "2027-02-03T09:02:00")
    beat("after", "2026-02-03T09:03:00")
    assert summaries(either_world) == ["after", "still wrong", "wrong", "before"]
    now, board = either_world.clock(), either_world.board
    assert max(session.started_at for session in board.sessions.page(10).items) == now
    memories = board.memories.page(10, routine=True).items
    assert (len(memories), max(memory.created_at for memory in memories)) == (4, now)


def test_memory_status_prunes_nothing_by_a_clock_that_is_a_year_ahead(world):
    world.write({"Memories": {"type": "memory_status"}})
    world.beat()
    world.clock.advance("365d")
    assert world.beat().results[0].result.details["pruned"] == 0


def test_a_clock_that_is_wrongly_behind_redates_no_history(world):
    beat = saying(world)
    beat("first", "2026-02-03T09:00:00")
    beat("after a weekend", "2026-02-06T09:00:00")
    times = [event.at for event in world.events()]
    beat("wrong", "2025-02-06T09:01:00")
    beat("after", "2026-02-06T09:02:00")
    assert [event.at for event in world.events()][1:] == times


def test_after_a_long_absence_old_records_are_deleted_in_the_end(world):
    beat = saying(world)
    beat("old", "2026-02-03T09:00:00")
    world.word = "new"
    world.clock.advance("32d")
    for _ in range(17):
        world.beat()
        world.clock.advance("1d")
    assert not any('"old"' in item.data for item in world.board.table.scan())


@pytest.mark.parametrize("dry_run", [False, True])
def test_a_new_task_runs_at_once_though_the_minute_turns_while_the_checklist_loads(world, dry_run):
    class SlowSource(type(world.runtime.source)):
        def read(self, *arguments):
            world.clock.set("2026-02-03T09:01:00.200")
            return super().read(*arguments)

    world.write({"New": FINE})
    world.clock.set("2026-02-03T09:00:59.900")
    world.runtime = replace(world.runtime, source=SlowSource(world.path))
    report = world.beat(dry_run=dry_run)
    assert ([each.reason for each in report.decisions], len(report.results)) == (["never run"], not dry_run)


def test_a_beat_whose_tasks_all_go_to_workers_is_counted_once(world):
    world.write({"Long": FINE | {"timeout_seconds": 300}})
    assert world.beat(budget=Budget(55)).queued == {"Long"}
    assert (len(world.events()), world.board.pulse.get().beat_count) == (1, 1)


def test_only_may_be_given_twice(world):
    world.write({"A": FINE, "B": FINE, "C": FINE})
    reply = world.cli_json("check", "--only", "C", "--only", "A")
    assert [each["item"]["name"] for each in reply["results"]] == ["A", "C"]
    assert "'D'" in world.cli("check", "--only", "A", "--only", "D").stderr


def test_an_edit_made_while_a_ping_task_runs_holds(world):
    ping = world.runtime.checks["ping"]

    def edited_meanwhile(config, context):
        world.runtime.checks["ping"] = ping
        edit_task(world.runtime, "Job", actor="test", interval_ms=300_000)
        return ping.evaluate(config, context)

    world.runtime.checks["ping"] = dataclasses.replace(ping, evaluate=edited_meanwhile)
    world.write({"Job": {"type": "ping", "interval": "7d", "grace": "1m"}})
    world.beat()
    world.clock.advance("7m")
    assert [each.result.status for each in world.beat().results] == ["alert"]


def test_run_now_runs_a_ping_task_outside_its_active_hours(world):
    world.write({"Job": {"type": "ping", "interval": "1d", "active_hours": "20:00-21:00"}})
    world.beat()
    run_now(world.runtime, "Job", actor="test")
    assert world.ran() == ["Job"]


def test_a_shortage_runs_fewer_at_once_and_blames_no_task(world):
    running = []

    def needs_room(config, context):
        running.append(context.task.name)
        try:
            crowded = len(running) > 10
            time.sleep(0.02)
            if crowded:
                raise OutOfResources("no descriptors")
            return Result.ok("fine")
        finally:
            running.remove(context.task.name)

    world.add_type("hungry", needs_room)
    world.runtime = replace(world.runtime, threads=64)
    world.write({f"Task {number}": {"type": "hungry"} for number in range(64)})
    world.beat()
    assert summaries(world) == ["fine"] * 64


def test_a_shortage_that_lasts_is_an_error_in_the_end(world):
    def starved(config, context):
        raise OutOfResources("no descriptors")

    world.add_type("hungry", starved)
    world.write({"Task": {"type": "hungry"}})
    assert [each.result.status for each in world.beat().results] == ["error"]


def check_command(world):
    return [
        sys.executable,
        "-m",
        "ivy_heartbeat",
        "check",
        "--json",
        "--config",
        world.path,
        "--db",
        world.db,
    ]


@pytest.mark.parametrize(
    ("limit", "value"),
    [(resource.RLIMIT_NOFILE, 256), (resource.RLIMIT_AS, 1000 * 2**20)],
    ids=["files", "memory"],
)
def test_three_hundred_tasks_under_a_hard_limit_all_pass(world, limit, value):
    world.write({f"Task {number}": FINE | {"command": "sleep 0.05"} for number in range(300)})
    done = subprocess.run(
        check_command(world),
        preexec_fn=lambda: resource.setrlimit(limit, (value, value)),
        capture_output=True,
    )
    reply = json.loads(done.stdout)
    assert (done.returncode, reply["checked"], reply["alerts"], reply["errors"]) == (0, 300, 0, 0)
    assert b"Traceback" not in done.stderr


def test_a_frozen_process_runs_its_tasks_again_and_blames_none(world):
    # The first run outlasts its timeout, as any would across a closed lid. The second is quick.
    script = "if [ -e started ]; then exit 0; fi; touch started; sleep 60"
    world.write({"Task": FINE | {"command": script, "timeout_seconds": 3}})
    with subprocess.Popen(check_command(world), stdout=subprocess.PIPE) as process:
        while not (world.folder / "started").exists():
            assert process.poll() is None
            time.sleep(0.01)
        process.send_signal(signal.SIGSTOP)
        time.sleep(PAUSE_SECONDS + 0.5)
        process.send_signal(signal.SIGCONT)
        reply = json.loads(process.communicate()[0])
    assert [each["status"] for each in reply["results"]] == ["ok"]
