import itertools

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ivy_heartbeat.checks.calendar.config import CalendarEvent
from ivy_heartbeat.checks.calendar.conflicts import Conflicts
from tests.checks.ics import CLASH, IN_CUSTOM_ZONE, berlin, calendar, counts, event, series, zone

REVIEW = event("Review", "10:00", "11:00")


def test_a_conflict_names_both_events_and_their_times_in_the_users_zone(world):
    (world.folder / "work.ics").write_text(CLASH)
    world.write({"Meetings": {"type": "calendar", "source": "work.ics"}}, timezone="Europe/Zurich")
    [result] = world.cli_json("check")["results"]
    assert result["summary"] == '1 conflict: "Review" Tue 3 Feb 11:00–12:00 overlaps "Dentist" 11:30–12:30'
    assert result["details"]["conflictDetails"] == [
        {
            "first": {
                "title": "Review",
                "start": "2026-02-03T11:00:00+01:00",
                "end": "2026-02-03T12:00:00+01:00",
            },
            "second": {
                "title": "Dentist",
                "start": "2026-02-03T11:30:00+01:00",
                "end": "2026-02-03T12:30:00+01:00",
            },
            "overlapMinutes": 30,
        }
    ]


def test_floating_times_are_in_the_users_zone(world):
    floating = event("Floating", ":20260203T113000", ":20260203T114500")
    (world.folder / "work.ics").write_text(calendar(REVIEW, floating))
    task = {"type": "calendar", "source": "work.ics"}
    world.write({"Zurich": task | {"timezone": "Europe/Zurich"}, "UTC": task})
    assert [result["status"] for result in world.cli_json("check")["results"]] == ["alert", "ok"]


def test_an_empty_calendar_has_no_conflicts(look):
    result = look([])
    assert (result.summary, *counts(result)) == ("no conflicts found", "ok", 0, 0)


@pytest.mark.parametrize(
    "other",
    [
        event("Free", "10:30", "11:30", "TRANSP:TRANSPARENT"),
        event("Free in Outlook", "10:30", "11:30", "X-MICROSOFT-CDO-BUSYSTATUS:FREE"),
        event("Cancelled", "10:30", "11:30", "STATUS:cancelled"),
        event("Declined", "10:30", "11:30", 'ATTENDEE;CN="A: B";PARTSTAT=DECLINED:MAILTO:Me@Example.org'),
        event("Declined", "10:30", "11:30", "ATTENDEE;PARTSTAT=DECLINED;EMAIL=me@example.org:urn:uuid:1"),
        event("All day", ";VALUE=DATE:20260203", ";VALUE=DATE:20260204"),
        event("All day", ";TZID=Europe/Berlin:20260203"),
        event("All day in Outlook", "00:00", ":20260204T000000Z", "X-MICROSOFT-CDO-ALLDAYEVENT:TRUE"),
        event("Birthday", ";VALUE=DATE:19800203", None, "RRULE:FREQ=YEARLY"),
        event("Before", "09:00", "10:00"),
        event("After", "11:00", "12:00"),
        event("No end", "10:30"),
        event("Team LUNCH", "10:30", "11:30"),
    ],
    ids=lambda text: text.split("SUMMARY:")[1].split("\r")[0],
)
def test_an_event_that_takes_none_of_that_time_is_no_conflict(look, other):
    assert look([REVIEW, other], me="me@example.org", ignore_titles="lunch").summary == "no conflicts found"


@pytest.mark.parametrize(
    "lines",
    [
        ["STATUS:TENTATIVE"],
        ["ATTENDEE;PARTSTAT=DECLINED:mailto:notme@example.org", "ATTENDEE;CN=DECLINED:mailto:me@example.org"],
        ["BEGIN:VALARM", "DURATION:PT5M", "STATUS:CANCELLED", "UID:alarm", "END:VALARM"],
        ["DESCRIPTION:a", " STATUS:CANCELLED", "GEO:nonsense", "a stray line"],
    ],
)
def test_these_do_not_excuse_an_overlap(look, lines):
    assert counts(look([REVIEW, event("Other", "10:30", "11:30", *lines)], me="me@example.org")) == (
        "alert",
        2,
        1,
    )


