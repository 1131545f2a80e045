"""Where local days begin and end."""

import re
from datetime import date, datetime, time, timedelta
from zoneinfo import ZoneInfo

from ivy_heartbeat.model.clock import DAY, parse_duration, to_datetime, to_millis
from ivy_heartbeat.model.errors import InvalidInput
from ivy_heartbeat.model.record import Frozen
from ivy_heartbeat.model.text import one_line

# Reads a time as a person types it, like `in 2h` or `fri 9am`. The grammar is small and strict. A reminder at
# a guessed time is worse than none, so all else is refused.


FORMS = "in 2h, 17:30, 5pm, tomorrow 9:00, fri 9am or 2027-01-01 09:00"
MAX_YEARS_AHEAD = 5

_MAX_LENGTH = 100
_YEARS = range(1900, 3000)
_DAY_NAMES = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_WEEKDAYS = {spelling: number for number, name in enumerate(_DAY_NAMES) for spelling in (name, name[:3])}
_WEEKDAYS |= {"tues": 1, "thur": 3, "thurs": 3}
_DAYS_AHEAD = {"today": 0, "tomorrow": 1}
_MONTH_NAMES = (
    *("january", "february", "march", "april", "may", "june"),
    *("july", "august", "september", "october", "november", "december"),
)
_MONTHS = {spelling: number for number, name in enumerate(_MONTH_NAMES, 1) for spelling in (name, name[:3])}
_MONTHS |= {"sept": 9}
_WAITS_IN_WORDS = {"a minute": "1m", "half an hour": "30m", "an hour": "1h", "a day": "1d", "a week": "1w"}
_MONTH, _DAY_OF_MONTH = f"(?:{'|'.join(_MONTHS)})", "[0-9]{1,2}(?:st|nd|rd|th)?"
_DAY = (
    f"(?:on )?(?:(?P<day>{'|'.join([*_DAYS_AHEAD, *_WEEKDAYS])})"
    f"|(?P<date>{_MONTH} {_DAY_OF_MONTH}|{_DAY_OF_MONTH} {_MONTH})(?:,? (?P<year>2[0-9]{{3}}))?)"
)
_TIME = r"(?:at )?(?P<hour>[0-9]{1,2})(?::(?P<minute>[0-5][0-9]))? ?(?:(?P<half>[ap])(?:m|\.m\.))?"
_DAY_AND_TIME = f"(?:{_DAY},? )?{_TIME}"
_TIME_AND_DAY = f"{_TIME},? {_DAY}"
_DATE_AND_TIME = re.compile(
    r"(\d{4})[-/.](\d\d?)[-/.](\d\d?)"
    r"(?:(?:t|,? )(\d\d?)(:\d\d(?::\d\d(?:\.\d{1,9})?)?) ?(z|utc|[+-]\d\d(?::?[0-5]\d)?)?)?",
    re.ASCII,
)


class TypedTime(Frozen):
    at: int
    note: str = ""  # says why, if the time is not the one that a person may have expected


def parse_when(text: str, now: int, timezone: str) -> TypedTime:
    """Gives the time that the text names, which lies after `now`. Raises `InvalidInput`."""
    try:
        typed = _parse(" ".join(text.lower().split()), now, timezone)
    except ValueError as error:
        raise InvalidInput(f"cannot read the time {one_line(text, 60)!r}: {error}") from None
    if typed.at <= now:
        raise InvalidInput(
            f"{full_time(typed.at, timezone)} has passed. It is {full_time(now, timezone)} in {timezone}. "
            "Give a later time"
        )
    require_near_enough(typed.at, now)
    return typed


def require_near_enough(at: int, now: int) -> None:
    if at > now + MAX_YEARS_AHEAD * 366 * DAY:
        raise InvalidInput(
            f"that time is over the limit of {MAX_YEARS_AHEAD} years ahead. Give an earlier one"
        )


def parse_date_and_time(text: str, *, default_time: str | None = None) -> datetime:
    """Reads a date, year first, and a time. It has a zone only if the text gives an offset.

    A date alone takes `default_time`, which may be 24:00. Raises `ValueError`.
    """
    found = _DATE_AND_TIME.fullmatch(" ".join(text.lower().split()))
    if not found or not (found[4] or default_time):
        raise ValueError("give a date and a time on the 24-hour clock, like 2027-01-01 09:00")
    year, month, day, hour, rest, offset = found.groups("")
    if int(year) not in _YEARS:
        raise ValueError(f"give a year from {_YEARS[0]} to {_YEARS[-1]}")
    time_of_day = f"{hour:0>2}{rest}" if hour else default_time
    is_end_of_day = time_of_day == "24:00"
    iso_time = ("00:00" if is_end_of_day else f"{time_of_day}") + ("Z" if offset.isalpha() else offset)
    try:
        moment = datetime.fromisoformat(f"{year}-{month:0>2}-{day:0>2}T{iso_time}")
    except ValueError:
        raise ValueError("there is no such date and time") from None
    return moment.replace(microsecond=0) + timedelta(days=is_end_of_day)


