"""A month of ten watches that look every 10 minutes, on real servers. It takes several minutes."""

import contextlib
import tempfile
from pathlib import Path

from tests.benchmarks.figures import Figure
from tests.servers.dovecot import Dovecot
from tests.watch.month import simulate_month
from tests.world import World


def measure() -> list[Figure]:
    with (
        tempfile.TemporaryDirectory() as folder,
        contextlib.closing(World(Path(folder))) as world,
        Dovecot() as dovecot,
    ):
        month = simulate_month(world, dovecot, "10m")
    assert (month.looks, month.errors, month.findings) == (43_200, 0, 10), month
    return [
        Figure(
            "A month of 10 watches: 43,200 looks, 20 real changes", month.model_calls, "model calls", limit=30
        )
    ]
