"""A stack's tasks run on the stack, whichever command names it."""

import json
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
import urllib3
from click.testing import CliRunner

from infra.harness.stack import STACK_NAME
from ivy_heartbeat.app import wiring
from ivy_heartbeat.app.cli.main import cli
from ivy_heartbeat.app.operations.task_edits import request_run
from ivy_heartbeat.model.job import Message
from tests.api.client import HttpClient
from tests.servers.model import ModelServer
from tests.support import wait_until
from tests.world import markdown


@pytest.fixture
def ivy(harness, monkeypatch):
    """The command line in this process, with the stack's AWS."""
    for name, value in harness.user_environ().items():
        monkeypatch.setenv(name, value)
    return lambda *arguments: CliRunner().invoke(cli, list(map(str, arguments)), catch_exceptions=False)


@pytest.fixture
def marker(harness, tmp_path):
    """The stack has a task, a watch and a channel whose commands would make this file. It allows none."""
    path = tmp_path / "ran-here"
    command = f"touch {path}"
    tasks = {"Script": {"type": "custom", "command": command}, "Look": {"type": "watch", "command": command}}
    harness.put_checklist(markdown(tasks, channels={"agent": {"command": command}}))
    yield path
    assert not path.exists()


def by_table(harness):
    return ["--db", f"dynamodb://{harness.outputs['TableName']}", "--config", harness.outputs["ChecklistUri"]]


def steady(text):
    return re.sub(
        r"20\d\d-[\d:TZ-]+|\d+ ?ms|Ms\W+\d+|checklist\.md|IVY_HEARTBEAT\.md",
        "",
        text,
    )


def warnings(run):
    """Standard error without the notices of `terminal`, which a stack writes to its log."""
    return [line for line in steady(run.stderr).splitlines() if not line.startswith("Error (")]


def test_check_prints_the_same_for_a_stack_as_for_this_machine(harness, ivy, site, tmp_path):
    tasks = {
        "Up": {"type": "http", "url": site.url(), "group": "Web", "channels": []},
        "Down": {"type": "http", "url": site.url("/down"), "channels": []},
        "Off": {"type": "http", "url": site.url(), "enabled": False},
        "Later": {"type": "reminder", "message": "Tea", "at": "2199-01-01 09:00", "colour": "red"},
    }
    harness.put_checklist(markdown(tasks))
    (tmp_path / "checklist.md").write_text(markdown(tasks))
    for flags in (
        ["--dry-run"],
        ["--only", "Up", "--verbose"],
        [],
        ["--json"],
        ["--force", "--json", "--only", "Up", "--only", "Down"],
        ["--force", "--quiet", "--only", "Down"],
        ["--force", "--group", "web"],
        ["--only", "Upp", "--json"],
    ):
        here, there = (
            (run.exit_code, steady(run.stdout), warnings(run))
            for place in (["--config", tmp_path / "checklist.md"], ["--stack", STACK_NAME])
            for run in [ivy("check", *place, *flags)]
        )
        assert there == here, flags
        assert there[1]
        assert there[2]
    assert not [call for call in harness.calls("user") if call.operation.startswith("dynamodb:")]


def test_check_runs_no_command_here_and_fails_if_the_beat_does(harness, ivy, marker):
    run = ivy("check", "--stack", STACK_NAME)
    assert (run.exit_code, run.stdout.count("AllowCommands=true")) == (0, 2)
    assert ivy("check", "--stack", STACK_NAME, "--db", marker.with_name("x.db")).exit_code == 2

    harness.put_checklist("---\ntimezone: UTC\n")
    run = ivy("check", "--stack", STACK_NAME, "--json")
    assert (run.exit_code, "is not closed" in json.loads(run.stdout)["error"]) == (1, True)

    harness.aws("dynamodb").delete_table(TableName=harness.outputs["TableName"])
    run = ivy("check", "--stack", STACK_NAME)
    assert (run.exit_code, f"the beat of the stack {STACK_NAME} failed" in run.stderr) == (1, True)


