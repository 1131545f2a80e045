"""The commands around `check`."""

import json

import pytest
from click.testing import CliRunner

from ivy_heartbeat.app.cli.main import COMMANDS, cli
from ivy_heartbeat.blackboard import records as paging
from ivy_heartbeat.blackboard.activity import new_event
from tests.aws import create_table
from tests.world import markdown

UP, DOWN = {"type": "custom", "command": "echo up"}, {"type": "custom", "command": "echo down; exit 1"}


def ivy(*arguments):
    return CliRunner().invoke(cli, list(map(str, arguments)), catch_exceptions=False)


def test_init_writes_a_checklist_that_runs_and_never_overwrites_one(home):
    assert ivy("init").exit_code == 0
    names = [each["item"]["name"] for each in json.loads(ivy("-j", "check").stdout)["results"]]
    assert names == ["system_health", "memory_status", "log_anomalies", "self_reflection"]
    assert (home / ".pai/ivy-heartbeat.db").exists()

    (home / ".pai/IVY_HEARTBEAT.md").write_text("mine")
    assert "left as it is" in ivy("init").stdout
    assert (home / ".pai/IVY_HEARTBEAT.md").read_text() == "mine"


def test_each_checklist_gets_a_database_of_its_own(home, monkeypatch):
    for name in ("a.md", "b.md"):
        (home / name).write_text(markdown({"Task": UP}))
        monkeypatch.setenv("IVY_CONFIG", str(home / name))
        assert "1 checked" in ivy("check").stdout
    assert len(list(home.glob(".pai/*.db"))) == 2


@pytest.mark.parametrize("command", ["check --dry-run", "validate", "status", "observe", "agent list"])
def test_commands_that_only_read_create_nothing(home, command):
    (home / "a.md").write_text(markdown({"Task": UP}))
    assert ivy(*command.split(), "--config", home / "a.md").exit_code == 0
    assert [path.name for path in home.iterdir()] == ["a.md"]


@pytest.mark.parametrize("command", [[], *([name] for name in COMMANDS if name not in ("agent", "persona"))])
def test_help_has_examples(command):
    assert f"Examples:\n    ivy-heartbeat {''.join(command)}" in ivy(*command, "--help").stdout


@pytest.mark.parametrize(
    "command", ["chek", "check --forse", "push", "observe --since lately", "observe --events --heartbeats"]
)
def test_wrong_usage_exits_with_2(command):
    assert ivy(*command.split()).exit_code == 2


def test_a_failed_run_exits_with_1_and_still_prints_json(world):
    world.write({"Task": UP})
    run = world.cli("check", "--json", "--db", world.path)
    assert (run.exit_code, json.loads(run.stdout)["ok"]) == (1, False)
    assert "not a database" in run.stderr


def test_validate_says_where_what_and_what_to_do(world):
    world.write({"Site": UP})
    assert world.cli("validate").exit_code == 0
    world.write({"Site": UP | {"interval_minute": 5}})
    run = world.cli("validate")
    assert run.exit_code == 1
    assert run.stdout.startswith(
        "checklist.md:5  \"Site\": unknown key 'interval_minute'. Did you mean 'interval_minutes'?"
    )


def test_status_shows_the_pulse_the_checklist_in_use_trouble_first_and_lateness(either_world):
    world = either_world
    world.write({"Up": UP, "Down": DOWN})
    world.cli("check")
    world.clock.advance("2m")
    assert world.cli("status").stdout.splitlines() == [
        "Heartbeat:  Running (last tick 2m ago, 1 beat)",
        "Schedule:   on time",
        f"Checklist:  {world.path}",
        f"Blackboard: {world.db}",
        "",
        "Tasks",
        "  ⚠ Down: alert (down) 2m ago; every 1h, next in 58m",
        "  ✓ Up: ok (up) 2m ago; every 1h, next in 58m",
        "",
        "Open incidents",
        "  Down: open for 2m, 1 failure in a row",
    ]
    world.clock.advance("68m")
    status = world.cli_json("status")
    assert (status["running"], status["lateMs"]) == (False, 600_000)


def test_observe_filters(either_world):
    world = either_world
    world.write({"Up": UP, "Down": DOWN})
    for _ in range(2):
        world.cli("check")
        world.clock.advance("1h")
    first = world.cli_json("agent", "list", "--all")["items"][-1]["session_id"]

    def seen(*flags):
        return [item["timestamp"][11:13] for item in world.cli_json("observe", *flags)["items"]]

    assert seen() == ["10", "10", "09", "09"]
    assert seen("--check", "Up") == ["10", "09"]
    assert seen("--session", first) == ["09", "09"]
    assert seen("--since", "2026-02-03T10:30+01:00") == ["10", "10"]
    assert seen("--type", "other") == []
    assert seen("--heartbeats", "--limit", 4) == ["10", "10", "10", "09"]
    assert seen("--heartbeats", "--session", first) == ["09", "09", "09"]


