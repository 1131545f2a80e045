"""What the commands say about a failure that was not told, and about a name or key that is mistyped."""

import pytest


@pytest.mark.parametrize(
    ("keys", "reason"),
    [
        ({"alert_after": 2}, "no incident yet (alert_after: 2)"),
        ({"alert_after": "3 of 5"}, "no incident yet (alert_after: 3 of 5)"),
        ({"maintenance": [{"hours": "09:00-09:30", "timezone": "UTC"}]}, "in maintenance for another 20m"),
    ],
)
def test_status_says_why_a_failing_task_has_no_incident_until_it_has_one(scene, ops, keys, reason):
    scene.write({"Site": keys}, ops)
    scene.trouble["Site"] = "down"
    scene.beat_at("2026-02-03T09:10:00")
    assert f"ago; {reason}; every 1m" in scene.world.cli("status").stdout
    scene.world.clock.advance("30m")
    scene.beats(2)
    assert "ago; every 1m" in scene.world.cli("status").stdout


def test_check_lists_the_parent_that_it_ran_for_the_task_asked_for(world):
    failing = {"type": "custom", "command": "false"}
    world.write({"Router": failing, "Site": failing | {"depends_on": "Router"}})
    output = world.cli("check", "--only", "Site").stdout
    assert (output.count("Site: alert"), output.count("Router: alert")) == (1, 1)


@pytest.mark.parametrize(
    ("command", "exit_code"),
    [("ack", 1), ("ping", 1), ("check --only", 1), ("incidents --check", 0), ("observe --check", 0)],
)
def test_a_mistyped_task_gets_the_nearest_name(scene, ops, command, exit_code):
    scene.write({"Router": {}}, ops)
    scene.beats()
    reply = scene.world.cli(*command.split(), "router")
    assert reply.exit_code == exit_code
    assert "Did you mean 'Router'?" in reply.stderr


def test_a_task_without_incidents_gets_no_warning(scene, ops):
    scene.write({"Router": {}}, ops)
    scene.beats()
    assert scene.world.cli("incidents", "--check", "Router").stderr == ""


def test_muting_a_group_as_a_task_names_the_option(world):
    world.write({"Shop": {"type": "custom", "command": "true", "group": "Sites"}})
    assert "use --group" in world.cli("mute", "sites", "--for", "1h").stderr


def test_a_failing_channel_is_logged_once_for_each_error_and_not_at_each_try(scene, hook, ops, caplog):
    scene.write({"Site": {}}, ops)
    scene.trouble["Site"] = "down"
    for hook.status in (503, 500):
        scene.beats(3)
    assert scene.waiting()[0].attempts > 2
    assert caplog.text.count("It will be tried again") == 2


@pytest.mark.parametrize(
    ("keys", "advice"),
    [
        ({"failure-threshold": 3}, "Did you mean 'alert_after'?"),
        ({"query-type": "MX"}, "Did you mean 'record'?"),
        ({"url": "example.org"}, "Did you mean 'host'?"),
        ({"max_response_ms": "2s"}, "max_response_ms: should be a whole number, with no unit"),
    ],
)
def test_a_habit_from_another_monitor_gets_its_remedy(world, keys, advice):
    world.write({"Name": {"type": "dns", "host": "example.org", **keys}})
    assert advice in world.cli("validate").output


def test_status_calls_a_reminder_neither_sent_while_it_is_held_nor_disabled_afterwards(scene, hook, ops):
    world = scene.world
    world.write(
        {"Call": {"type": "reminder", "at": "2026-02-03 09:01", "message": "Sam", "channels": ["ops"]}},
        channels=ops,
    )
    world.cli("mute", "--all", "--for", "3m")
    scene.beats(2)
    assert "Call: ok (held" in world.cli("status").stdout
    scene.beats(3)
    [line] = [line for line in world.cli("status").stdout.splitlines() if "Call:" in line]
    assert "ok (sent" in line and line.endswith("no more runs")
