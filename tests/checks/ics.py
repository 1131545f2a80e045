"""Writes iCalendar text. The tests' clock starts on Tuesday 3 February 2026, at 09:00 UTC."""

import itertools

_uids = itertools.count(1)


def event(title, start, end=None, *lines, uid=None):
    """A time is `10:30` (UTC, on the clock's day), or all that follows the property's name."""
    times = [
        name + (text if text[0] in ":;" else f":20260203T{text.replace(':', '')}00Z")
        for name, text in (("DTSTART", start), ("DTEND", end))
        if text
    ]
    head = [f"UID:{uid or f'event-{next(_uids)}'}", "DTSTAMP:20260101T000000Z", f"SUMMARY:{title}"]
    return "\r\n".join(["BEGIN:VEVENT", *head, *times, *lines, "END:VEVENT"])


def calendar(*parts):
    return "\r\n".join(["BEGIN:VCALENDAR", "VERSION:2.0", "PRODID:-//tests//EN", *parts, "END:VCALENDAR", ""])


def berlin(time):
    return f";TZID=Europe/Berlin:{time}00"


CLASH = calendar(event("Review", "10:00", "11:00"), event("Dentist", "10:30", "11:30"))


def counts(result):
    return result.status, result.details["eventCount"], result.details["conflicts"]


def zone(offset, rule=()):
    lines = ["DTSTART:16010101T000000", f"TZOFFSETFROM:{offset}", f"TZOFFSETTO:{offset}", *rule]
    return "\r\n".join(
        ["BEGIN:VTIMEZONE", "TZID:Custom", "BEGIN:STANDARD", *lines, "END:STANDARD", "END:VTIMEZONE"]
    )


IN_CUSTOM_ZONE = event("A", ";TZID=Custom:20260203T200000", ";TZID=Custom:20260203T203000")


def series(rule, *lines):
    return event("Series", berlin("20260127T1130"), berlin("20260127T1200"), f"RRULE:{rule}", *lines, uid="s")
