"""Whether a request costs more as the blackboard fills. On SQLite, without HTTP, so that nothing hides it."""

import itertools
import tempfile
import time
from functools import partial
from pathlib import Path

from ivy_heartbeat.brain.knowledge import NewKnowledge, teach
from ivy_heartbeat.model.clock import MINUTE
from tests.api.client import HEARTBEAT, EventClient, task_path
from tests.benchmarks.figures import Figure, interleaved_medians
from tests.world import World

SMALL, LARGE = 100, 10_000
RUNS = 200

_new_value = itertools.count(1)
REQUESTS = {
    "A page of knowledge": lambda api: api.get("/brain/knowledge")["knowledge"][99],
    "A page of the log": lambda api: api.get(f"{HEARTBEAT}/log")["entries"][99],
    "A PUT of a task": lambda api: api.put(task_path("Task 50"), {"intervalMs": next(_new_value) * MINUTE}),
    "A PUT of knowledge": lambda api: api.put("/brain/knowledge/purpose", {"content": str(next(_new_value))}),
}


def filled(folder, count):
    """That many tasks, results and entries of knowledge."""
    folder.mkdir()
    world = World(folder)
    for number in range(count):
        teach(world.board, NewKnowledge(topic=f"topic {number}", content="Something worth knowing. " * 8))
    world.write({f"Task {number}": {"type": "ping"} for number in range(count)})
    assert len(world.beat().results) == count
    return world


def milliseconds(request, api):
    started = time.perf_counter()
    request(api)
    return (time.perf_counter() - started) * 1000


def measure():
    with tempfile.TemporaryDirectory() as folder:
        worlds = [filled(Path(folder, str(count)), count) for count in (SMALL, LARGE)]
        small, large = (EventClient(world.runtime) for world in worlds)
        figures = []
        for name, request in REQUESTS.items():
            times = interleaved_medians(
                RUNS, small=partial(milliseconds, request, small), large=partial(milliseconds, request, large)
            )
            figures.append(
                Figure(
                    f"{name}, {LARGE:,} records",
                    times["large"],
                    "ms",
                    times["small"],
                    f"{SMALL} records",
                    1.5,
                )
            )
        for world in worlds:
            world.close()
    return figures


if __name__ == "__main__":
    print("\n".join(figure.row() for figure in measure()))
