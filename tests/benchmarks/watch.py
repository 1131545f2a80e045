"""How a watch's time and memory grow from 500 items to 5,000.

Each figure is for three whole beats: the first look, one with a new item, and one with no change. Start-up
is left out, since it would hide the growth.
"""

import contextlib
import tempfile
import time
import tracemalloc
from functools import partial
from pathlib import Path

from tests.benchmarks.figures import Figure, interleaved_medians
from tests.watch.watching import entry, rss
from tests.world import World

FEW, MANY = 500, 5000
RUNS = 5
_TEXT = "Some words that stand for a short note or the summary of a story. " * 4


def measure() -> list[Figure]:
    figures = []
    for name, source in (("feed entries", _feed), ("files", _files)):
        _cpu_seconds(source, 1)  # loads the libraries
        seconds = interleaved_medians(
            RUNS, few=partial(_cpu_seconds, source, FEW), many=partial(_cpu_seconds, source, MANY)
        )
        few_mb, many_mb = _peak_mb(source, FEW), _peak_mb(source, MANY)
        work, baseline = f"A watch of {MANY:,} {name}", f"{FEW} {name}"
        figures += [
            Figure(f"{work}, CPU", seconds["many"], "s", seconds["few"], baseline, limit=11),
            Figure(f"{work}, Python's peak memory", many_mb, "MB", few_mb, baseline, limit=11),
        ]
    return figures


def _feed(folder, count):
    """Gives the watch's keys, and a function that adds an item."""
    entries = [entry(f"Story {number}", f"<p>{_TEXT}</p>") for number in range(count)]
    (folder / "feed.xml").write_text(rss(*entries))
    (folder / "next.xml").write_text(rss(entry("On fire"), *entries[:-1]))
    return {"feed": "feed.xml"}, lambda: (folder / "next.xml").replace(folder / "feed.xml")


def _files(folder, count):
    for number in range(count):
        (folder / f"{number}.txt").write_text(f"Note {number}\n{_TEXT}")
    return {"file": "*.txt"}, lambda: (folder / "0.txt").write_text("On fire")


@contextlib.contextmanager
def _three_looks(source, count):
    with tempfile.TemporaryDirectory() as folder, contextlib.closing(World(Path(folder))) as world:
        keys, change = source(world.folder, count)
        watch = {"type": "watch", "contains": "fire", "channels": [], "timeout_seconds": 600}
        world.write({"Watch": watch | keys})

        def run():
            for look, findings in enumerate((0, 1, 0)):
                if look == 1:
                    change()
                (ended,) = world.beat(force=True).results
                expected = {"items": count, "findings": findings, "waiting": 0}
                assert expected.items() <= ended.result.details.items(), ended.result

        yield run


def _cpu_seconds(source, count):
    with _three_looks(source, count) as run:
        started = time.process_time()
        run()
        return time.process_time() - started


def _peak_mb(source, count):
    with _three_looks(source, count) as run:
        tracemalloc.start()
        run()
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    return peak / 2**20