def test_free_events_count_when_asked(look):
    assert (
        look([REVIEW, event("Free", "10:30", "11:30", "TRANSP:TRANSPARENT")], include_free=True).status
        == "alert"
    )


def test_a_meeting_under_way_clashes_with_one_that_starts_soon(look):
    trip = event("Trip", ":20260120T080000Z", None, "DURATION:P14DT2H")
    assert counts(look([trip, event("Soon", "09:30", "10:30")])) == ("alert", 2, 1)


def test_only_overlaps_inside_the_window_count(world, look):
    assert counts(look(CLASH, lookahead_hours=1.5)) == ("ok", 1, 0)
    assert counts(look(CLASH, lookahead_hours=2)) == ("alert", 2, 1)
    world.clock.set("2026-02-03T11:00")
    assert counts(look(CLASH)) == ("ok", 1, 0)


def test_conflicts_below_the_threshold_are_ok(look):
    result = look(CLASH, conflict_threshold=2)
    assert (result.status, result.summary) == ("ok", "1 conflict, below the threshold of 2")


def test_the_same_event_in_two_feeds_is_one(look):
    assert counts(look([REVIEW], [REVIEW.replace("Review", "Busy")])) == ("ok", 1, 0)
    assert counts(look([REVIEW], [event("review", berlin("20260203T1100"), "11:00")])) == ("ok", 1, 0)
    assert counts(look([series("FREQ=DAILY")], [series("FREQ=DAILY").replace("Series", "Busy")])) == (
        "ok",
        1,
        0,
    )


def test_two_events_alike_in_one_feed_clash(look):
    assert counts(look([REVIEW, event("Review", "10:00", "11:00")], [REVIEW])) == ("alert", 2, 1)


def test_the_later_revision_of_an_event_counts(look):
    stale, moved = event("A", "10:30", "11:30", uid="a"), event("A", "11:00", "12:00", "SEQUENCE:1", uid="a")
    assert counts(look([REVIEW, stale], [moved])) == counts(look([REVIEW, moved, stale])) == ("ok", 2, 0)


def test_events_that_share_a_uid_by_mistake_or_have_none_are_all_seen(look):
    shared = calendar(event("A", "10:00", "11:00", uid="x"), event("B", "10:30", "11:30", uid="x"))
    assert counts(look(shared)) == counts(look(shared.replace("UID:x\r\n", ""))) == ("alert", 2, 1)


def test_calendar_name_picks_among_feeds(look):
    feeds = ["X-WR-CALNAME:Work", REVIEW], ["X-WR-CALNAME:Home", event("Dentist", "10:30", "11:30")]
    assert counts(look(*feeds, calendar_name="work")) == ("ok", 1, 0)
    missing = look(*feeds, calendar_name="Wrok")
    assert missing.status == "error"
    assert "no calendar named 'Wrok'. Choose from 'Home', 'Work'" in missing.summary


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.replace("\r\n", "\n").rstrip(),
        lambda text: text.replace("\r\n", "\r"),
        lambda text: "\ufeff" + text.replace("\r\n", " \r\n\r\n"),
        lambda text: "My calendar\n\n" + text.lower(),
        lambda text: text.replace(
            "END:VEVENT\r\nBEGIN", "END:VEVENT\r\nEND:VCALENDAR\r\nBEGIN:VCALENDAR\r\nBEGIN"
        ),
        lambda text: text.replace("Review", "Révision").encode("cp1252"),
    ],
)
def test_a_feed_reads_the_same_however_it_was_saved(look, save):
    assert counts(look(save(CLASH))) == ("alert", 2, 1)


def test_a_title_is_unfolded_and_unescaped_and_stays_one_clean_line(look):
    feed = (
        CLASH.replace("Review", "Café\\, tea\\n\x1b[31mcake").encode().replace(b"\xc3\xa9", b"\xc3\r\n \xa9")
    )
    assert '"Café, tea cake"' in look(feed).summary


