"""`ivy-heartbeat check`, through the command line, on both backends."""

import re

import pytest

from ivy_heartbeat.beat import runner
from ivy_heartbeat.beat.check_types import Registry
from ivy_heartbeat.checks import http
from ivy_heartbeat.checks.base import CheckType
from tests.world import markdown


def script(line, **keys):
    return {"type": "custom", "command": line, **keys}


THREE = {
    "Calendar Conflicts": script("echo no conflicts found"),
    "Important Emails": script("echo 2 unread", severity="high"),
    "Custom Health": script("echo disk usage 92%; exit 1"),
}


def items(world, *arguments):
    reply = world.cli_json(*arguments)
    assert (reply["ok"], reply["count"]) == (True, len(reply["items"]))
    return reply["items"]


def test_three_due_tasks_all_run_and_are_recorded_as_heartbeats_and_events(either_world):
    world = either_world
    world.write(THREE)
    assert world.cli("check").exit_code == 0

    (agent,) = items(world, "agent", "list", "--all")
    assert agent == {
        "session_id": agent["session_id"],
        "agent_name": "ivy-heartbeat",
        "project": "heartbeat-check",
        "status": "completed",
        "started_at": "2026-02-03T09:00:00Z",
        "last_seen_at": "2026-02-03T09:00:00Z",
    }
    events = {event["summary"]: event for event in items(world, "observe", "--events")}
    assert events.keys() == {"no conflicts found", "2 unread", "disk usage 92%"}
    assert {(each["type"], each["actor_id"]) for each in events.values()} == {
        ("heartbeat_received", agent["session_id"])
    }
    assert events["2 unread"]["metadata"] == {
        "checkName": "Important Emails",
        "checkType": "custom",
        "status": "ok",
        "severity": "high",
        "exitCode": 0,
    }
    last, *rest = (beat["progress"] for beat in items(world, "observe", "--heartbeats"))
    assert (last, sorted(rest)) == ("2/3 checks passed", sorted(events))


def test_the_output_lists_tasks_in_checklist_order_and_skips_what_is_not_due(either_world):
    world = either_world
    backup = {"System Backup": script("echo ran >> backups", interval_minutes=60)}
    world.write(backup)
    world.cli("check")
    world.clock.advance("10m")
    world.write(THREE | backup)
    assert world.cli("check", "--once").stdout == (
        "ivy-heartbeat check — 2026-02-03T09:10:00Z\n"
        "  ✓ Calendar Conflicts: ok (no conflicts found)\n"
        "  ✓ Important Emails: ok (2 unread)\n"
        "  ⚠ Custom Health: alert (disk usage 92%)\n"
        "  ─ System Backup: skipped (not due, 10m ago)\n"
        "\n"
        "3 checked, 1 alert, 1 skipped (not due)\n"
    )
    assert (world.folder / "backups").read_text() == "ran\n"


def test_once_runs_one_beat_and_exits(either_world):
    either_world.write({"Often": script("true", interval="30s")})
    assert either_world.cli("check", "--once").exit_code == 0
    assert either_world.board.pulse.get().beat_count == 1


def test_config_after_the_command_wins(either_world):
    other = either_world.folder / "other.md"
    other.write_text(markdown({"Other": script("echo other")}))
    either_world.write(THREE)
    reply = either_world.cli_json("check", "--config", other)
    assert [result["summary"] for result in reply["results"]] == ["other"]


def test_a_disabled_task_is_neither_due_nor_evaluated_nor_counted_as_skipped(either_world):
    world = either_world
    world.write({"On": script("true"), "Off": script("touch evaluated", enabled=False)})
    for flags in (["--dry-run"], [], ["--force"]):
        reply = world.cli_json("check", *flags)
        assert [each["item"]["name"] for each in reply["dueResults"] if each["isDue"]] == ["On"]
        assert (reply["skipped"], reply["disabled"]) == (0, 1)
    assert not (world.folder / "evaluated").exists()


def test_an_evaluator_that_raises_is_an_error_event_and_the_others_run(either_world, monkeypatch):
    broken, real = CheckType(http.CHECK.config, lambda config, context: 1 / 0), Registry.__getitem__
    monkeypatch.setattr(
        Registry, "__getitem__", lambda it, name: broken if name == "http" else real(it, name)
    )
    either_world.write({"Broken": {"type": "http"}, "Sound": script("echo fine")})
    run = either_world.cli("check")
    assert run.exit_code == 0
    assert run.stdout.splitlines()[1:] == [
        "  ✗ Broken: error (ZeroDivisionError: division by zero)",
        "  ✓ Sound: ok (fine)",
        "",
        "2 checked, 0 alerts, 1 error, 0 skipped (not due)",
    ]
    (event,) = items(either_world, "observe", "--check", "Broken")
    assert event["metadata"]["status"] == "error"


