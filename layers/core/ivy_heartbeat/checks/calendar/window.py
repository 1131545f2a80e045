"""Tells from an event's raw text that it lies outside the window.

This avoids parsing the years of history that most feeds carry, and keeps a fault in them from mattering.
"""

import re
from datetime import date

from icalendar import vDuration

from ivy_heartbeat.checks.calendar.feed import RawComponent

_DAY_AT_END = re.compile(r":(\d{8})(?:T\d{6}Z?)?$")
_UNTIL = re.compile(r"[:;]UNTIL=(\d{8})", re.IGNORECASE)


def is_outside(block: RawComponent, first_day: date, last_day: date) -> bool:
    """True if every occurrence surely ends before `first_day`, or surely starts after `last_day`."""
    lines = block.lines
    if not block.complete or len(lines.get("DTSTART", ())) != 1 or "RDATE" in lines:
        return False
    if any("RANGE" in line.upper() for line in lines.get("RECURRENCE-ID", ())):  # it moves later ones too
        return False
    try:
        days = _days_of_first_occurrence(block)
        if min(days) > last_day.toordinal():
            return True
        last_start = max([days[0], *(_day(_UNTIL.search(rule)) for rule in lines.get("RRULE", ()))])
        return last_start + max(days) - days[0] + ("RRULE" in lines) < first_day.toordinal()
    except (ValueError, OverflowError):  # it has no last day, or only parsing can tell
        return False


def _days_of_first_occurrence(block: RawComponent) -> list[int]:
    """Gives the day on which it starts and, if it has an end, the day on which it ends."""
    ends = block.lines.get("DTEND", [])
    days = [_day(_DAY_AT_END.search(line[-20:])) for line in block.lines["DTSTART"] + ends]
    if "DURATION" in block.lines and not ends:
        whole_days = vDuration.from_ical(block.text("DURATION").upper()).days  # type: ignore[no-untyped-call]
        days += [days[0] + whole_days, days[0] + whole_days + 1]
    return days


def _day(found: re.Match[str] | None) -> int:
    return date.fromisoformat(found[1] if found else "").toordinal()
