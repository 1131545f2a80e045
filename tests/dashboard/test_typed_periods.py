"""The log's periods, typed in words on the command line and in the dashboard."""

from datetime import datetime
from urllib.parse import urlencode
from zoneinfo import ZoneInfo

import pytest
import time_machine


@pytest.fixture(autouse=True)
def results(world):
    """Three results: on Monday at 21:00 and 23:00, and on Tuesday at 09:00, which is now."""
    for time, summary in (("02T21", "early-one"), ("02T23", "late-one"), ("03T09", "todays-one")):
        world.clock.set(f"2026-02-{time}:00:00")
        world.write({"Site": {"type": "says", "summary": summary}}, timezone="UTC")
        world.beat(force=True)


def found_in(text):
    return [word for word in ("early", "late", "todays") if f"{word}-one" in text]


def log_page(visitor, period):
    return visitor.get("/security?" + urlencode({"tab": "events"} | period))


@pytest.mark.parametrize(
    ("period", "found"),
    [
        ({"from": "yesterday 22:00"}, ["late", "todays"]),
        ({"to": "yesterday 22:00"}, ["early"]),
        ({"from": "yesterday", "to": "yesterday"}, ["early", "late"]),
        ({"to": "2026-02-02"}, ["early", "late"]),
        ({"from": "tue", "to": "tue"}, ["todays"]),
        ({"to": "11h"}, ["early"]),
        ({"to": "9999-12-31"}, ["early", "late", "todays"]),
    ],
)
def test_the_dashboard_reads_words_and_a_day_in_to_is_included(visitor, period, found):
    assert found_in(log_page(visitor, period).text) == found


def test_the_command_line_reads_words(world):
    assert world.cli_json("report", "--since", "yesterday 22:00")["from"] == "2026-02-02T22:00:00Z"
    with time_machine.travel(datetime(2026, 2, 3, 9, tzinfo=ZoneInfo("UTC"))):  # sets the machine's zone
        assert found_in(world.cli("observe", "--since", "yesterday 22:00").stdout) == ["late", "todays"]


@pytest.mark.parametrize("typed", ["yesterday at 9", "03/04/2026", "9"])
def test_a_time_that_could_mean_two_things_is_refused(world, visitor, typed):
    for field in ("from", "to"):
        page = log_page(visitor, {field: typed})
        assert page.status == 400 and "is not a time" in page.text
    outcome = world.cli("observe", "--since", typed)
    assert outcome.exit_code == 2 and "is not a time" in outcome.stderr
