import pytest

from tests.alerts.conftest import Hook


class Timed:
    """A world whose default channel is a webhook. Its clock starts on Tuesday 3 February 2026, 09:00 UTC."""

    def __init__(self, world, hook):
        self.world, self.hook = world, hook

    def write(self, tasks, defaults=None, channels=None, **settings):
        channels = {"phone": {"webhook": self.hook.url("/hook")}} | (channels or {})
        self.world.write(
            tasks, channels=channels, defaults={"channels": ["phone"]} | (defaults or {}), **settings
        )

    def notices(self, time=None, **options):
        """Beats, at this UTC time if one is given, and gives the notices that this beat delivered."""
        if time:
            self.world.clock.set(time if "T" in time else f"2026-02-03T{time}")
        before = len(self.hook.accepted)
        self.world.beat(**options)
        return self.hook.accepted[before:]

    def sent(self, time=None, **options):
        return [notice["message"] for notice in self.notices(time, **options)]

    def sent_each_minute(self, start, minutes):
        """Gives the minutes after `start` at which something was delivered."""
        self.world.clock.set(start)
        found = []
        for minute in range(minutes):
            found += [minute] * len(self.sent())
            self.world.clock.advance("1m")
        return found


@pytest.fixture
def hook():
    with Hook() as server:
        yield server


@pytest.fixture
def timed(world, hook):
    return Timed(world, hook)


@pytest.fixture
def either_timed(either_world, hook):
    return Timed(either_world, hook)
