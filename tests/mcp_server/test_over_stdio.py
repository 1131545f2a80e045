"""The SDK's client starts the real command and uses every tool, on SQLite and on a stack in moto."""

import functools
import json
import subprocess
import sys

import boto3
import pytest
from moto.server import ThreadedMotoServer

from ivy_heartbeat.checklist.sources import S3Source, read_guide
from ivy_heartbeat.model.clock import system_clock
from ivy_heartbeat.model.record import replace
from tests.aws import create_table
from tests.mcp_server.assistant import over_stdio
from tests.world import World


def write_checklist(world):
    world.clock.now = system_clock()
    (world.folder / "news.txt").write_text("Tickets are on sale")
    tasks = {
        "Backup": {"type": "custom", "command": "echo no backup today; exit 1"},
        "Tickets": {"type": "watch", "file": str(world.folder / "news.txt"), "contains": "on sale"},
    }
    world.write(tasks, timezone="Asia/Tokyo")


def use_the_other_tools(assistant):
    """Uses every tool but `run_task`, once both tasks have run."""
    pulse = assistant.call("pulse")
    assert [(each["task"], each["openedAt"][-6:]) for each in pulse["incidents"]] == [("Backup", "+09:00")]
    assert "no backup today" in pulse["heart"]
    news = assistant.call("changes")
    assert {(each["kind"], each["task"]) for each in news["changes"]} == {
        ("incident_opened", "Backup"),
        ("finding", "Tickets"),
    }
    assert assistant.call("changes", cursor=news["cursor"])["changes"] == []
    assert [each["status"] for each in assistant.call("task_log", name="Backup", limit=1)["results"]] == [
        "alert"
    ]
    assert assistant.call("mute", name="Backup", duration="2h")["mutedUntil"] > pulse["now"]

    entry = assistant.call("remember", topic="Diet", content="Allergic to peanuts")["entry"]
    assert assistant.call("recall", query="peanuts?")["entries"] == [entry]
    assistant.call("forget", id=entry["id"])
    assert assistant.call("recall", query="peanuts?")["entries"] == []

    reminder = assistant.call("remind", when="tomorrow 9:00", message="Call the dentist")["reminder"]
    assert reminder["at"].endswith("T09:00:00+09:00")
    assert assistant.call("list_reminders")["reminders"] == [reminder]
    assistant.call("cancel_reminder", id=reminder["id"])
    assert "no reminder" in assistant.refusal("cancel_reminder", id=reminder["id"])

    assert assistant.text("checklist_guide") == read_guide()
    assert assistant.call("validate_checklist", text="## Up\n```yaml\ntype: system_health\n```")["ok"]
    assert assistant.used == assistant.tools().keys()


def test_every_tool_on_a_laptop_where_nothing_ticks(world):
    write_checklist(world)
    with over_stdio("--config", world.path, "--db", world.db, "--debug") as assistant:
        runs = [assistant.call("run_task", name=name) for name in ("Backup", "Tickets")]
        assert [(run["state"], run["status"]) for run in runs] == [("finished", "alert"), ("finished", "ok")]
        assert "No tick has run" in assistant.call("pulse")["warning"]
        use_the_other_tools(assistant)


@pytest.fixture
def stack(tmp_path, monkeypatch):
    """A world on the table and checklist of a stack named ivy, in a moto that other processes can reach."""
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{server.get_host_and_port()[1]}")
    # Clients with boto3's long timeouts, since moto loads each service at its first request.
    aws, location = functools.cache(boto3.Session().client), "s3://ivy-over-mcp/checklist.md"
    table = create_table(aws("dynamodb"), "ivy-over-mcp")
    template = {
        "Resources": {"Bucket": {"Type": "AWS::S3::Bucket", "Properties": {"BucketName": "ivy-over-mcp"}}},
        "Outputs": {"TableName": {"Value": table}, "ChecklistUri": {"Value": location}},
    }
    aws("cloudformation").create_stack(StackName="ivy", TemplateBody=json.dumps(template))
    world = World(tmp_path, f"dynamodb://{table}", aws)
    write_checklist(world)
    aws("s3").put_object(Bucket="ivy-over-mcp", Key="checklist.md", Body=world.path.read_bytes())
    world.runtime = replace(world.runtime, source=S3Source(location, aws))
    yield world
    aws("s3").delete_object(Bucket="ivy-over-mcp", Key="checklist.md")
    aws("cloudformation").delete_stack(StackName="ivy")
    aws("dynamodb").delete_table(TableName=table)
    server.stop()


def test_every_tool_on_a_stack_whose_own_tick_does_the_running(stack):
    stack.beat()
    with over_stdio("--stack", "ivy") as assistant:
        assert assistant.call("run_task", name="Backup")["state"] == "queued"
        use_the_other_tools(assistant)
    assert stack.task("Backup").state.run_count == 1
    stack.clock.now = system_clock()
    assert stack.ran() == ["Backup"]


def test_without_the_extra_the_command_says_what_to_install():
    program = "import sys; sys.modules['mcp'] = None; from ivy_heartbeat.app.cli.main import main; main()"
    ended = subprocess.run([sys.executable, "-c", program, "mcp", "--json"], capture_output=True, text=True)
    assert (ended.returncode, ended.stdout) == (1, "")
    assert "pip install 'ivy-heartbeat[mcp]'" in ended.stderr
