"""Holding a notice back never loses one that matters. Set HISTORIES=300 to try that many seeds on SQLite."""

import itertools
import os
import random

import pytest

from tests.faults.histories import History
from tests.faults.injection import Fault
from tests.faults.simulation import SLOW, Simulation, at_point

SEEDS = {"sqlite": int(os.environ.get("HISTORIES", "8")), "dynamodb": 1}
ONCE_FAILED = [39, 60, 98, 131]  # each has a notice that moves or is refused while its task fails again


@pytest.mark.parametrize("with_faults", [False, True])
def test_once_all_holds_have_ended_each_channel_knows_where_things_stand(
    backend, new_world, webhook, with_faults
):
    faults, kinds = itertools.cycle(Fault), set()
    for seed in [*range(SEEDS[backend]), *ONCE_FAILED * (backend == "sqlite")]:
        chance = random.Random(f"{seed} {with_faults}")

        def choose(_point, chance=chance):
            return next(faults) if chance.random() < 0.02 else None

        with new_world() as world:
            options = {"choose": choose, "chance": chance} if with_faults else {}
            history = History(world, webhook, chance, **options)
            history.live(30 if backend == "sqlite" else 8)
            history.end_all_holds()
            try:
                history.verify_knowledge()
                if not with_faults:
                    history.verify_no_nagging()
            except AssertionError as failure:
                failure.add_note("\n".join([f"seed {seed}", *map(str, history.log)]))
                raise
        kinds |= {notice["kind"] for notice in history.accepted}
    assert kinds >= ({"alert", "recovered", "closed", "message"} if backend == "sqlite" else {"alert"})


@pytest.mark.parametrize("fault", [Fault.FAIL, Fault.LOST_REPLY, Fault.KILL, Fault.OVERLAP])
@pytest.mark.parametrize("backend", ["sqlite"])
def test_one_fault_at_any_point_of_a_routers_outage_still_gives_one_alert_and_one_recovery(
    new_world, webhook, fault
):
    tasks = {"Router": {"interval": "1h", "retry_interval": "1m"}, "Site": {"depends_on": "Router", **SLOW}}
    for number in itertools.count():
        with new_world() as world:
            simulation = Simulation(world, webhook)
            simulation.write(tasks)
            simulation.minute()
            simulation.choose, simulation.failing = at_point(number, fault), set(tasks)
            for _ in range(15):  # after a fault, a lease may have to run out first
                simulation.minute()
                if simulation.accepted and world.task("Site").state.incident:
                    break
            simulation.failing = set()
            simulation.minute()
            simulation.choose = lambda point: None
            for _ in range(3):  # a killed worker's lease runs out within the five minutes that an alert waits
                simulation.minute()
            simulation.calm_down()
            simulation.calm_down()
            if not simulation.struck:
                break
            told = {notice["id"]: (notice["kind"], notice["check"]) for notice in simulation.accepted}
            assert list(told.values()) == [("alert", "Router"), ("recovered", "Router")], simulation.struck
    assert number > 20
