"""What the history adds to a stack's bill, counted on moto."""

import pytest

from ivy_heartbeat.model.result import Result
from tests.benchmarks.meter import metered_stack

RELEASED_WRITE_UNITS = 8  # of one result in format 1: its lease, its state and event, and their indexes
NAME = "Customer portal, Frankfurt (production)"


def beats(task_count, result):
    """What three beats use, once the state has its full size and its incident, if any, is open."""
    with metered_stack() as stack:
        stack.world.add_type("probe", lambda config, context: result)
        stack.push({f"{NAME} {n}": {"type": "probe", "interval": "5m"} for n in range(task_count)})
        used = []
        for _ in range(32 if task_count == 1 else 4):
            used.append(stack.scheduled_beat()[1])
            stack.world.board.commit_separately(
                map(stack.world.board.jobs.delete, stack.world.board.jobs.waiting(99).items)
            )
            stack.world.clock.advance("5m")
        return used[-3:]


@pytest.mark.parametrize("status", ["ok", "alert"])
def test_a_result_that_changes_nothing_costs_no_more_than_in_format_1(status):
    result = Result(status, "x" * 200, {"certDaysLeft": 90})
    for one, two in zip(beats(1, result), beats(2, result), strict=True):
        assert two["write units"] - one["write units"] == RELEASED_WRITE_UNITS
        assert two["writes"] - one["writes"] == 3
        assert two["items read"] - one["items read"] == 3  # its wake time, its definition and its state
