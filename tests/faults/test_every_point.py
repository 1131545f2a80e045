"""Each kind of fault at each read, write and send of a run.

moto is too slow for one run per point, so on DynamoDB one run takes a fault at every place in the code.
Set ALL_FAULTS=1 for one run per point there too.
"""

import itertools
import os

import pytest

from tests.faults.injection import Fault
from tests.faults.simulation import (
    EDITED_TASKS,
    FIRST_TASKS,
    STRIKES_AT,
    Simulation,
    at_point,
    may_repeat_a_notice,
)


@pytest.mark.parametrize("fault", Fault)
@pytest.mark.parametrize("backend", ["sqlite", "dynamodb"] if os.environ.get("ALL_FAULTS") else ["sqlite"])
def test_one_fault_at_any_point_loses_and_doubles_nothing(new_world, webhook, fault):
    kinds = set()
    for number in itertools.count():
        with new_world() as world:
            simulation = Simulation(world, webhook, at_point(number, fault))
            simulation.play()
            if not simulation.struck:
                break
            [(_, point)] = simulation.struck
            kinds.add(point.kind)
            try:
                simulation.verify()
                assert simulation.repeats() <= may_repeat_a_notice(fault, point)
                assert not world.events(errors_only=True)
            except AssertionError as failure:
                failure.add_note(f"{fault} at point {number}: {point}")
                raise
    assert kinds == STRIKES_AT[fault]


@pytest.mark.parametrize("fault", [Fault.FAIL, Fault.LOST_REPLY, Fault.KILL])
def test_a_fault_at_every_place_in_one_run_loses_and_doubles_nothing(new_world, webhook, fault):
    places = set()

    def where_none_has_struck(point):
        place = point.kind, point.site[:4], point.deletes
        if point.kind in STRIKES_AT[fault] - {"read"} and place not in places:
            places.add(place)
            return fault
        return None

    with new_world() as world:
        simulation = Simulation(world, webhook, where_none_has_struck)
        for tasks, failing in ((FIRST_TASKS, {"Site", "Slow"}), (EDITED_TASKS, set())):
            simulation.write(tasks)
            simulation.failing = failing
            struck = None
            while struck != len(places):
                struck = len(places)
                simulation.minute()
                world.clock.advance("15m")
        simulation.verify()

    points = [point for _, point in simulation.struck]
    assert {point.kind for point in points} == STRIKES_AT[fault] - {"read"}
    assert {"task", "state", "job#channel:ops"} <= {name for point in points for name in point.puts}
    assert any("job#channel:ops" in point.deletes for point in points)
