"""When maintenance is under way, by the wall clock."""

import random
from datetime import datetime

import pytest

from ivy_heartbeat.model.clock import DAY, HOUR, MINUTE, to_millis
from ivy_heartbeat.model.schedule import is_active, maintenance_spans, maintenance_until
from ivy_heartbeat.model.task import Hours, Schedule, Window

FRIDAY, SATURDAY, SUNDAY = 4, 5, 6


def at(text):
    return to_millis(datetime.fromisoformat(text + "Z"))


def test_hours_past_midnight_belong_to_the_day_on_which_they_start():
    windows = [Window(days=(FRIDAY,), hours=Hours(22 * 60, 2 * 60))]
    assert maintenance_until(windows, at("2027-01-08 01:00")) is None
    assert maintenance_until(windows, at("2027-01-08 22:00")) == at("2027-01-09 02:00")
    assert maintenance_until(windows, at("2027-01-09 01:59")) == at("2027-01-09 02:00")
    assert maintenance_until(windows, at("2027-01-09 02:00")) is None


def test_windows_that_touch_or_overlap_are_one():
    windows = [
        Window(days=(SATURDAY, SUNDAY)),
        Window(start=at("2027-01-10 20:00"), end=at("2027-02-01 06:00")),
    ]
    assert maintenance_until(windows, at("2027-01-09 12:00")) == at("2027-02-01 06:00")
    assert maintenance_spans(windows, at("2027-01-08 00:00"), at("2027-02-06 12:00")) == [
        (at("2027-01-09 00:00"), at("2027-02-01 06:00")),
        (at("2027-02-06 00:00"), at("2027-02-06 12:00")),
    ]


def test_maintenance_that_never_ends_is_given_as_a_year():
    assert maintenance_until([Window()], at("2027-01-09 12:00")) == at("2027-01-09 12:00") + 366 * DAY


@pytest.mark.parametrize(
    ("day", "start", "end", "expected"),
    [
        ("2027-03-28", 60, 240, [("00:00", "02:00")]),  # Zurich's clocks skip from 02:00 to 03:00
        ("2027-03-28", 150, 240, [("01:00", "02:00")]),
        ("2027-03-28", 60, 150, [("00:00", "01:00")]),
        ("2027-03-28", 130, 150, []),
        ("2027-10-31", 120, 240, [("00:00", "03:00")]),  # they go back from 03:00 to 02:00
        ("2027-10-31", 135, 150, [("00:15", "01:30")]),
        ("2027-10-31", 60, 120, []),  # it has ended at 00:00 UTC
    ],
)
def test_a_window_follows_the_wall_clock_through_a_clock_change(day, start, end, expected):
    window = Window(timezone="Europe/Zurich", hours=Hours(start, end))
    spans = maintenance_spans([window], at(f"{day} 00:00"), at(f"{day} 12:00"))
    assert spans == [(at(f"{day} {opens}"), at(f"{day} {closes}")) for opens, closes in expected]


@pytest.mark.parametrize("seed", range(5))
def test_a_window_covers_what_active_hours_with_the_same_keys_cover(seed):
    draw = random.Random(seed)
    for _ in range(100):
        zone = draw.choice(["UTC", "Pacific/Kiritimati", "America/St_Johns", "Asia/Kathmandu"])
        hours = draw.choice([None, Hours(*draw.sample(range(1, 24 * 60), 2))])
        days = tuple(draw.sample(range(7), draw.randrange(4)))
        moment = at("2027-01-04 00:00") + draw.randrange(7 * 24) * HOUR + draw.randrange(60) * MINUTE
        inside = maintenance_until([Window(timezone=zone, days=days, hours=hours)], moment) is not None
        assert inside == is_active(Schedule(timezone=zone, days=days, active_hours=hours), moment)