@pytest.fixture
def stack(aws):
    aws("s3").create_bucket(Bucket="lists")
    outputs = {
        "TableName": create_table(aws("dynamodb")),
        "ChecklistUri": "s3://lists/IVY_HEARTBEAT.md",
        "SecretsPrefix": "/ivy/",
        "AllowCommands": "false",
    }
    template = {
        "Resources": {"MessageQueue": {"Type": "AWS::SQS::Queue"}},
        "Outputs": {key: {"Value": value} for key, value in outputs.items()},
    }
    aws("cloudformation").create_stack(StackName="ivy", TemplateBody=json.dumps(template))
    return "ivy"


def test_push_warns_of_a_rendered_page(stack, home):
    page = {"type": "watch", "page": "https://example.org"}
    (home / "a.md").write_text(markdown({"Plain": page, "Drawn": page | {"render": True}}))
    run = ivy("push", "--stack", stack, "--config", home / "a.md")
    assert (run.exit_code, "\"Drawn\": 'render' needs a browser" in run.stderr) == (0, True)
    assert '"Plain"' not in run.stderr


def test_push_uploads_a_sound_checklist_and_warns_of_what_cannot_work_on_lambda(stack, aws, home):
    assert json.loads(ivy("status", "--stack", stack, "--json").stdout)["checklistSource"] == "bundled"
    aws("ssm").put_parameter(Name="/ivy/THERE", Value="x", Type="SecureString")
    headers = {"A": "${env:THERE}", "B": "${env:ABSENT}", "C": "${file:key}"}
    path = home / "a.md"
    path.write_text(
        markdown({"Script": UP, "Site": {"type": "http", "url": "https://example.org", "headers": headers}})
    )

    run = ivy("push", "--stack", stack, "--config", path)
    assert run.exit_code == 0
    assert [word in run.stderr for word in ("AllowCommands", "/ivy/ABSENT", "${file:key}", "THERE")] == [
        *(True, True, True, False)
    ]
    status = json.loads(ivy("status", "--stack", stack, "--json").stdout)
    assert (status["checklistSource"], len(status["tasks"])) == ("s3://lists/IVY_HEARTBEAT.md", 2)


def test_push_uploads_nothing_that_has_problems(stack, aws, home):
    (home / "a.md").write_text(markdown({"Odd": {"type": "fax"}}))
    assert ivy("push", "--stack", stack, "--config", home / "a.md").exit_code == 1
    assert aws("s3").list_objects_v2(Bucket="lists")["KeyCount"] == 0


def test_an_unknown_stack_is_named(aws):
    run = ivy("status", "--stack", "nope")
    assert (run.exit_code, "cannot look up the stack nope" in run.stderr) == (1, True)


def test_the_bundled_checklist_does_not_nag_about_a_task_that_keeps_failing(world):
    world.cli("init")
    world.path.write_text(world.path.read_text() + markdown({"Meetings": {"type": "calendar"}}))
    told = ""
    for _ in range(27):
        told += world.cli("check").stderr
        world.clock.advance("5m")
    assert (told.count("Meetings"), "log_anomalies" in told) == (1, False)


def test_a_mistyped_command_gets_a_suggestion(world):
    run = world.cli("chekc")
    assert run.exit_code == 2
    assert "No such command 'chekc'. Did you mean 'check'?" in run.output


def test_observe_finds_an_event_behind_any_number_of_others(world, monkeypatch):
    monkeypatch.setattr(paging, "MAX_PAGES", 1)  # so that a search pauses after 1,000 events, not 100,000
    now = world.clock()
    events = [
        new_event("common" if age % 1200 else "rare", "", now - age, actor="test") for age in range(2500)
    ]
    world.board.commit_separately(map(world.board.events.put, events))
    assert world.cli_json("observe", "--type", "rare")["count"] == 3
    assert world.cli_json("observe", "--type", "rare", "--limit", "2")["count"] == 2
    assert len(world.cli("observe", "--csv").stdout.splitlines()) == 2501


def test_the_log_gives_a_mute_s_end_in_the_checklist_s_time_zone(world):
    world.write({"Site": UP}, timezone="Asia/Tokyo")
    world.beat()
    world.cli("mute", "Site", "--for", "2h")
    (event,) = world.cli_json("observe", "--type", "muted")["items"]
    assert event["summary"] == "Site: muted for 2h, until Tue 3 Feb 2026 20:00 (Asia/Tokyo)"
