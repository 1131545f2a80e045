import random
import time
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from ivy_heartbeat.beat.runtime import Budget
from ivy_heartbeat.beat.worker import handle_message
from ivy_heartbeat.model.result import Result
from tests.faults.injection import Fault
from tests.faults.simulation import SLOW, Simulation


def test_two_thousand_slow_checks_are_each_evaluated_once_by_the_beat_and_its_workers(world):
    names, evaluated = [f"Task {number}" for number in range(2000)], []

    def slow(_config, context):
        evaluated.append(context.task.name)
        time.sleep(0.05)
        return Result.ok("fine")

    world.add_type("slow", slow)
    world.write({name: {"type": "slow"} for name in names})
    # Spent by the checks and not by the wall clock, so that a busy machine changes nothing.
    report = world.tick(budget=SimpleNamespace(remaining=lambda: 55 - len(evaluated) / 10))
    assert len(report.results) > 200
    assert len(report.queued) == 2000 - len(report.results) > 1000

    messages = list(world.message_queue.messages)
    world.clock.advance("1m")
    assert (world.tick().results, world.message_queue.messages) == ([], messages)

    doubled = random.Random(1).sample(messages * 2, 2 * len(messages))
    with ThreadPoolExecutor(4) as workers:
        list(workers.map(lambda message: handle_message(world.runtime, message, Budget(840)), doubled))

    assert sorted(evaluated) == sorted(names)
    assert {len(world.events(task=name)) for name in names} == {1}
    assert world.board.waking(world.clock() + 15 * 60_000).tasks == {}


@pytest.mark.parametrize("fault", [Fault.FAIL, Fault.LOST_REPLY, Fault.KILL, Fault.FREEZE])
@pytest.mark.parametrize("step", ["storing the tasks", "handing them to workers"])
def test_a_fault_between_two_batches_of_a_large_checklist_leaves_no_task_out(world, webhook, step, fault):
    batches = []

    def at_the_second_batch(point):
        if "task" in point.puts if step == "storing the tasks" else point.kind == "queue":
            batches.append(point)
            return fault if len(batches) == 2 else None
        return None

    simulation = Simulation(world, webhook, at_the_second_batch, threads=128)
    simulation.write({f"Task {number}": SLOW for number in range(110)})
    simulation.failing = {"Task 0", "Task 109"}
    simulation.minute()

    simulation.verify()
    assert len(simulation.struck) == 1
