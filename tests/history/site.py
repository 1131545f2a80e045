"""A world with the check type `probe`, whose results the test chooses."""

from ivy_heartbeat.model.clock import parse_duration
from ivy_heartbeat.model.result import Result
from tests.api.client import EventClient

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
