"""What a warm beat asks of AWS, with few tasks and with many."""

from ivy_heartbeat.blackboard.table import Put
from ivy_heartbeat.model.record import replace
from ivy_heartbeat.model.result import Result
from tests.benchmarks.figures import Figure
from tests.benchmarks.meter import metered_stack
from tests.world import World


def warm_beats(task_count):
    """The counts of an idle beat, and of one with ten tasks due."""
    with metered_stack() as stack:
        often, yearly = {"type": "probe", "interval": "5m"}, {"type": "probe", "cron": "0 0 1 1 *"}
        stack.push({f"Task {n}": often if n < 10 else yearly for n in range(task_count)})
        # The first beat runs on SQLite and is copied over, since moto copies its table in each transaction.
        first = World(stack.world.folder)
        first.runtime = replace(first.runtime, source=stack.source)
        for world in (first, stack.world):
            world.add_type("probe", lambda config, context: Result.ok("fine"))
        first.tick()
        assert not any(
            stack.world.board.table.commit_each([[Put(item, None)] for item in first.board.table.scan()])
        )
        first.close()

        stack.world.clock.advance("1m")
        idle_reply, idle = stack.scheduled_beat()
        stack.world.clock.advance("4m")
        busy_reply, busy = stack.scheduled_beat()
        assert (idle_reply["skipped"], busy_reply["checked"]) == (task_count, 10)
        return idle, busy


def measure():
    (idle_few, busy_few), (idle, busy) = warm_beats(10), warm_beats(10_000)
    return [
        Figure("Idle beat, 10,000 tasks", idle["requests"], "requests", idle_few["requests"], "10 tasks", 1),
        Figure("Idle beat, AWS requests", idle["requests"], "requests", limit=6),
        Figure("Idle beat, writes", idle["writes"], "write", limit=1),
        Figure("10 due of 10,000", busy["items read"], "items read", busy_few["items read"], "10 of 10", 1),
    ]