def on_the_clock(moment: datetime, timezone: str) -> TypedTime:
    """Gives the moment when a zone's clocks first show this date and time, or jump past it, as cron does."""
    if moment.tzinfo:
        return TypedTime(to_millis(moment))
    zone, shown = ZoneInfo(timezone), moment
    while to_datetime(at := to_millis(shown.replace(tzinfo=zone)), timezone).replace(tzinfo=None) != shown:
        shown = shown.replace(second=0) + timedelta(minutes=1)
    if shown != moment:
        return TypedTime(at, f"The clocks skip {moment:%H:%M} that day")
    if to_millis(moment.replace(tzinfo=zone, fold=1)) != at:
        return TypedTime(at, f"The clocks show {moment:%H:%M} twice that day, and this is the first")
    return TypedTime(at)


def full_time(at: int, timezone: str) -> str:
    """Writes a time so that it cannot be mistaken: Fri 13 Feb 2026 09:00."""
    local = to_datetime(at, timezone)
    return f"{local:%a} {local.day} {local:%b %Y %H:%M}"


def _parse(typed: str, now: int, timezone: str) -> TypedTime:
    if len(typed) <= _MAX_LENGTH:
        if typed.startswith("in "):
            return TypedTime(now + _wait(typed.removeprefix("in ")))
        if re.match(r"[0-9]{4}-", typed):
            return on_the_clock(parse_date_and_time(typed), timezone)
        typed = re.sub(r"\b(?:12 )?(?:noon|midday)\b", "12pm", typed)
        if found := re.fullmatch(_DAY_AND_TIME, typed) or re.fullmatch(_TIME_AND_DAY, typed):
            if found["date"]:
                return _on_date(found["date"], found["year"], _time_of_day(found), now, timezone)
            return _next_time(found["day"], _time_of_day(found), now, timezone)
        if re.fullmatch(_DAY, typed):
            raise ValueError(f"add a time of day, like '{typed} 9:00'")
    raise ValueError(f"write it like {FORMS}")


def _wait(typed: str) -> int:
    try:
        return parse_duration(_WAITS_IN_WORDS.get(typed, typed))
    except ValueError:
        raise ValueError("after 'in', give a number and a unit, like 45m, 1h30m, 2 days or 1w") from None


def _time_of_day(found: re.Match[str]) -> time:
    hour, minute, half = int(found["hour"]), int(found["minute"] or 0), found["half"]
    if not half and not found["minute"]:
        raise ValueError("give the minutes too, like 17:00, or add am or pm")
    if hour not in (range(1, 13) if half else range(24)):
        raise ValueError("there is no such time of day. Give 00:00 to 23:59, or 1 to 12 with am or pm")
    return time(hour % 12 + 12 * (half == "p") if half else hour, minute)


def _on_date(typed: str, year: str | None, time_of_day: time, now: int, timezone: str) -> TypedTime:
    """Finds the time on a date like `dec 31` or `31st dec`. With no year, it is the next one from today."""
    number, name = sorted(typed.split())  # digits sort before letters
    month, day = _MONTHS[name], int(number.rstrip("stndrh"))
    today = to_datetime(now, timezone).date()
    is_next_year = not year and (month, day) < (today.month, today.day)
    try:
        local_day = date(int(year or today.year + is_next_year), month, day)
    except ValueError:
        raise ValueError("there is no such date") from None
    found = on_the_clock(datetime.combine(local_day, time_of_day), timezone)
    passed = "That is next year, since the date has passed" if is_next_year else ""
    return TypedTime(found.at, ". ".join(filter(None, [passed, found.note])))


def _next_time(day: str | None, time_of_day: time, now: int, timezone: str) -> TypedTime:
    """Finds the time on the named day. With a weekday or no day, it is the first such time after `now`."""

    def on(local_day: date) -> TypedTime:
        return on_the_clock(datetime.combine(local_day, time_of_day), timezone)

    today = to_datetime(now, timezone).date()
    if day in _DAYS_AHEAD:
        return on(today + timedelta(days=_DAYS_AHEAD[day]))
    first = on(today + timedelta(days=(_WEEKDAYS[day] - today.weekday()) % 7 if day else 0))
    if first.at > now:
        return first
    later = on(today + timedelta(days=7 if day else 1))
    which = f"next {_DAY_NAMES[today.weekday()].title()}" if day else "tomorrow"
    passed = f"That is {which}, since {time_of_day:%H:%M} has passed today"
    return TypedTime(later.at, ". ".join(filter(None, [passed, later.note])))


def start_of_day(at: int, timezone: str, days_later: int = 0) -> int:
    """Gives the first moment of the local day that holds `at`, or of a later day."""
    day = to_datetime(at, timezone).date() + timedelta(days=days_later)
    return on_the_clock(datetime.combine(day, time()), timezone).at
