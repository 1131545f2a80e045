"""Times as people say them. It is Tuesday 3 February 2026, 10:30, unless a test says otherwise."""

import pytest

from ivy_heartbeat.model.clock import DAY, HOUR, to_datetime
from ivy_heartbeat.persona.spoken_time import find_period, find_time, find_weekly_hours
from tests.support import at

NOW = at("2026-02-03T10:30:00")


@pytest.mark.parametrize(
    ("words", "meant"),
    [
        ("on Friday at nine", "06 Feb 09:00"),
        ("FRIDAY AT 09:00", "06 Feb 09:00"),
        ("at 9 p.m. on Fri", "06 Feb 21:00"),
        ("Friday evening at seven", "06 Feb 19:00"),
        ("on Friday", "06 Feb 09:00"),
        ("on Tuesday", "10 Feb 09:00"),
        ("on Tuesday at 4", "03 Feb 16:00"),
        ("next Friday", "13 Feb 09:00"),
        ("on Thursday next week", "12 Feb 09:00"),
        ("Friday the 13th at noon", "13 Feb 12:00"),
        ("tomorrow at half past six", "04 Feb 18:30"),
        ("tomorrow at quarter to eight", "04 Feb 07:45"),
        ("tomorrow at nine thirty", "04 Feb 09:30"),
        ("tomorrow at 06:15", "04 Feb 06:15"),
        ("tomorrow at 5 to call Ana", "04 Feb 17:00"),
        ("Tomorrow, remind me at 8", "04 Feb 08:00"),
        ("at 5 to prepare for tomorrow", "03 Feb 17:00"),
        ("tomorrow to book a table for Friday at 8", "04 Feb 09:00"),
        ("the day after tomorrow", "05 Feb 09:00"),
        ("at nine", "03 Feb 21:00"),
        ("at 9am", "04 Feb 09:00"),
        ("tonight", "03 Feb 19:00"),
        ("in twenty minutes", "03 Feb 10:50"),
        ("in half an hour", "03 Feb 11:00"),
        ("in 2h", "03 Feb 12:30"),
        ("in a couple of days", "05 Feb 09:00"),
        ("in two weeks at 3pm", "17 Feb 15:00"),
        ("on the 1st", "01 Mar 09:00"),
        ("on the 30th", "30 Mar 09:00"),
        ("on March 3rd at 14:00", "03 Mar 14:00"),
        ("on 2026-04-01 at 7.45", "01 Apr 07:45"),
        ("at the end of the month", "28 Feb 09:00"),
        ("am Freitag um neun", "06 Feb 09:00"),
        ("morgen um 17 Uhr", "04 Feb 17:00"),
        ("mañana por la mañana", "04 Feb 09:00"),
        ("vendredi à 9h30", "06 Feb 09:30"),
        ("domani alle 18:00", "04 Feb 18:00"),
    ],
)
def test_a_time_is_read_as_it_is_usually_meant(words, meant):
    assert f"{to_datetime(find_time(words, NOW, 'UTC').usual):%d %b %H:%M}" == meant


@pytest.mark.parametrize(
    "words",
    [
        *("some time", "last Friday", "three days ago", "open mic night", "every Monday", "good morning"),
        *("on 3/4 at nine", "at nine on Christmas Eve", "on 30 February", "at 25:00", "Friday at 9am PST"),
    ],
)
def test_a_time_that_is_past_unclear_or_impossible_is_not_guessed(words):
    assert find_time(words, NOW, "UTC") is None


def test_the_time_is_local_also_across_a_change_of_the_clocks():
    said = at("2026-03-27T23:30:00")  # already Saturday in Berlin
    assert find_time("tomorrow at nine", said, "Europe/Berlin").usual == at("2026-03-29T07:00:00")


@pytest.mark.parametrize(
    ("words", "period"),
    [
        ("every two weeks is enough", 14 * DAY),
        ("Once a month is plenty", 30 * DAY),
        ("twice a day at most", 12 * HOUR),
        ("every other day", 2 * DAY),
        ("not every day, weekly will do", 7 * DAY),
        ("once a fortnight", 14 * DAY),
        ("einmal pro Woche", 7 * DAY),
        ("less often", None),
    ],
)
def test_how_often_is_read(words, period):
    assert find_period(words) == period


@pytest.mark.parametrize(
    ("words", "hours", "days"),
    [
        ("not before 10", "00:00-10:00", ()),
        ("nothing after nine", "21:00-06:00", ()),
        ("not between 9 and 5 on weekdays", "09:00-17:00", (0, 1, 2, 3, 4)),
        ("never on Sundays", "None", (6,)),
    ],
)
def test_standing_hours_are_read(words, hours, days):
    found = find_weekly_hours(words)
    assert (str(found[0]), found[1]) == (hours, days)
