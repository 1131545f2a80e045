"""Time zones, charsets and titles as calendar programs really write them."""

import unicodedata

import pytest

from tests.checks.ics import calendar, event
from tests.servers.http import HttpServer, Reply

ALWAYS = event("Always", ":20200101T000000Z", ":20300101T000000Z")


@pytest.fixture
def look(world):
    """Each feed is its bytes, or a list of events."""

    def look(*feeds, **config):
        for number, feed in enumerate(feeds):
            content = feed if isinstance(feed, bytes) else calendar(*feed).encode()
            (world.folder / f"{number}.ics").write_bytes(content)
        return world.evaluate("calendar", {"source": [f"{n}.ics" for n in range(len(feeds))], **config})

    return look


def at_noon(zone, day="20260203", *lines):
    return event("Noon", f";TZID={zone}:{day}T120000", f";TZID={zone}:{day}T130000", *lines)


@pytest.fixture
def noons(look):
    """When it is noon in the zone, in UTC, in February and in July."""

    def noons(zone, *parts):
        monthly = at_noon(zone, "20260210", "RRULE:FREQ=MONTHLY;COUNT=3;BYMONTH=2,4,7")
        without_april = monthly.replace("END:VEVENT", f"EXDATE;TZID={zone}:20260410T120000\r\nEND:VEVENT")
        result = look([*parts, without_april, ALWAYS], lookahead_hours=200 * 24)
        assert "unreadable" not in result.summary
        return " ".join(pair["second"]["start"][11:16] for pair in result.details["conflictDetails"])

    return noons


@pytest.mark.parametrize(
    ("zone", "utc"),
    [
        ("GMT+0100", "11:00 11:00"),
        ("GMT+01:00", "11:00 11:00"),
        ("UTC-5", "17:00 17:00"),
        ("UTC+530", "06:30 06:30"),
        ('"+05:45"', "06:15 06:15"),
        ("GMT -0330 (NST)", "15:30 15:30"),
        ("Etc/GMT+1", "13:00 13:00"),
        ("utc", "12:00 12:00"),
        ("Z", "12:00 12:00"),
        ("tzone://Microsoft/Utc", "12:00 12:00"),
        ("Coordinated Universal Time", "12:00 12:00"),
        ('"(UTC) Coordinated Universal Time"', "12:00 12:00"),
        ('"(UTC) Dublin, Edinburgh, Lisbon, London"', "12:00 11:00"),
        ('"(GMT) Greenwich Mean Time : Dublin, Edinburgh, Lisbon, London"', "12:00 11:00"),
        ('"(UTC+01:00) Amsterdam, Berlin, Bern, Rome, Stockholm, Vienna"', "11:00 10:00"),
        ("(UTC+01:00) Brüssel, Kopenhagen, Madrid, Paris", "11:00 10:00"),
        ("(GMT+01.00) Sarajevo/Warsaw/Zagreb", "11:00 10:00"),
        ("(UTC-05:00) Eastern Time (US & Canada)", "17:00 16:00"),
        ("(UTC-06:00) Central America", "18:00 18:00"),
        ("(UTC-07:00) La Paz, Mazatlan", "19:00 19:00"),
        ("(UTC+10:00) Canberra, Melbourne, Sydney", "01:00 02:00"),
        ("(UTC+01:00) West Central Africa", "11:00 11:00"),
        ("america/new york", "17:00 16:00"),
        ("/example.org/2007_1/Europe/Berlin", "11:00 10:00"),
    ],
)
def test_a_zone_that_is_not_defined_is_read_from_its_name(noons, zone, utc):
    assert noons(zone) == utc


@pytest.mark.parametrize(
    "zone", ["GMT+25", "GMT+0175", "Muscat", "GMT +0100 (Standard) / GMT +0200 (Daylight)", "GMT+1 or so"]
)
def test_a_name_that_leaves_the_offset_open_is_not_guessed(look, zone):
    result = look([at_noon(zone)])
    assert result.status == "error" and "time zone" in result.summary


@pytest.mark.parametrize(
    ("defined", "used"),
    [
        ("Abu Dhabi, Muscat", "Abu Dhabi, Muscat"),
        ("Abu Dhabi\\, Muscat", "Abu Dhabi, Muscat"),
        ("Abu Dhabi\\, Muscat", "Abu Dhabi\\, Muscat"),
        ('"Abu Dhabi, Muscat"', '"Abu Dhabi, Muscat";VALUE=DATE-TIME'),
        ("Gulf: Abu Dhabi; Muscat", "Gulf: Abu Dhabi; Muscat;VALUE=DATE-TIME"),
        ("GMT+0100", "GMT+0100"),
    ],
)
def test_a_zone_that_the_feed_defines_is_found_however_it_is_quoted(noons, defined, used):
    rule = "BEGIN:STANDARD\nDTSTART:16010101T000000\nTZOFFSETFROM:+0400\nTZOFFSETTO:+0400\nEND:STANDARD"
    assert noons(used, f"BEGIN:VTIMEZONE\nTZID:{defined}\n{rule}\nEND:VTIMEZONE") == "08:00 08:00"


