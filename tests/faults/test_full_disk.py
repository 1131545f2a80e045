import resource
import sqlite3
import subprocess
import sys

import pytest

from ivy_heartbeat.model.clock import system_clock
from tests.faults.simulation import SLOW, Simulation


@pytest.fixture
def connections(monkeypatch):
    """The SQLite connections that are opened from here on."""
    opened, connect = [], sqlite3.connect

    def connect_and_keep(*arguments, **options):
        opened.append(connect(*arguments, **options))
        return opened[-1]

    monkeypatch.setattr(sqlite3, "connect", connect_and_keep)
    return opened


@pytest.mark.parametrize("spare_pages", [0, 3, 8])
def test_a_database_that_cannot_grow_loses_and_doubles_nothing(connections, world, webhook, spare_pages):
    simulation = Simulation(world, webhook, threads=128)
    simulation.write({f"Task {number}": SLOW if number % 2 else {} for number in range(20)})
    simulation.minute()
    [database] = connections  # the limit belongs to the connection
    [pages] = database.execute("PRAGMA page_count").fetchone()
    database.execute(f"PRAGMA max_page_count = {pages + spare_pages}")
    for minute in range(6):
        simulation.failing = set() if minute % 2 else set(simulation.tasks)
        simulation.minute()
    assert len(simulation.results("Task 0")) < 7

    database.execute("PRAGMA max_page_count = 1000000")
    simulation.verify()


def test_on_a_full_disk_check_fails_plainly_and_the_next_run_catches_up(world):
    names = [f"Task {number}" for number in range(30)]
    world.write({name: {"type": "custom", "command": "exit 1"} for name in names})
    command = [sys.executable, "-B", "-m", "ivy_heartbeat", "check", "--config", world.path, "--db", world.db]

    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (150_000, 150_000))

    full = subprocess.run(command, preexec_fn=limit_files, capture_output=True, text=True)
    assert full.returncode == 1
    assert f"cannot use the database {world.db}" in full.stderr
    assert "Traceback" not in full.stderr

    world.clock.now = system_clock()
    world.clock.advance("2m")
    after = world.cli("check")
    assert after.exit_code == 0
    for name in names:
        assert len(world.events(task=name)) == 1
        assert f"Alert: {name} –" in full.stderr + after.stderr
