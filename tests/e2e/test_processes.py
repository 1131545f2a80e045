"""The command line as real processes: side by side, killed, interrupted, and on a terminal."""

import os
import pty
import signal
import subprocess
import sys
from collections import Counter
from pathlib import Path

import psutil
import pytest

from ivy_heartbeat.model.clock import system_clock
from tests.support import hear_signals, require, wait_until
from tests.world import markdown

IVY = [sys.executable, "-m", "ivy_heartbeat"]
# Runs until the test makes the file `go`, and no longer than a minute.
WAITS = "echo $$ >> started; for n in $(seq 600); do [ -e go ] && break; sleep 0.1; done"


def start(path, db, *flags, **options):
    options = {
        "preexec_fn": hear_signals,
        "stdout": subprocess.PIPE,
        "stderr": subprocess.PIPE,
        "text": True,
    } | options
    return subprocess.Popen([*IVY, "check", "--config", path, "--db", db, *flags], **options)


def lines(path):
    return path.read_text().split() if path.exists() else []


def test_eight_started_together_on_a_new_database_run_each_script_once(tmp_path):
    path = tmp_path / "checklist.md"
    path.write_text(
        markdown({f"Task {n}": {"type": "custom", "command": f"echo {n} >> ran"} for n in range(100)})
    )
    processes = [start(path, tmp_path / "new" / "ivy.db") for _ in range(8)]
    outputs = [process.communicate() for process in processes]

    assert [
        (process.returncode, errors) for process, (_, errors) in zip(processes, outputs, strict=True)
    ] == [(0, "")] * 8
    assert Counter(lines(tmp_path / "ran")) == Counter(map(str, range(100)))
    assert sum(output.count("✓") for output, _ in outputs) == 100


@pytest.fixture
def mid_run(world):
    """A process that has committed five results and is waiting on five scripts."""
    quick = {f"Quick {n}": {"type": "custom", "command": f"echo {n} >> quick"} for n in range(5)}
    slow = {f"Slow {n}": {"type": "custom", "command": WAITS, "timeout_seconds": 90} for n in range(5)}
    world.write(quick | slow)
    world.clock.now = system_clock()
    with start(world.path, world.db) as process:
        wait_until(lambda: len(world.events()) == 5 and len(lines(world.folder / "started")) == 5)
        world.clock.now = system_clock()
        yield process
        (world.folder / "go").touch()


def ran(world):
    return [result["item"]["name"] for result in world.cli_json("check")["results"]]


def test_after_kill_9_committed_results_stand_and_the_rest_run_when_their_leases_end(world, mid_run):
    mid_run.kill()
    mid_run.wait()
    (world.folder / "go").touch()
    assert ran(world) == []

    world.clock.advance("2m")
    assert ran(world) == [f"Slow {n}" for n in range(5)]
    assert sorted(lines(world.folder / "quick")) == list("01234")
    assert set(Counter(event.task for event in world.events()).values()) == {1}
    assert [agent["status"] for agent in world.cli_json("agent", "list", "--all")["items"]] == [
        "completed",
        "stale",
    ]


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_an_interrupt_ends_the_scripts_closes_the_session_and_frees_the_tasks(world, mid_run, stop):
    scripts = [psutil.Process(int(pid)) for pid in lines(world.folder / "started")]
    mid_run.send_signal(stop)
    assert "Traceback" not in mid_run.communicate()[1]
    assert mid_run.returncode == 1
    wait_until(lambda: not any(map(is_alive, scripts)), seconds=20)
    assert [session.status for session in world.board.sessions.page(9).items] == ["completed"]

    (world.folder / "go").touch()
    assert ran(world) == [f"Slow {n}" for n in range(5)]


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_a_terminal_gets_colour_and_a_progress_bar_and_a_pipe_gets_neither(world):
    world.write({"Task": {"type": "custom", "command": "sleep 0.3"}})
    assert not any("\x1b" in text or "Checking" in text for text in start(world.path, world.db).communicate())

    screen, terminal = pty.openpty()
    environment = os.environ | {"TERM": "xterm"}
    with start(world.path, world.db, "--force", stdout=terminal, stderr=terminal, env=environment):
        shown = b""
        while b"1 checked" not in shown:
            shown += os.read(screen, 4096)
    os.close(screen)
    os.close(terminal)
    assert "\x1b[32m✓" in shown.decode()
    assert "Checking" in shown.decode()


def test_a_local_beat_imports_neither_boto3_nor_the_libraries_of_checks_that_do_not_run(world):
    idle = {"enabled": False}
    world.write(
        {
            "Script": {"type": "custom", "command": "false"},
            "Mail": {"type": "email"} | idle,
            "Meetings": {"type": "calendar"} | idle,
        }
    )
    command = [sys.executable, "-v", *IVY[1:], "check", "--config", world.path, "--db", world.db]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert "import 'sqlite3'" in log
    heavy = ("boto3", "botocore", "aws_lambda_powertools", "icalendar", "imap_tools", "apprise", "rich")
    assert [name for name in heavy if f"import '{name}'" in log] == []


def test_an_alert_still_goes_out_when_the_output_cannot_be_written(world):
    require(Path("/dev/full").exists(), "this system has no /dev/full")
    world.write({"Script": {"type": "custom", "command": "false"}})
    with Path("/dev/full").open("w") as full:
        errors = start(world.path, world.db, stdout=full).communicate()[1]
    assert [text in errors for text in ("Alert: Script", "cannot write the output", "Traceback")] == [
        True,
        True,
        False,
    ]
