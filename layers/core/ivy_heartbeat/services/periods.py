"""Reads the times and periods that people give to the log, the list of incidents and the report."""

import contextlib
import re
from datetime import datetime
from zoneinfo import ZoneInfo

from ivy_heartbeat.model.clock import END_OF_TIME, iso, parse_duration, to_millis
from ivy_heartbeat.model.errors import InvalidInput
from ivy_heartbeat.model.history import Period
from ivy_heartbeat.model.text import one_line

_MILLISECONDS = re.compile(r"0|[0-9]{12,13}")
_MONTH = re.compile(r"([0-9]{4})[-/]([0-9]{1,2})")


def read_time(typed: str, name: str, now: int, timezone: str | None) -> int:
    """Reads an ISO time, epoch milliseconds, or a duration that means "that long ago".

    An ISO time with no zone is in `timezone`, or in the machine's zone if that is None.
    """
    text = typed.strip()
    if _MILLISECONDS.fullmatch(text):
        return int(text)
    with contextlib.suppress(ValueError):
        return max(0, now - parse_duration(re.sub(r"(?i)\s*ago$", "", text)))
    with contextlib.suppress(ValueError, OverflowError):
        moment = datetime.fromisoformat(text.upper())
        if timezone and not moment.tzinfo:
            moment = moment.replace(tzinfo=ZoneInfo(timezone))
        return min(max(0, to_millis(moment)), END_OF_TIME)
    raise InvalidInput(
        f"{name}: {one_line(typed, 40)!r} is not a time. Give a duration like 8h or 30d, an ISO time like "
        "2026-02-03 or 2026-02-03T21:30:00Z, or epoch milliseconds"
    )


def read_period(
    since: str | None,
    until: str | None,
    names: tuple[str, str],
    now: int,
    timezone: str | None,
    default_length: int | None = None,
) -> Period:
    """Reads a start and an end. With no start, the period has the default length, or else no beginning."""
    end = read_time(until, names[1], now, timezone) if until else END_OF_TIME
    if not since:
        return (max(0, min(now, end) - default_length) if default_length else 0), end
    start = read_time(since, names[0], now, timezone)
    if until and end <= start:
        raise InvalidInput(
            f"{names[1]} ({iso(end)}) should be after {names[0]} ({iso(start)}). "
            "A date means the start of that day, and a duration means that long ago"
        )
    return start, end


def read_month(typed: str, name: str, timezone: str) -> Period:
    """Reads a month like 2027-01. It begins and ends at midnight in `timezone`."""
    found = _MONTH.fullmatch(typed.strip())
    year, month = map(int, found.groups()) if found else (0, 0)
    if not (1970 <= year <= 2200 and 1 <= month <= 12):
        raise InvalidInput(f"{name}: {one_line(typed, 40)!r} is not a month. Give one like 2027-01")
    zone = ZoneInfo(timezone)
    following = datetime(year + month // 12, month % 12 + 1, 1, tzinfo=zone)
    return to_millis(datetime(year, month, 1, tzinfo=zone)), to_millis(following)
