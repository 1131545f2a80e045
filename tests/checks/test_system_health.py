import psutil
import pytest

from ivy_heartbeat.beat.claim import claim
from ivy_heartbeat.beat.upkeep import hand_over_tasks
from ivy_heartbeat.model.record import replace
from ivy_heartbeat.model.result import Result
from ivy_heartbeat.notices.mutes import mute, unmute
from tests.servers.http import unused_url

ROOMY = {"max_memory_percent": 100, "max_disk_percent": 100}
HEALTH = {"type": "system_health", "interval": "5m", **ROOMY}


@pytest.fixture(autouse=True)
def types(world):
    world.add_type("fine", lambda config, context: Result.ok("fine"))
    world.add_type("bad", lambda config, context: Result.alert("bad"))


def health_after(world, duration, **options):
    """The summary if it is not ok. Queued jobs are worked off afterwards, as they are in a real beat."""
    world.clock.advance(duration)
    world.beat(**options)
    state = world.task("Health").state
    assert state.last_run_at == world.clock()
    return "ok" if state.last_status == "ok" else state.last_summary


def test_it_measures_this_machine(world):
    result = world.evaluate("system_health", ROOMY)
    assert result.status == "ok"
    assert result.details["diskPercent"] == pytest.approx(psutil.disk_usage(str(world.folder)).percent, abs=5)
    assert 0 < result.details["memoryPercent"] <= 100


def test_each_limit_is_a_cause_of_its_own(world):
    result = world.evaluate("system_health", ROOMY | {"max_memory_percent": "0%"})
    assert (result.status, result.causes) == ("alert", ("memory",))
    world.set_host(folder="/")
    assert world.evaluate("system_health", ROOMY | {"max_disk_percent": 0}).causes == ("disk",)


def test_on_lambda_memory_is_this_process_against_the_functions_size(world):
    megabytes = psutil.Process().memory_info().rss // 2**20
    world.set_host(on_lambda=True, environ={"AWS_LAMBDA_FUNCTION_MEMORY_SIZE": str(2 * megabytes)})
    assert world.evaluate("system_health", ROOMY).details["memoryPercent"] == pytest.approx(50, abs=10)


@pytest.mark.parametrize(("limit", "status"), [("1000", "alert"), ("1100", "ok"), ("max", "ok")])
def test_in_a_container_memory_is_measured_against_its_limit(world, monkeypatch, limit, status):
    for name, text in {"max": limit, "current": "1000", "stat": "anon 995\ninactive_file 5"}.items():
        (world.folder / f"memory.{name}").write_text(f"{text}\n")
    monkeypatch.setattr("ivy_heartbeat.checks.system_health.CGROUP", world.folder)
    assert world.evaluate("system_health", ROOMY | {"max_memory_percent": 99}).status == status


def test_what_it_cannot_look_at_is_never_ok(world):
    world.set_host(folder=world.folder / "unmounted")
    result = world.evaluate("system_health", ROOMY)
    assert (result.status, result.summary[:20]) == ("error", "cannot look at disk:")
    result = world.evaluate("system_health", ROOMY | {"max_memory_percent": 0})
    assert (result.status, result.causes) == ("alert", ("memory", "unknown disk"))


def test_waking_from_sleep_is_no_reason_to_alert(world):
    world.runtime = replace(world.runtime, threads=1)  # so that the others are still waiting when it looks
    world.write({"Health": HEALTH, "A": {"type": "fine", "interval": "5m"}, "B": {"type": "bad"}})
    world.tick()
    world.message_queue.messages.clear()  # the lid closed before B's notice was sent
    assert [health_after(world, pause) for pause in ("3d", "5m", "9h")] == ["ok"] * 3


def test_a_task_that_is_passed_over_is_overdue_unless_it_is_running_or_resting(world):
    night = {"type": "fine", "active_hours": "09:00-09:10"}
    world.write(
        {"Health": HEALTH, "Left": {"type": "fine"}, "Night": night, "Off": night | {"enabled": False}}
    )
    seen = [health_after(world, "5m", only="Health") for _ in range(4)]
    assert seen == ["ok", "ok", "ok", "1 task overdue (Left)"]
    world.clock.advance("5m")
    assert claim(world.board, [world.task("Left")], world.clock(), force=False).claims
    assert health_after(world, 0, only="Health") == "ok"


def test_a_task_that_no_worker_takes_from_the_queue_is_overdue(world):
    world.write({"Health": HEALTH, "Slow": {"type": "fine"}})
    world.tick(only="Health")
    seen = []
    for _ in range(3):
        hand_over_tasks(world.runtime, [world.task("Slow")])
        world.message_queue.messages.clear()
        seen.append(health_after(world, "5m"))
    assert seen == ["ok", "ok", "1 task overdue (Slow)"]


def with_dead_channel(world, **settings):
    tasks = {"Health": HEALTH, "Site": {"type": "bad", "channels": ["ops"]}}
    world.write(tasks, channels={"ops": {"webhook": unused_url()}}, **settings)


def test_a_notice_that_keeps_failing_is_stuck_until_it_is_muted(world):
    with_dead_channel(world)
    assert [health_after(world, "5m") for _ in range(4)] == ["ok", "ok", "ok", "1 job stuck (channel:ops)"]
    mute(world.board, "Site", 3_600_000)
    assert health_after(world, "5m") == "ok"


def test_a_job_that_no_worker_takes_is_stuck(world):
    world.write({"Health": HEALTH, "Site": {"type": "bad"}})
    for _ in range(4):
        world.tick()
        world.clock.advance("5m")
    assert world.task("Health").state.last_summary == "1 job stuck (channel:terminal)"


def test_a_notice_that_waits_for_the_morning_is_not_stuck(world):
    world.write({"Health": HEALTH, "Site": {"type": "bad"}}, quiet_hours="09:00-11:00")
    assert {health_after(world, "20m") for _ in range(5)} == {"ok"}
    assert world.board.jobs.waiting(10).items
    assert {health_after(world, "20m") for _ in range(2)} == {"ok"}
    assert not world.board.jobs.waiting(10).items


def test_a_muted_notice_is_not_stuck_even_in_the_beat_after_the_mute_is_lifted(world):
    world.write({"Health": HEALTH, "Site": {"type": "bad"}})
    mute(world.board, "Site", 86_400_000)
    assert {health_after(world, "20m") for _ in range(4)} == {"ok"}
    unmute(world.board, "Site")
    assert health_after(world, "5m") == "ok"
