"""Whether the report and the status page grow faster than the tasks. On SQLite, in CPU time.

Also how much a stored result takes.
"""

import itertools
import tempfile
import time
from functools import partial
from pathlib import Path

from ivy_heartbeat.blackboard.spans import with_history
from ivy_heartbeat.model.clock import DAY, MINUTE
from ivy_heartbeat.model.record import new_id, replace
from ivy_heartbeat.model.task import Incident, Task
from tests.benchmarks.figures import Figure, interleaved_medians
from tests.dashboard.visitor import Visitor
from tests.history.site import DOWN, UP, Site, bytes_per_result
from tests.world import World

SMALL, LARGE = 100, 1000
OUTAGES = 26  # of each task, 20 minutes every two weeks
RUNS = 9


def a_year_of(folder, count, public):
    """The history is written by the code that a beat uses, without the results between the changes."""
    folder.mkdir()
    site = Site(world := World(folder))
    site.write(**{f"Site {number}": {"public": number < public} for number in range(count)})
    world.beat()
    start, board = world.clock(), world.board
    outages = (
        (start + number * 14 * DAY, start + number * 14 * DAY + 20 * MINUTE) for number in range(OUTAGES)
    )
    changes = [*itertools.chain(*outages), start + 365 * DAY]
    commits = []
    for task in board.tasks.all():
        for (at, following), result in zip(itertools.pairwise(changes), itertools.cycle([DOWN, UP])):
            incident = Incident(id=new_id(at), opened_at=at, told_at=at) if result is DOWN else None
            after = replace(
                task.state, last_run_at=at, last_status=result.status, due_at=following, incident=incident
            )
            state, writes = with_history(board, task, after, at, result)
            task = Task(task.definition, state)
            commits.append(writes)
        commits.append([board.tasks.states.put(task.state)])
    board.commit_groups(commits)
    world.clock.advance("365d")
    return site


def report_ms(site):
    started = time.process_time()
    line = site.report("--since", "366d")["Site 99"]
    assert (line["incidents"], line["downMs"]) == (OUTAGES, OUTAGES * 20 * MINUTE)
    return (time.process_time() - started) * 1000


def page_ms(site, visitor, *, afresh):
    if afresh:
        site.world.board.pulse.update(lambda pulse: pulse)  # as a tick does
    client = visitor.dashboard.test_client()
    started = time.process_time()
    assert b"Site 99" in client.get("/status").data
    return (time.process_time() - started) * 1000


def measure():
    with tempfile.TemporaryDirectory() as folder:
        sizes = {"small": (SMALL, SMALL), "large": (LARGE, LARGE), "private": (LARGE, SMALL)}
        sites = {name: a_year_of(Path(folder, name), *size) for name, size in sizes.items()}
        pages = {name: partial(page_ms, site, Visitor(site.world)) for name, site in sites.items()}
        report = interleaved_medians(
            RUNS, **{name: partial(report_ms, sites[name]) for name in ("small", "large")}
        )
        page = interleaved_medians(RUNS, **{name: partial(ask, afresh=True) for name, ask in pages.items()})
        again = interleaved_medians(RUNS, large=partial(pages["large"], afresh=False))
        for site in sites.values():
            site.world.close()
        size = bytes_per_result(world := World(Path(folder)), tasks=SMALL, beats=20)
        world.close()
    few = f"{SMALL} tasks"
    return [
        Figure(f"A year's report, {LARGE:,} tasks", report["large"], "ms", report["small"], few, 11),
        Figure(f"The status page, {LARGE:,} public tasks", page["large"], "ms", page["small"], few, 11),
        Figure("The same, asked for again", again["large"], "ms", page["large"], "the first time", 0.1),
        Figure(
            f"The status page, {SMALL} public of {LARGE:,}", page["private"], "ms", page["small"], few, 1.5
        ),
        Figure("An HTTP result in SQLite, with its indexes", size, "bytes", limit=500),
    ]
