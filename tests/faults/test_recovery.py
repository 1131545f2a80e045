"""Faults that must not even cost a slot, and clocks that were wrong."""

import pytest

from ivy_heartbeat.beat.runtime import Budget
from ivy_heartbeat.beat.upkeep import hand_over_tasks
from tests.faults.injection import Fault
from tests.faults.simulation import SLOW, Simulation


def in_turn(*steps):
    """Each step is (function, kind of point, fault), and strikes once after the step before it."""
    waiting = list(steps)

    def choose(point):
        if waiting and waiting[0][0] in point.site and waiting[0][1] == point.kind:
            return waiting.pop(0)[2]
        return None

    return choose


@pytest.mark.parametrize("step", ["claim", "record"])
def test_a_write_that_was_applied_counts_although_its_reply_was_lost(either_world, webhook, step):
    simulation = Simulation(either_world, webhook, in_turn((step, "write", Fault.LOST_REPLY)))
    simulation.write({"Site": {}})
    simulation.failing = {"Site"}
    report = simulation.tick()
    simulation.work()

    assert (len(report.results), report.failures) == (1, [])
    assert (len(simulation.struck), simulation.evaluations["Site"], len(simulation.accepted)) == (1, 1, 1)


@pytest.mark.parametrize("step", ["claim", "record"])
def test_a_task_that_cannot_be_stored_does_not_take_the_others_with_it(world, webhook, step):
    faults = in_turn((step, "write", Fault.FAIL), (step, "read", Fault.FAIL))
    simulation = Simulation(world, webhook, faults, threads=2)
    simulation.write({name: {} for name in "ABCD"})
    report = simulation.tick()

    assert (len(report.results), report.failures) == (3, ["the read failed"])


def test_a_task_that_another_beat_has_just_run_is_not_left_waiting_for_a_worker(world, webhook):
    simulation = Simulation(world, webhook)
    simulation.write({"Site": {}, "Forced": {"interval": "1d"}})
    simulation.minute()
    read_earlier = world.board.tasks.all()
    world.tick()
    hand_over_tasks(world.runtime, read_earlier)
    world.work()
    world.clock.advance("1m")

    assert world.ran() == ["Site"]


def test_a_task_whose_hours_end_while_it_waits_for_a_thread_is_not_forced_on_a_worker(world, webhook):
    simulation = Simulation(world, webhook)
    simulation.write({"Slow": SLOW | {"active_hours": "08:00-09:02"}})
    simulation.minute()
    due = world.board.tasks.all()
    world.clock.advance("1m")
    hand_over_tasks(world.runtime, due)
    world.work()

    assert simulation.evaluations["Slow"] == 1


@pytest.mark.parametrize("keys", [SLOW, {"active_hours": "09:00-10:00"}], ids=["queued", "postponed"])
def test_a_task_put_off_by_a_clock_that_was_ahead_runs_once_the_clock_is_right(world, webhook, keys):
    simulation = Simulation(world, webhook)
    simulation.write({"Site": keys})
    simulation.minute()
    world.clock.set("2031-01-01T03:00:00")
    world.tick(budget=Budget(55))
    world.clock.set("2026-02-03T09:05:00")

    assert len(world.tick().results) == 1