def test_check_says_which_tasks_went_to_a_worker(harness, ivy, site):
    harness.put_checklist(markdown({"Slow": {"type": "http", "url": site.url(), "timeout_seconds": 100}}))
    lines = ivy("check", "--stack", STACK_NAME).stdout.splitlines()
    assert "Slow: handed to a worker" in lines[1]
    assert lines[-1] == "0 checked, 0 alerts, 1 queued, 0 skipped (not due)"


def test_no_other_way_in_runs_them_here(harness, ivy, marker, monkeypatch):
    harness.beat()
    for place in (["--stack", STACK_NAME], by_table(harness)):
        assert f"belong to the stack {STACK_NAME}" in ivy("watch", "preview", "Look", *place).stderr
    assert ivy("notify-test", "agent", "--stack", STACK_NAME).exit_code == 1
    for flags in (["--force"], ["--force", "--adopt"]):
        assert f"check --stack {STACK_NAME}" in ivy("check", *flags, *by_table(harness)).stderr

    monkeypatch.setenv("IVY_DB", by_table(harness)[1])
    local = wiring.open_local(wiring.Places())
    request_run(local.runtime, "Script", actor="test")
    local.runtime.message_queue.send([Message("tasks", tasks=("Script",))])
    local.message_queue.drain()
    assert harness.board().tasks.get("Script").state.run_count == 1
    monkeypatch.setenv("IVY_CONFIG", harness.outputs["ChecklistUri"])
    assert ivy("check").exit_code == 1


def test_serve_does_not_tick_and_has_the_stack_s_worker_do_run_now(harness, marker, home):
    harness.beat()
    command = [sys.executable, "-m", "ivy_heartbeat", "serve", "--stack", STACK_NAME, "--port", "0"]
    environ = harness.user_environ() | {"HOME": str(home), "IVY_API_TOKEN": "t" * 40}
    with subprocess.Popen(command, env=environ, stdout=subprocess.PIPE, text=True) as server:
        try:
            lines = [server.stdout.readline() for _ in range(6)]
            url = f"{lines[0].split()[-1]}/api/v1/brain/heartbeat/tasks/Script/run"
            reply = urllib3.request("POST", url, headers={"Authorization": f"Bearer {'t' * 40}"}, timeout=60)
        finally:
            server.terminate()
    assert (lines[-1], reply.status < 300) == ("Not ticking. Ctrl-C stops it.\n", True)
    assert "CheckWorkerFunction" in [delivery.function for delivery in harness.pump()]
    assert harness.board().tasks.get("Script").state.run_count == 2


def test_a_stack_s_backup_runs_on_the_machine_that_restores_it(harness, ivy, tmp_path):
    harness.put_checklist(markdown({"Memory": {"type": "memory_status"}}))
    harness.beat()
    ivy("backup", tmp_path / "ivy.jsonl", "--stack", STACK_NAME)
    here = ["--db", tmp_path / "here.db", "--config", harness.outputs["ChecklistUri"]]
    ivy("restore", tmp_path / "ivy.jsonl", *here)
    assert json.loads(ivy("check", "--force", "--json", *here).stdout)["checked"] == 1


def test_a_persona_s_answer_is_written_by_the_stack_s_worker_and_waited_for(harness, ivy):
    with ModelServer(write="Ciao!") as model, ThreadPoolExecutor(1) as pool:
        harness.put_checklist(markdown({"Personas": {"type": "persona"}}, model=model.settings()))
        harness.beat()
        HttpClient(harness.api_url, harness.api_token).create("/personas", {"name": "Ivy"})
        run = pool.submit(ivy, "persona", "say", "Ivy", "Hello", "--reply", "--stack", STACK_NAME)
        wait_until(harness.delayed_messages, seconds=60)
        assert not model.calls
        harness.pump()
        assert "Ivy: Ciao!" in run.result().stdout
