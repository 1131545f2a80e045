"""When events are: their zones, and the occurrences of a series."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.checks.ics import IN_CUSTOM_ZONE, berlin, counts, event, series, zone

REVIEW = event("Review", "10:00", "11:00")


@pytest.mark.parametrize(
    ("start", "end", "lines", "expected"),
    [
        (";TZID=W. Europe Standard Time:20260917T130000", None, ["DURATION:PT1H30M"], "09-17T11:00 12:30"),
        (';TZID="America/New_York":20260917T130000', ":20260917T180000Z", [], "09-17T17:00 18:00"),
        (
            ";TZID=/vendor.example/2007_1/Asia/Tokyo:20260917T130000",
            ":20260917T140000",
            [],
            "09-17T04:00 05:00",
        ),
        (":2026-09-17T13:00:00+02:00", ":2026-09-17T14:00:00+02:00", [], "09-17T11:00 12:00"),
        (":20260917T140000Z", ":20260917T130000Z", [], "09-17T13:00 14:00"),
        (berlin("20261025T0130"), None, ["DURATION:PT2H"], "10-24T23:30 01:30"),
    ],
)
def test_times_are_read_however_they_are_written(spans, start, end, lines, expected):
    assert spans(event("A", start, end, *lines), lookahead_hours=8000) == [expected]


def test_feeds_read_side_by_side_keep_their_own_meaning_of_a_zones_name(spans):
    with ThreadPoolExecutor(8) as pool:
        found = list(pool.map(lambda hours: spans(IN_CUSTOM_ZONE, zone(f"+0{hours}00")), range(8)))
    assert found == [[f"02-03T{20 - hours}:00 {20 - hours}:30"] for hours in range(8)]


def test_a_zone_that_the_feed_defines_changes_its_clocks(spans):
    summer = "BEGIN:DAYLIGHT\nDTSTART:16010101T020000\nTZOFFSETFROM:+0100\nTZOFFSETTO:+0200\n"
    summer += "RRULE:FREQ=YEARLY;INTERVAL=1;BYDAY=-1SU;BYMONTH=3\nEND:DAYLIGHT\nEND:VTIMEZONE"
    custom = zone("+0100", ["RRULE:FREQ=YEARLY;BYDAY=-1SU;BYMONTH=10"]).replace("END:VTIMEZONE", summer)
    twice = IN_CUSTOM_ZONE.replace("END:VEVENT", "RRULE:FREQ=MONTHLY;INTERVAL=2;COUNT=2\nEND:VEVENT")
    assert spans(custom, twice, lookahead_hours=8000) == ["02-03T19:00 19:30", "04-03T18:00 18:30"]


def test_a_feeds_declared_zone_holds_for_its_floating_times(spans):
    floating = event("A", ":20260203T120000", ":20260203T130000")
    assert spans("X-WR-TIMEZONE:America/New_York", floating) == ["02-03T17:00 18:00"]


def edit(original, start, end, *lines):
    return event(
        "Edited", start and berlin(start), end and berlin(end), f"RECURRENCE-ID{original}", *lines, uid="s"
    )


@pytest.mark.parametrize(
    ("parts", "expected"),
    [
        (
            [series("FREQ=WEEKLY", f"EXDATE{berlin('20260203T1130')}", f"EXDATE{berlin('20260217T1130')}")],
            ["02-10T10:30 11:00"],
        ),
        ([series("FREQ=WEEKLY", "EXDATE:20260203T103000Z,20260210T103000Z,")], ["02-17T10:30 11:00"]),
        ([series("FREQ=WEEKLY", "EXDATE;VALUE=DATE:20260203,20260217")], ["02-10T10:30 11:00"]),
        (
            [series("FREQ=WEEKLY;BYHOUR=11,12;UNTIL=20260204", f"EXDATE{berlin('20260203T1230')}")],
            ["02-03T10:30 11:00"],
        ),
        ([series("FREQ=WEEKLY;UNTIL=20260203")], ["02-03T10:30 11:00"]),
        ([series("FREQ=WEEKLY;UNTIL=20260203T103000Z;")], ["02-03T10:30 11:00"]),
        ([series("FREQ=WEEKLY;UNTIL=20260203T102959Z")], []),
        ([series("freq=weekly;interval=3;until=99991231T235959Z")], ["02-17T10:30 11:00"]),
        ([series("FREQ=MONTHLY;BYDAY=MO,TU,WE,TH,FR;BYSETPOS=3")], ["02-04T10:30 11:00"]),
        ([series("FREQ=DAILY;COUNT=1", "RDATE;VALUE=PERIOD:20260205T080000Z/PT2H")], ["02-05T08:00 10:00"]),
        ([series("FREQ=DAILY;COUNT=1", "RDATE;VALUE=DATE:20260205")], ["02-05T10:30 11:00"]),
        (
            [series("FREQ=WEEKLY;COUNT=2"), edit(berlin("20260127T1130"), "20260204T1300", "20260204T1400")],
            ["02-03T10:30 11:00", "02-04T12:00 13:00"],
        ),
        ([series("FREQ=WEEKLY;COUNT=2"), edit(":20260203T103000Z", "20260601T1300", "20260601T1400")], []),
        ([series("FREQ=WEEKLY;COUNT=2"), edit(":20260203T103000Z", None, None, "STATUS:CANCELLED")], []),
        ([edit(berlin("20260203T1130"), "20260203T1300", "20260203T1400")], ["02-03T12:00 13:00"]),
        (
            [
                series("FREQ=WEEKLY;COUNT=3"),
                edit(";RANGE=THISANDFUTURE:20260203T103000Z", "20260203T1300", "20260203T1400"),
            ],
            ["02-03T12:00 13:00", "02-10T12:00 13:00"],
        ),
    ],
)
def test_a_series_has_just_these_occurrences(spans, parts, expected):
    assert spans(*parts, lookahead_hours=15 * 24) == expected


def test_a_series_keeps_its_local_time_when_the_clocks_change(world, spans):
    world.clock.set("2026-03-28T09:00")
    assert spans(series("FREQ=DAILY"), lookahead_hours=48) == ["03-28T10:30 11:00", "03-29T09:30 10:00"]


def test_a_moved_occurrence_no_longer_clashes_at_its_old_time(look):
    parts = [series("FREQ=DAILY"), event("Other", berlin("20260203T1130"), berlin("20260203T1200"))]
    assert counts(look(parts)) == ("alert", 2, 1)
    moved = edit(berlin("20260203T1130"), "20260203T1300", "20260203T1330")
    assert counts(look([*parts, moved])) == ("ok", 2, 0)


def test_an_all_day_occurrence_is_moved_by_a_midnight_in_any_zone(look):
    weekly = event("Bins", ";VALUE=DATE:20260127", None, "RRULE:FREQ=WEEKLY", uid="s")
    moved = event("Bins", ";VALUE=DATE:20260206", None, f"RECURRENCE-ID{berlin('20260203T0000')}", uid="s")
    assert counts(look([weekly])) == ("ok", 1, 0)
    assert counts(look([weekly, moved])) == ("ok", 0, 0)
