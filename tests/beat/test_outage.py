"""When ticks themselves fail, the user is told once, and `status` says why."""

import contextlib
import resource
import sqlite3
import subprocess
import sys

import pytest

from ivy_heartbeat.blackboard import sqlite
from ivy_heartbeat.blackboard.table import BlackboardError
from tests.servers.http import HttpServer, Reply

TASKS = {"Task": {"type": "custom", "command": "true", "interval": "1m"}}


@pytest.fixture
def hook():
    with HttpServer({"/": Reply()}) as server:
        yield server


def write(world, hook, **settings):
    world.write(TASKS, channels={"ops": {"webhook": hook.url()}}, defaults={"channels": ["ops"]}, **settings)


def heard(hook):
    return [(request.json()["kind"], request.json()["check"]) for request in hook.requests]


@contextlib.contextmanager
def locked(world):
    with contextlib.closing(sqlite3.connect(world.db, isolation_level=None)) as other:
        other.execute("BEGIN IMMEDIATE")
        yield


def check(world):
    """A minute later, in a new runtime, as cron would start it."""
    world.clock.advance("1m")
    return world.cli("check")


@pytest.fixture(autouse=True)
def impatient(monkeypatch, tmp_path):
    monkeypatch.setattr(sqlite, "BUSY_SECONDS", 0.05)
    monkeypatch.setenv("TMPDIR", str(tmp_path))


def test_a_database_that_stays_locked_is_told_once_and_so_is_its_end(world, hook):
    write(world, hook)
    check(world)
    with locked(world):
        assert [check(world).exit_code for _ in range(3)] == [1, 1, 1]
        assert heard(hook) == [("alert", "heartbeat")]
        status = world.cli_json("status")
        assert not status["running"] and "database is locked" in status["failure"]
        assert "Failing (cannot use the database" in world.cli("status").stdout
    check(world)
    check(world)
    assert heard(hook) == [("alert", "heartbeat"), ("recovered", "heartbeat")]
    assert world.cli_json("status")["running"]


def test_it_waits_for_the_end_of_quiet_hours(world, hook):
    write(world, hook, quiet_hours="09:00-09:03", timezone="UTC")
    check(world)
    with locked(world):
        check(world)
        assert heard(hook) == []
        check(world)
    assert heard(hook) == [("alert", "heartbeat")]


def test_a_disk_too_full_to_open_the_database_is_told(world, hook):
    write(world, hook)
    # -B, or Python would leave cut bytecode files behind.
    command = [sys.executable, "-B", "-m", "ivy_heartbeat", "check", "--config", world.path, "--db", world.db]
    subprocess.run(command, check=True, capture_output=True)
    for _ in range(2):
        full = subprocess.run(
            command,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096)),
            capture_output=True,
            text=True,
        )
        assert (full.returncode, "Traceback" in full.stderr) == (1, False), full.stderr
    assert heard(hook) == [("alert", "heartbeat")]


@pytest.mark.parametrize("error", [BlackboardError("throttled"), ZeroDivisionError()])
def test_any_other_failure_is_told_at_the_third_in_a_row(either_world, hook, monkeypatch, error):
    world = either_world
    write(world, hook)

    def ticks(count):
        with monkeypatch.context() as patch:
            patch.setattr(world.board, "waking", lambda until: (_ for _ in ()).throw(error))
            for _ in range(count):
                world.clock.advance("1m")
                with pytest.raises(type(error)):
                    world.beat()

    ticks(2)
    world.beat()
    ticks(2)
    assert heard(hook) == []
    ticks(3)
    assert heard(hook) == [("alert", "heartbeat")]
    assert world.cli_json("status")["failure"] in ("throttled", "unexpected ZeroDivisionError")
    world.beat()
    assert heard(hook) == [("alert", "heartbeat"), ("recovered", "heartbeat")]
