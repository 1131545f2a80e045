import pytest
from hypothesis import given
from hypothesis import strategies as st

from ivy_heartbeat.model.errors import InvalidInput
from ivy_heartbeat.model.times import full_time, parse_clock, parse_past, parse_weekday, parse_when
from tests.support import at

ZONE = "Europe/Zurich"
FRIDAY_AT_TEN = at("2026-02-06T09:00")


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("in 2h", "Fri 6 Feb 2026 12:00"),
        ("In 1 hour 30 minutes", "Fri 6 Feb 2026 11:30"),
        ("in 1w", "Fri 13 Feb 2026 10:00"),
        ("17:30", "Fri 6 Feb 2026 17:30"),
        ("10:00", "Sat 7 Feb 2026 10:00"),
        ("5pm", "Fri 6 Feb 2026 17:00"),
        ("at 5:15\u202fP.M.", "Fri 6 Feb 2026 17:15"),
        ("12am", "Sat 7 Feb 2026 00:00"),
        ("12pm", "Fri 6 Feb 2026 12:00"),
        ("today 23:59", "Fri 6 Feb 2026 23:59"),
        ("  Tomorrow   at 9:00\r\n", "Sat 7 Feb 2026 09:00"),
        ("fri 9am", "Fri 13 Feb 2026 09:00"),
        ("Friday, 11am", "Fri 6 Feb 2026 11:00"),
        ("thurs 08:05", "Thu 12 Feb 2026 08:05"),
        ("in an hour", "Fri 6 Feb 2026 11:00"),
        ("in half an hour", "Fri 6 Feb 2026 10:30"),
        ("tomorrow at noon", "Sat 7 Feb 2026 12:00"),
        ("12 noon", "Fri 6 Feb 2026 12:00"),
        ("9am tomorrow", "Sat 7 Feb 2026 09:00"),
        ("at 17:30 on Monday", "Mon 9 Feb 2026 17:30"),
        ("on mon at 9am", "Mon 9 Feb 2026 09:00"),
        ("Dec 31 18:00", "Thu 31 Dec 2026 18:00"),
        ("6pm on 1st March", "Sun 1 Mar 2026 18:00"),
        ("5 feb 9am", "Fri 5 Feb 2027 09:00"),
        ("Feb 29, 2028 at 9:00", "Tue 29 Feb 2028 09:00"),
        ("in two hours", "Fri 6 Feb 2026 12:00"),
        ("in 1 month", "Fri 6 Mar 2026 10:00"),
        ("in a year", "Sat 6 Feb 2027 10:00"),
        ("tonight 8pm", "Fri 6 Feb 2026 20:00"),
        ("tonight at 12", "Sat 7 Feb 2026 00:00"),
        ("tomorrow night at 1", "Sun 8 Feb 2026 01:00"),
        ("tomorrow morning at 7", "Sat 7 Feb 2026 07:00"),
        ("midnight", "Sat 7 Feb 2026 00:00"),
        ("2027-01-05 9am", "Tue 5 Jan 2027 09:00"),
        ("2027-01-05 at 9:30 p.m.", "Tue 5 Jan 2027 21:30"),
        ("2027-01-01 9:00", "Fri 1 Jan 2027 09:00"),
        ("2027-01-01T09:00:00.000Z", "Fri 1 Jan 2027 10:00"),
        ("2027-01-01T09:00-05:00", "Fri 1 Jan 2027 15:00"),
    ],
)
def test_times_that_are_understood(typed, meant):
    assert full_time(parse_when(typed, FRIDAY_AT_TEN, ZONE).at, ZONE) == meant


