import copy
import signal
import socket
import threading

import pytest

from ivy_heartbeat.app import server as ticker
from ivy_heartbeat.app.server import serving
from ivy_heartbeat.blackboard.table import BlackboardError
from ivy_heartbeat.model.record import replace
from ivy_heartbeat.model.result import Result
from tests.api.client import HEARTBEAT, TOKEN, HttpClient, task_path
from tests.server.process import serve_process
from tests.support import wait_until
from tests.world import markdown

QUICK = {"type": "quick", "interval": "1m"}


@pytest.fixture(autouse=True)
def fast_ticks(world, monkeypatch):
    monkeypatch.setattr(ticker, "HALF_MINUTE", 10)
    world.add_type("quick", lambda config, context: Result.ok("done"))


def save(world, tasks):
    """In one step, so that no tick reads half a file."""
    draft = world.path.with_suffix(".draft")
    draft.write_text(markdown(tasks))
    draft.replace(world.path)


def runs(api, name):
    return len(api.get(f"{HEARTBEAT}/log", checkName=name)["entries"])


def task_names(api):
    return [task["name"] for task in api.get(f"{HEARTBEAT}/tasks")["tasks"]]


def test_a_slow_check_holds_up_no_other_and_runs_once(world):
    started, finish = [], threading.Event()
    world.add_type("slow", lambda config, context: (started.append(1), finish.wait(60), Result.ok("late"))[2])
    save(world, {"Slow": {"type": "slow", "timeout_seconds": 600}, "Quick": QUICK})
    with serving(world.runtime, TOKEN) as url:
        api = HttpClient(url)
        for count in (1, 2, 3):
            wait_until(lambda: runs(api, "Quick") == count)  # noqa: B023
            world.clock.advance("1m")
        assert runs(api, "Slow") == 0
        finish.set()
        wait_until(lambda: runs(api, "Slow"))
    assert started == [1]


def test_a_checklist_that_comes_late_or_changes_is_picked_up(world, caplog):
    with serving(world.runtime, TOKEN) as url:
        api = HttpClient(url)
        assert task_names(api) == []
        save(world, {"First": QUICK})
        wait_until(lambda: runs(api, "First"))
        save(world, {"Second": QUICK | {"severty": "low"}})
        wait_until(lambda: runs(api, "Second"))
        assert task_names(api) == ["Second"]
    assert caplog.text.count(str(world.path)) == 1
    assert caplog.text.count("severty") == 1


def test_without_the_tick_the_checklist_is_kept_loaded_and_nothing_runs(world):
    save(world, {"First": QUICK})
    with serving(world.runtime, TOKEN, tick=False) as url:
        api = HttpClient(url)
        assert task_names(api) == ["First"]
        save(world, {"Second": QUICK})
        wait_until(lambda: task_names(api) == ["Second"])
        assert api.get(f"{HEARTBEAT}/status")["running"] is False
    assert world.events() == []


@pytest.mark.parametrize(
    ("failure", "logged"),
    [(BlackboardError("the disk is full"), "disk is full"), (KeyError("s3cret"), "KeyError")],
)
def test_a_failing_tick_is_logged_once_and_the_ticks_go_on(world, monkeypatch, caplog, failure, logged):
    save(world, {"Quick": QUICK})
    failures, update = [copy.copy(failure) for _ in range(4)], world.board.pulse.update

    def failing(change):
        if failures:
            raise failures.pop()
        return update(change)

    monkeypatch.setattr(world.board.pulse, "update", failing)
    monkeypatch.setattr(ticker, "MAX_TICKS_AT_ONCE", 1)
    with serving(world.runtime, TOKEN) as url:
        wait_until(lambda: runs(HttpClient(url), "Quick"))
    assert (caplog.text.count(logged), "s3cret" in caplog.text) == (1, False)


def test_leaving_frees_the_port_though_a_client_is_still_connected(world):
    save(world, {"Quick": QUICK})
    with serving(world.runtime, TOKEN) as url:
        port = int(url.rpartition(":")[2])
        idle = socket.create_connection(("127.0.0.1", port))
    with idle, serving(replace(world.runtime, stopping=threading.Event()), TOKEN, port=port) as again:
        assert task_names(HttpClient(again)) == ["Quick"]


@pytest.mark.parametrize(("stop", "asked_for"), [(signal.SIGINT, False), (signal.SIGTERM, True)])
def test_a_stop_in_the_middle_of_a_check_leaves_no_lease_or_open_session(world, stop, asked_for):
    save(world, {"Slow": {"type": "custom", "command": "touch started; sleep 300", "timeout_seconds": 600}})
    with serve_process(world.folder, "--db", world.db, *["--no-tick"] * asked_for) as served:
        if asked_for:
            served.api.expect(202, "POST", task_path("Slow") + "/run")
        wait_until((world.folder / "started").exists)
        served.process.send_signal(stop)
        assert served.process.wait(60) == 0
    assert (world.folder / "serve.log").read_text() == ""
    assert (world.task("Slow").state.lease, world.task("Slow").state.last_status) == (None, None)
    assert [session.status for session in world.board.sessions.page(10).items] == ["completed"]


def test_the_token_and_the_edits_outlast_a_restart_and_the_token_is_never_printed(tmp_path):
    (tmp_path / "checklist.md").write_text(markdown({"Backup": {"type": "ping"}}))
    with serve_process(tmp_path) as first:
        first.api.put(task_path("Backup"), {"intervalMs": 120_000})
    assert first.announced["url"].startswith("http://127.0.0.1:")
    assert first.announced["token"] == str(tmp_path / ".pai/ivy-heartbeat.token")
    assert first.api.token not in str(first.announced) + (tmp_path / "serve.log").read_text()
    with serve_process(tmp_path) as second:
        assert HttpClient(second.api.url, first.api.token).task("Backup")["intervalMs"] == 120_000
    with serve_process(tmp_path, IVY_API_TOKEN="my-own") as third:
        assert third.api.task("Backup")["overridden"]
        HttpClient(third.api.url, first.api.token).send("GET", task_path("Backup")).refusal(401)


def test_a_port_in_use_is_named(world):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        failed = world.cli("serve", "--port", port)
    assert failed.exit_code == 1
    assert f"cannot listen on 127.0.0.1 port {port}: Address already in use" in failed.stderr


def test_a_blackboard_of_another_checklist_is_refused_at_the_start(world):
    save(world, {"Quick": QUICK})
    world.beat()
    failed = world.cli("serve", "--port", 0, "--config", world.folder / "other.md")
    assert (failed.exit_code, "--adopt" in failed.stderr) == (1, True)


def test_a_token_that_no_header_can_carry_is_refused_at_the_start(world, monkeypatch):
    monkeypatch.setenv("IVY_API_TOKEN", "pässword")
    assert "plain ASCII" in world.cli("serve", "--port", 0).stderr
