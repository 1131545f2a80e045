"""A ping task counts runs of its job, however often it is evaluated."""

import pytest

from ivy_heartbeat.app.operations.pings import ping_by_name


@pytest.fixture
def backup(world):
    def write(defaults=None, **keys):
        world.write(
            {"Backup": {"type": "ping", "interval": "1h", **keys}}, defaults=defaults or {"severity": "low"}
        )
        world.beat()

    return write


def report(world, *signals):
    """The job reports, and a tick follows a minute later."""
    world.clock.advance("1m")
    for signal in signals:
        ping_by_name(world.board, "Backup", signal)
    world.beat()
    return world.task("Backup").state


def test_four_failed_runs_are_four_failures_and_no_uptime(world, backup):
    backup()
    for _ in range(4):
        report(world, "start")
        report(world, 2)
    [result] = world.beat(force=True).results
    world.clock.advance("1m")

    state = world.task("Backup").state
    assert (state.failures, state.recent, result.result.details["jobMs"]) == (4, "aaaa", 60_000)
    assert [each["uptimePercent"] for each in world.cli_json("report")["items"]] == [0]


def test_a_reported_failure_is_told_at_once_whatever_the_defaults_say(world, backup):
    backup(defaults={"alert_after": 2})
    assert report(world, 1).incident


def test_the_tasks_own_alert_after_counts_each_run_also_between_two_ticks(world, backup):
    backup(alert_after=3)
    assert not report(world, 1).incident
    assert report(world, 1, 1).incident


def test_each_missed_run_counts_once(world, backup):
    backup(defaults={"alert_after": 2})
    failures = []
    for time in ("10:05", "10:30", "11:04", "11:05", "11:06"):
        world.clock.set(f"2026-02-03T{time}:00")
        world.beat(force=True)
        state = world.task("Backup").state
        failures.append((state.failures, bool(state.incident)))

    assert failures == [(1, False)] * 3 + [(2, True)] * 2


def test_only_a_run_that_succeeds_counts_towards_recover_after(world, backup):
    backup(recover_after=2)
    assert all(report(world, signal).incident for signal in (1, 0, "start"))
    assert not report(world, 0).incident
