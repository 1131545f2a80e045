import pytest

from tests.checks.ics import calendar, event
from tests.watch.watching import NAME

REVIEW = event("Review", "14:00", "15:00", "LOCATION:Room 4", uid="review")


@pytest.mark.parametrize(
    ("edited", "is_change"),
    [
        (event("Review", "16:00", "17:00", "LOCATION:Room 4", uid="review"), True),
        (event("Review", "14:00", "15:30", "LOCATION:Room 4", uid="review"), True),
        (event("Big review", "14:00", "15:00", "LOCATION:Room 4", uid="review"), True),
        (event("Review", "14:00", "15:00", "LOCATION:Room 5", uid="review"), True),
        (
            event("Review", "14:00", "15:00", "LOCATION:Room 4", "SEQUENCE:3", "DESCRIPTION:x", uid="review"),
            False,
        ),
        (event("Review", "14:00", "15:00", "LOCATION:Room 4", uid="new at each download"), False),
    ],
)
def test_a_new_time_title_or_place_is_a_change(watch, edited, is_change):
    watch.define(calendar={"source": "work.ics"})
    watch.write("work.ics", calendar(REVIEW))
    assert watch.found() == []
    watch.write("work.ics", calendar(edited))
    assert (len(watch.found()), watch.found()) == (is_change, [])


def test_a_window_of_an_hour_gives_a_note_before_each_meeting(watch):
    watch.define(calendar={"source": "work.ics", "lookahead_hours": 1}, timezone="Europe/Berlin")
    watch.write(
        "work.ics", calendar(event("Stand-up", "10:15", "10:30", "RRULE:FREQ=DAILY", "LOCATION:Hall"))
    )
    assert [watch.quoted() for _ in range(4)] == [
        [],
        ["When: Tue 3 Feb 2026, 11:15–11:30\nWhere: Hall"],
        [],
        [],
    ]
    assert watch.found("23h") == []
    assert watch.found("40m") == ["Stand-up"]


def test_whole_days_and_free_time_count_but_not_what_is_declined_cancelled_or_ignored(watch):
    section = {"source": "work.ics", "me": "me@example.org", "ignore_titles": ["lunch"]}
    watch.define(calendar=section, contains="when")
    events = [
        event("Holiday", ";VALUE=DATE:20260203", ";VALUE=DATE:20260204"),
        event("Focus", "10:00", "11:00", "TRANSP:TRANSPARENT"),
        event("Lunch break", "12:00", "13:00"),
        event("Dropped", "13:00", "14:00", "STATUS:CANCELLED"),
        event("Refused", "14:00", "15:00", "ATTENDEE;PARTSTAT=DECLINED:mailto:me@example.org"),
    ]
    watch.write("work.ics", calendar(*events))
    assert watch.quoted() == ["When: Tue 3 Feb 2026, all day", "When: Tue 3 Feb 2026, 10:00–11:00"]


def test_an_unreadable_event_is_an_error_that_holds_up_no_other(watch):
    watch.define(calendar={"source": "work.ics"})
    watch.write("work.ics", calendar())
    watch.look()
    watch.write("work.ics", calendar(REVIEW, event("Odd", ":soon")))
    result = watch.look()
    assert (result.status, [each.title for each in result.findings]) == ("error", ["Review"])
    assert '"Odd" is unreadable' in result.summary


def test_a_calendar_that_fails_and_returns_gives_no_finding(watch):
    watch.define(calendar={"source": watch.url})
    for status in (200, 503, 200):
        watch.serve(calendar(REVIEW), status, "text/calendar")
        assert watch.look().status == ("ok" if status == 200 else "error")
    assert watch.messages == []


def test_a_look_leaves_the_days_events_for_the_agenda_but_a_preview_does_not(watch):
    watch.define(calendar={"source": "work.ics", "lookahead_hours": 1})
    watch.write("work.ics", calendar(REVIEW))
    assert watch.world.cli("watch", "preview", NAME).exit_code == 0
    assert watch.world.board.agendas.of(NAME) is None
    watch.look()
    assert [each.title for each in watch.world.board.agendas.of(NAME).events] == ["Review"]
