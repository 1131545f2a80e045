import pytest

from ivy_heartbeat.model.record import replace
from ivy_heartbeat.notices.mutes import mute, unmute
from ivy_heartbeat.notices.policy import checklist_notice, delivery_jobs
from tests.servers.http import Reply

NIGHT = {"quiet_hours": "22:00-08:00"}


@pytest.mark.parametrize(("timezone", "offset"), [("UTC", "Z"), ("Asia/Kolkata", "+05:30")])
def test_an_alert_at_night_arrives_at_eight_and_a_critical_one_at_once(scene, hook, ops, timezone, offset):
    scene.write({"Site": {}, "Power": {"severity": "critical"}}, ops, **NIGHT, timezone=timezone)
    scene.trouble["Site"] = "down"
    scene.beat_at(f"2026-02-03T23:00:00{offset}")
    scene.trouble["Power"] = "off"
    scene.beat_at(f"2026-02-03T23:01:00{offset}")
    assert hook.told() == [("alert", "Power")]

    scene.world.clock.set(f"2026-02-04T07:59:30{offset}")
    scene.world.tick()
    assert scene.world.message_queue.messages == []

    scene.beat_at(f"2026-02-04T08:00:00{offset}")
    assert hook.told() == [("alert", "Power"), ("alert", "Site")]


def test_a_held_alert_goes_once_its_task_has_become_critical(scene, hook, ops):
    scene.write({"Site": {}}, ops, **NIGHT)
    scene.trouble["Site"] = "down"
    scene.beat_at("2026-02-03T23:00:00")
    scene.write({"Site": {"severity": "critical"}}, ops, **NIGHT)
    scene.beat_at("2026-02-03T23:01:00")
    scene.trouble.clear()
    scene.beat_at("2026-02-03T23:02:00")

    assert hook.told() == [("alert", "Site"), ("recovered", "Site")]


def test_an_answer_that_was_asked_for_passes_quiet_hours(scene, hook, ops):
    board = scene.world.board
    scene.write({"Site": {}}, ops, **NIGHT)
    for text, asked_for in (("check-in", False), ("answer", True)):
        notice = replace(checklist_notice(text, board.clock()), kind="message", asked_for=asked_for)
        board.commit(*map(board.jobs.put, delivery_jobs(notice, ["ops"])))
    scene.beat_at("2026-02-03T23:00:00")

    assert [notice["message"] for notice in hook.accepted] == ["answer"]


def test_a_night_of_reminders_is_one_alert_in_the_morning(scene, hook, ops):
    scene.write({"Site": {"remind_every": "1h"}}, ops, **NIGHT)
    scene.trouble["Site"] = "down"
    scene.world.clock.set("2026-02-03T23:30:00")
    scene.beats(9, every="1h")
    scene.beat_at("2026-02-04T08:00:00")

    assert hook.told() == [("alert", "Site")]


def test_taking_quiet_hours_away_releases_what_they_held(either_scene, hook, ops):
    scene = either_scene
    scene.write({"Site": {}}, ops, **NIGHT)
    scene.trouble["Site"] = "down"
    scene.beat_at("2026-02-03T23:00:00")
    scene.write({"Site": {}}, ops)
    scene.beat_at("2026-02-03T23:01:00")

    assert hook.told() == [("alert", "Site")]


def test_a_mute_holds_even_a_critical_tasks_notices_while_its_checks_go_on(scene, hook, ops):
    scene.write({"Site": {"severity": "critical"}, "Shop": {}}, ops)
    scene.trouble = {"Site": "down", "Shop": "down"}
    mute(scene.world.board, "Site", 3_600_000)
    scene.beats(2, every="30m")
    assert (hook.told(), scene.world.task("Site").state.recent) == ([("alert", "Shop")], "aa")

    scene.beats()
    assert hook.told()[1:] == [("alert", "Site")]


def test_a_mute_that_ends_while_a_worker_is_busy_leaves_nothing_asleep(scene, hook, ops):
    scene.write({"Site": {}, "Shop": {}}, ops)
    scene.trouble = {"Site": "down", "Shop": "down"}
    mute(scene.world.board, "Site", 3_600_000)
    hook.routes["/hook"] = lambda request: unmute(scene.world.board, "Site") or Reply()
    scene.beats(2)

    assert [request.json()["check"] for request in hook.requests] == ["Shop", "Site"]


@pytest.fixture
def failing(either_world, ops):
    task = {"type": "custom", "command": "exit 1", "channels": ["ops"]}
    either_world.write({"Site": task}, channels=ops)
    return either_world


@pytest.mark.parametrize(
    ("start", "end"),
    [("Site", "Site --off"), ("--all", "--all --off"), ("Site", "--all --off"), ("Site", "Site --for 1s")],
)
def test_ending_a_mute_from_the_command_line_releases_its_notices(failing, hook, start, end):
    assert "muted until 2026-02-03T11:00:00Z" in failing.cli("mute", start, "--for", "2h").stdout
    failing.cli("check")
    assert hook.told() == []

    failing.cli("mute", *end.split())
    failing.clock.advance("30s")
    failing.cli("check")
    assert hook.told() == [("alert", "Site")]
    assert failing.cli("mute").stdout == "Nothing is muted\n"


def test_mutes_are_listed_as_json(failing):
    failing.cli("mute", "Site", "--for", "1d")
    failing.cli("mute", "--all", "--for", "90 minutes")

    assert failing.cli_json("mute")["items"] == [
        {"name": None, "until": "2026-02-03T10:30:00Z"},
        {"name": "Site", "until": "2026-02-04T09:00:00Z"},
    ]


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["site", "--for", "1h"], 1, "Did you mean 'Site'"),
        (["Site"], 2, "either --for"),
        (["Site", "--for", "1h", "--off"], 2, "either --for"),
        (["--for", "1h"], 2, "name or --all"),
        (["", "--for", "1h"], 2, "name or --all"),
        (["Site", "--all", "--for", "1h"], 2, "name or --all"),
        (["Site", "--for", "2"], 2, "not a duration"),
        (["Site", "--for", "0s"], 2, "use --off"),
        (["Site", "--for", "999999d"], 2, "366d"),
    ],
)
def test_a_mute_that_is_unclear_mutes_nothing(world, arguments, status, message):
    world.write({"Site": {"type": "custom", "command": "exit 1"}})
    outcome = world.cli("mute", *arguments)

    assert outcome.exit_code == status
    assert message in outcome.stderr
    assert world.cli_json("mute")["count"] == 0