@pytest.mark.parametrize(
    "parts",
    [
        [at_noon("Nowhere", "20190107", "RRULE:FREQ=WEEKLY;UNTIL=20191231T000000Z")],
        [at_noon("Nowhere", "20190107", "RRULE:FREQ=DAILY;COUNT=30")],
        [at_noon("Nowhere", "20190107", "RDATE;TZID=Nowhere:20190301T120000")],
        [at_noon("Nowhere", "20190607", "RRULE:FREQ=YEARLY")],
        [at_noon("Nowhere", "20270107", "RRULE:FREQ=DAILY")],
        [event("Old", ";TZID=Nowhere:20190107T120000", None, "DURATION:PT1H")],
        [at_noon("UTC", "20190107", "RRULE:FREQ=SECONDLY;UNTIL=20191231")],
        [
            event("Old", ";TZID=Nowhere:20190107T120000", None, "RRULE:FREQ=DAILY;COUNT=9", uid="old"),
            event("Old", ";TZID=Nowhere:20190109T150000", None, "RECURRENCE-ID:20190108T120000", uid="old"),
        ],
    ],
    ids=range(8),
)
def test_an_unreadable_series_that_cannot_be_in_the_window_is_passed_over(look, parts):
    assert look(parts).summary == "no conflicts found"


@pytest.mark.parametrize(
    "parts",
    [
        [at_noon("Nowhere", "20190108", "RRULE:FREQ=WEEKLY")],
        [at_noon("Nowhere", "20190108", "RRULE:FREQ=WEEKLY;UNTIL=20260203T090000Z")],
        [at_noon("Nowhere", "20190107", "RRULE:FREQ=DAILY;UNTIL=20191231", "RDATE:20260203T120000")],
        [event("West", ";TZID=Nowhere:20260202T210000", ";TZID=Nowhere:20260202T220000")],
        [
            event(
                "Long",
                ";TZID=Nowhere:20260101T120000",
                None,
                "DURATION:P20D",
                "RRULE:FREQ=DAILY;UNTIL=20260120",
            )
        ],
        [
            event("Old", ";TZID=Nowhere:20190107T120000", None, "RRULE:FREQ=DAILY;UNTIL=20190201", uid="old"),
            at_noon("Nowhere", "20260203", "RECURRENCE-ID:20190108T120000").replace(
                "UID:", "UID:old\r\nX-WAS:"
            ),
        ],
    ],
    ids=range(6),
)
def test_an_unreadable_series_that_may_be_in_the_window_is_an_error(look, parts):
    assert look(parts).summary.startswith("1 event unreadable")


def breakfast(title="Frühstück"):
    quoted_page = 'X-ALT-DESC;FMTTYPE=text/html:<html><meta charset="koi8-r"></html>'
    return calendar(event(title, "10:00", "11:00", quoted_page), event("Review", "10:30", "11:30"))


@pytest.mark.parametrize(
    ("title", "codec", "charset"),
    [
        ("Frühstück", "latin-1", "; charset=ISO-8859-1"),
        ("Frühstück 5 €", "cp1252", '; Charset="iso-8859-1"'),
        ("Завтрак", "cp1251", ";charset=windows-1251"),
        ("อาหารเช้า", "cp874", "; charset=windows-874"),
        ("朝食", "shift_jis", "; charset=Shift_JIS"),
        ("Frühstück", "utf-8", ""),
        ("Frühstück", "utf-8", "; charset=utf8mb4"),
        ("Frühstück", "utf-8-sig", "; charset=ISO-8859-1"),
        ("Frühstück", "utf-16", ""),
    ],
)
def test_a_feed_is_read_in_the_charset_that_it_declares(world, title, codec, charset):
    reply = Reply(body=breakfast(title).encode(codec), headers={"Content-Type": f"text/calendar{charset}"})
    with HttpServer({"/": reply}) as server:
        assert f'"{title}"' in world.evaluate("calendar", {"source": server.url()}).summary
        assert world.evaluate("calendar", {"source": server.url(), "ignore_titles": title}).status == "ok"


def test_an_s3_object_is_read_in_the_charset_that_it_declares(world, aws):
    aws("s3").create_bucket(Bucket="calendars")
    body, content_type = breakfast().encode("latin-1"), "text/calendar; charset=latin1"
    aws("s3").put_object(Bucket="calendars", Key="a.ics", Body=body, ContentType=content_type)
    assert '"Frühstück"' in world.evaluate("calendar", {"source": "s3://calendars/a.ics"}).summary


def test_a_file_in_an_undeclared_charset_gives_a_message_and_no_false_conflict(look):
    result = look(breakfast().encode("latin-1"), ignore_titles="Frühstück")
    assert (result.status, result.details["conflicts"]) == ("error", 0)
    assert "Save the calendar as UTF-8" in result.summary
    assert look(breakfast().encode("latin-1"), ignore_titles="Lunch").status == "alert"


def test_titles_and_names_match_however_their_accents_are_encoded(look):
    feed = breakfast().replace("VERSION", "X-WR-CALNAME:Büro\r\nVERSION")
    result = look(
        unicodedata.normalize("NFD", feed).encode(), ignore_titles="FRÜHSTÜCK", calendar_name="büro"
    )
    assert (result.status, result.details["eventCount"]) == ("ok", 2)


@pytest.mark.parametrize(
    "title", ["Busy", "busy", "Private Appointment", "(Tentative)", "Occupé(e)", "予定あり", ""]
)
def test_hidden_events_at_the_same_hour_in_two_feeds_are_a_conflict(look, title):
    assert look([event(title, "10:00", "11:00")], [event(title, "10:00", "11:00")]).details["conflicts"] == 1


def test_one_event_in_two_feeds_is_known_by_its_uid_or_a_title_of_its_own(look):
    hidden = event("Busy", "10:00", "11:00")
    named = ([event("Busy season review", "10:00", "11:00")] for _ in range(2))
    assert [look([hidden], [hidden]).status, look(*named).status] == ["ok", "ok"]