BROKEN = [
    event("Broken", ":tomorrow"),
    event("Broken", ":20261301T100000Z"),
    event("Broken", None),
    event("Broken", "15:00", ":soon"),
    event("Broken", "15:00", None, "DTEND 20260203T160000Z"),
    event("Broken", "15:00", None, "DURATION:an hour"),
    event("Broken", "15:00", "16:00", "DTSTART:20260203T100000Z"),
    event("Broken", ";TZID=Nowhere/Land:20260203T150000"),
    event("Broken", ";TZID=Europe:20260203T150000"),
    event("Broken", "15:00", "16:00").removesuffix("END:VEVENT"),
    event("Broken", "15:00", "16:00").removeprefix("BEGIN:VEVENT\r\n"),
    series("FREQ=DAILY", "EXDATE:never"),
    series("FREQ=DAILY", "EXRULE:FREQ=WEEKLY"),
    series("FREQ=SOMETIMES"),
    series("FREQ=WEEKLY;BYDAY=XX"),
    series("FREQ=DAILY;INTERVAL=0"),
    series("FREQ=SECONDLY"),
    series("FREQ=HOURLY;BYSETPOS=2"),
    event("Broken", ":19700101T000000Z", ":19700101T000100Z", "RRULE:FREQ=MINUTELY"),
    zone("+0100", ["RRULE:FREQ=SECONDLY"]) + "\r\n" + IN_CUSTOM_ZONE,
]


@pytest.mark.parametrize("broken", BROKEN, ids=range(len(BROKEN)))
def test_a_broken_event_is_never_an_all_clear_and_the_others_are_still_checked(look, broken):
    alone = look([broken, REVIEW])
    assert counts(alone) == ("error", 1, 0)
    assert alone.summary.startswith("1 event unreadable")
    beside_a_conflict = look([REVIEW, broken, event("Dentist", "10:30", "11:30")])
    assert counts(beside_a_conflict) == ("alert", 2, 1)
    assert "1 event unreadable" in beside_a_conflict.summary


def test_a_broken_event_that_cannot_matter_is_passed_over(look):
    long_ago = event("Old", ";TZID=Nowhere:20190203T150000", ";TZID=Nowhere:20190203T160000")
    harmless = [long_ago, event("Off", ":?", None, "STATUS:CANCELLED"), event("Broken", ":?")]
    assert look(harmless, ignore_titles=["broken"]).summary == "no conflicts found"


def test_thousands_of_simultaneous_events_are_counted_and_a_few_are_listed(look):
    result = look([event(f"E{number}", "10:00", "11:00") for number in range(3000)])
    assert counts(result) == ("alert", 3000, 3000 * 2999 // 2)
    assert len(result.details["conflictDetails"]) == 20


def test_a_window_with_too_many_events_is_refused(look, monkeypatch):
    monkeypatch.setattr("ivy_heartbeat.checks.calendar.config.MAX_EVENTS_IN_WINDOW", 100)
    result = look([series("FREQ=MINUTELY")])
    assert result.status == "error"
    assert "limit of 100 events" in result.summary


@given(st.lists(st.tuples(st.integers(0, 30), st.integers(1, 10)), max_size=12))
def test_the_sweep_finds_what_comparing_every_pair_finds(spans):
    fixed = {"uid": "", "occurrence": None, "sequence": 0, "cancelled": False, "busy": True}
    events = [
        CalendarEvent(title=str(number), start=start, end=start + length, **fixed)
        for number, (start, length) in enumerate(sorted(spans))
    ]
    pairs = [(a, b) for a, b in itertools.combinations(events, 2) if a.start < b.end and b.start < a.end]
    conflicts = Conflicts(events)
    assert (conflicts.count, list(conflicts.pairs())) == (len(pairs), pairs)
    assert len(conflicts.causes()) == len({each for pair in pairs for each in pair})
    assert set(conflicts.causes().values()) <= set(pairs)
