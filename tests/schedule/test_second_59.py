"""EventBridge keeps to one second of the minute. If that is 59, a tick may start in the next minute."""

import pytest

from ivy_heartbeat.beat.runtime import Budget
from ivy_heartbeat.model.clock import MINUTE, SECOND
from ivy_heartbeat.model.result import Result

DELAYS_MS = (100, 1500, 200, 200, 4000, 1100, 300)  # from the scheduled time to the start of the tick


@pytest.fixture(autouse=True)
def fine(world):
    world.add_type("fine", lambda *_: Result.ok("fine"))


@pytest.mark.parametrize("timeout", [30, 120], ids=["in the beat", "by a worker"])
@pytest.mark.parametrize("stated_second", [59, 0])
def test_each_tick_runs_a_one_minute_task_once(world, timeout, stated_second):
    world.write({"Site": {"type": "fine", "interval": "1m", "timeout_seconds": timeout}})
    start = world.clock()
    for minute, delay in enumerate(DELAYS_MS):
        world.clock.now = start + minute * MINUTE + 59 * SECOND + delay
        for _ in range(2):  # EventBridge may fire twice
            world.tick(scheduled_at=start + minute * MINUTE + stated_second * SECOND, budget=Budget(55))
            world.clock.advance(300)
            world.work()
        assert world.task("Site").state.run_count == minute + 1


@pytest.mark.parametrize("offset", [-60 * MINUTE, 60 * MINUTE])
def test_an_event_from_another_time_leaves_the_tick_to_the_clock(world, offset):
    world.write({"Site": {"type": "fine", "interval": "1m"}})
    assert world.tick(scheduled_at=world.clock() + offset).at == world.clock()
    assert world.task("Site").state.last_run_at == world.clock()
