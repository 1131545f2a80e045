"""A world with the check type `probe`, whose results the test chooses."""

import contextlib
import sqlite3
from pathlib import Path

from ivy_heartbeat.model.clock import parse_duration
from ivy_heartbeat.model.result import Result
from tests.api.client import EventClient
from tests.servers.http import HttpServer, Reply

UP, DOWN = Result.ok("fine"), Result.alert("HTTP 503 from https://internal.test")


class Site:
    def __init__(self, world):
        self.world = world
        self.api = EventClient(world.runtime)
        self.results = {}
        world.add_type("probe", lambda config, context: self.results.get(context.task.name, UP))

    def write(self, settings=(), **tasks):
        probes = {name: {"type": "probe", "interval": "10m"} | keys for name, keys in tasks.items()}
        self.world.write(probes, **{"timezone": "UTC"} | dict(settings))

    def run(self, duration, step="10m", **results):
        """Beats at each step of this duration, with these results from now on."""
        self.results |= results
        for _ in range(parse_duration(duration) // parse_duration(step)):
            self.world.beat()
            self.world.clock.advance(step)

    def report(self, *arguments):
        return {item["name"]: item for item in self.world.cli_json("report", *arguments)["items"]}

    def minutes(self, *arguments, name="Shop"):
        """A task's minutes up and down."""
        line = self.report(*arguments)[name]
        return line["upMs"] / 60_000, line["downMs"] / 60_000

    def incidents(self, *arguments):
        return self.world.cli_json("incidents", *arguments)["items"]


def bytes_per_result(world, *, tasks, beats, status=200):
    """How much the database file grows for each result of real `http` checks."""

    def size_after(beats):
        for _ in range(beats):
            assert len(world.beat().results) == tasks
            world.clock.advance("1h")
        with contextlib.closing(sqlite3.connect(world.db)) as database:
            database.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        return Path(world.db).stat().st_size

    with HttpServer({"*": Reply(status)}) as server:
        check = {"type": "http", "url": server.url("/api/v1/health"), "interval": "1h"}
        world.write({f"Customer portal {number}": check for number in range(tasks)})
        before = size_after(3)
        return (size_after(beats) - before) / (tasks * beats)