@pytest.mark.parametrize(
    "typed",
    [
        *("", "soon", "9", "1730", "tomorrow", "tomorrow at 9", "fri", "next fri 9am", "fri 25:00", "24:00"),
        *(
            "13pm",
            "0am",
            "9:60",
            "9.30",
            "5pm EST",
            "5pm tomorrow please",
            "2h",
            "in 2",
            "in -2h",
        ),
        *(
            *("fri midnight", "tonight", "tomorrow fri 9am", "next week 9am", "in a few days", "half 9pm"),
            "dec 31",
            "dec 31 9",
            "9 dec",
            "feb 30 9am",
            "feb 6 9am",
            "1 jan 2020 9am",
            "9 tomorrow",
        ),
        *("in 0m", "today 9:00", "2020-01-01 09:00", "2027-01-01", "2027-02-30 09:00", "03/04/2027 09:00"),
        *("2027-01-01T09:00+25:00", "9999-12-31 23:59", "in 999999999999w", "in " + "1h" * 5000),
    ],
    ids=lambda typed: typed[:30],
)
def test_anything_else_is_refused(world, typed):
    world.write({}, timezone=ZONE)
    world.clock.now = FRIDAY_AT_TEN
    reply = world.cli_json("remind", typed, "Call")
    assert not reply["ok"]
    assert "unexpected" not in reply["error"]


@pytest.mark.parametrize(
    ("now", "typed", "utc", "note"),
    [
        ("2026-02-06T09:00", "fri 9am", "2026-02-13T08:00", "next Friday"),
        ("2026-02-06T09:00", "jan 5 9am", "2027-01-05T08:00", "next year"),
        ("2026-03-28T12:00", "2:30", "2026-03-29T01:00", "skip 02:30"),
        ("2026-10-24T12:00", "tomorrow 2:30", "2026-10-25T00:30", "twice"),
        ("2026-03-28T12:00", "9am", "2026-03-29T07:00", "tomorrow"),
    ],
)
def test_a_time_that_may_surprise_is_explained(now, typed, utc, note):
    understood = parse_when(typed, at(now), ZONE)
    assert understood.at == at(utc)
    assert note in understood.note


@given(st.lists(st.sampled_from([*"0123456789:- TZ+.", "in ", "fri ", "today ", "pm", "h", "2027-01-01"])))
def test_any_text_is_a_later_time_or_a_refusal(parts):
    try:
        at = parse_when("".join(parts), FRIDAY_AT_TEN, ZONE).at
    except InvalidInput:
        return
    assert at > FRIDAY_AT_TEN


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("yesterday 22:00", "Thu 5 Feb 2026 22:00"),
        ("yesterday", "Thu 5 Feb 2026 00:00"),
        ("22:00", "Thu 5 Feb 2026 22:00"),
        ("9am", "Fri 6 Feb 2026 09:00"),
        ("mon", "Mon 2 Feb 2026 00:00"),
        ("fri 11am", "Fri 30 Jan 2026 11:00"),
        ("dec 31 18:00", "Wed 31 Dec 2025 18:00"),
        ("8h", "Fri 6 Feb 2026 02:00"),
        ("two days ago", "Wed 4 Feb 2026 10:00"),
        ("1 month ago", "Tue 6 Jan 2026 10:00"),
        ("2026-02-03", "Tue 3 Feb 2026 00:00"),
        ("2026-02-03 9pm", "Tue 3 Feb 2026 21:00"),
        ("2026-02-03t21:30:00z", "Tue 3 Feb 2026 22:30"),
        (str(FRIDAY_AT_TEN), "Fri 6 Feb 2026 10:00"),
    ],
)
def test_a_past_time_is_the_latest_such_one(typed, meant):
    assert full_time(parse_past(typed, FRIDAY_AT_TEN, ZONE), ZONE) == meant


@pytest.mark.parametrize("typed", ["", "9", "yesterday at 9", "03/04/2026", "lately", "2026-02-30"])
def test_an_unclear_past_time_is_refused(typed):
    with pytest.raises(ValueError, match="is not a time"):
        parse_past(typed, FRIDAY_AT_TEN, ZONE)


def test_clock_times_and_weekdays_are_read_alone():
    clocks = ("9", "9.30", "17:30:00", "5 P.M.", "12am", "noon", "24:00")
    assert [parse_clock(each).minute for each in clocks] == [540, 570, 1050, 1020, 0, 720, 1440]
    assert [parse_weekday(each) for each in ("mo", "Tues.", "weds", "sundays")] == [0, 1, 2, 6]


def test_a_month_from_its_last_day_ends_with_the_shorter_month():
    assert parse_when("in 1 month", at("2026-01-31T09:00"), "UTC").at == at("2026-02-28T09:00")
