"""Fixtures for the tests of the `calendar` check."""

import itertools

import pytest

from tests.checks.ics import calendar, event

ALL_DAY_LONG = event("Probe", ":20200101T000000Z", ":20300101T000000Z")


@pytest.fixture
def look(world):
    """Each feed is its text, or a list of events."""
    numbers = itertools.count()

    def look(*feeds, timeout_ms=30_000, **config):
        names = [f"{next(numbers)}.ics" for _ in feeds]
        for name, feed in zip(names, feeds, strict=True):
            feed = calendar(*feed) if isinstance(feed, list) else feed
            (world.folder / name).write_bytes(feed if isinstance(feed, bytes) else feed.encode())
        return world.evaluate("calendar", {"source": names, **config}, timeout_ms=timeout_ms)

    return look


@pytest.fixture
def spans(look):
    """When the busy events of a feed are, in UTC, as seen by their overlap with one that never ends."""

    def spans(*parts, **config):
        result = look([*parts, ALL_DAY_LONG], **config)
        assert "unreadable" not in result.summary
        found = [
            pair["second"] for pair in result.details["conflictDetails"] if pair["first"]["title"] == "Probe"
        ]
        return sorted(f"{each['start'][5:16]} {each['end'][11:16]}" for each in found)

    return spans