@pytest.mark.parametrize(
    ("text", "why"),
    [
        (None, "there is no checklist"),
        ("", "empty"),
        ("- [ ] look at the mail\n", "```yaml"),
        (markdown({"Off": script("true", enabled=False)}), "disabled"),
    ],
)
def test_with_nothing_to_run_it_says_so_and_says_why(either_world, text, why):
    if text is not None:
        either_world.path.write_text(text)
    run = either_world.cli("check")
    assert (run.exit_code, run.stdout) == (0, "No checklist items found\n")
    assert why in run.stderr
    assert str(either_world.path) in run.stderr
    assert items(either_world, "agent", "list", "--all") == []


def test_the_session_is_deregistered_and_the_leases_given_back_after_an_exception(either_world, monkeypatch):
    either_world.write(THREE)
    with monkeypatch.context() as patch:
        patch.setattr(runner, "record", lambda *arguments: 1 / 0)
        failed = either_world.cli("check")
    assert failed.exit_code == 1 and "unexpected ZeroDivisionError" in failed.stderr
    assert [agent["status"] for agent in items(either_world, "agent", "list", "--all")] == ["completed"]
    assert items(either_world, "agent", "list") == []
    assert either_world.cli_json("check")["checked"] == 3


def test_a_dry_run_says_what_would_run_and_writes_nothing(either_world):
    world = either_world
    tasks = {"Important Emails": script("true")}
    world.write(tasks)
    world.cli("check")
    world.clock.advance("35m")
    world.write(tasks := tasks | {"Custom Health": script("true")})
    world.cli("check")
    world.clock.advance("30m")
    world.write(
        {"Calendar Conflicts": script("touch ran"), **tasks, "System Backup": script("true", enabled=False)}
    )

    before = list(world.board.table.scan())
    assert world.cli("check", "--dry-run").stdout == (
        "ivy-heartbeat check --dry-run\n"
        "  → Calendar Conflicts: DUE (never run)\n"
        "  → Important Emails: DUE (65m since last)\n"
        "  → Custom Health: NOT DUE (30m ago, interval: 60m)\n"
        "  ─ System Backup: disabled\n"
        "\n"
        "2 would run, 1 not due, 1 disabled\n"
    )
    assert [
        (each["lastRun"], each["reason"]) for each in world.cli_json("check", "--dry-run")["dueResults"]
    ] == [
        (None, "never run"),
        ("2026-02-03T09:00:00Z", "due (65m since last)"),
        ("2026-02-03T09:35:00Z", "not due (30m ago)"),
        (None, "disabled"),
    ]
    assert list(world.board.table.scan()) == before
    assert not (world.folder / "ran").exists()


def test_verbose_adds_details_and_duration(either_world):
    either_world.write({"Script": script("echo fine")})
    lines = either_world.cli("check", "--verbose").stdout.splitlines()
    assert lines[1:3] == ["  ✓ Script: ok (fine)", "      exitCode: 0"]
    assert re.fullmatch(r" {6}duration: \d+ms", lines[3])


def test_quiet_prints_only_trouble(either_world):
    either_world.write(THREE)
    assert either_world.cli("check", "--quiet").stdout == "  ⚠ Custom Health: alert (disk usage 92%)\n"
    assert either_world.cli("check", "--quiet").output == ""


def test_json_is_all_that_standard_output_holds(either_world):
    either_world.write({"Disk": script("echo full; exit 2", description="Room left"), "Odd": {"type": "fax"}})
    reply = either_world.cli_json("check")
    item = {
        "name": "Disk",
        "type": "custom",
        "severity": "medium",
        "channels": ["terminal"],
        "enabled": True,
        "description": "Room left",
        "config": {"command": "echo full; exit 2"},
    }
    assert isinstance(reply["results"][0].pop("durationMs"), int)
    assert "fax" in reply["problems"][0].pop("message")
    assert reply == {
        **{"ok": True, "timestamp": "2026-02-03T09:00:00Z"},
        **{"checked": 1, "alerts": 1, "errors": 0, "skipped": 0, "disabled": 0},
        "results": [{"item": item, "status": "alert", "summary": "full", "details": {"exitCode": 2}}],
        "dueResults": [{"item": item, "isDue": True, "lastRun": None, "reason": "never run"}],
        "problems": [{"name": "Odd", "line": 10}],
    }


def test_only_keeps_to_one_task_and_force_runs_it_though_it_is_not_due(either_world):
    world = either_world
    world.write(THREE)
    counts = [
        world.cli_json("check", "--only", "Custom Health", *flags)["checked"]
        for flags in ([], [], ["--force"])
    ]
    assert counts == [1, 0, 1]
    unknown = world.cli("check", "--only", "custom health")
    assert (unknown.exit_code, "no task named 'custom health'" in unknown.stderr) == (1, True)
