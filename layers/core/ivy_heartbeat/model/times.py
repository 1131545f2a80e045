"""The one grammar of times: clocks, days, dates and lengths.

`find_phrases` splits English words into pieces, and `minute_of_day` and `days_named` say what those mean.
The `parse_` functions use them strictly, for what people type: a reminder at a guessed time is worse than
none, so they refuse what could mean two things. `persona.spoken_time` uses them leniently, for talk.
Patterns are compiled at their first use, since most runs need none.
"""

import contextlib
import re
from collections.abc import Iterator, Mapping
from datetime import date, datetime, time, timedelta
from typing import NamedTuple
from zoneinfo import ZoneInfo

from ivy_heartbeat.model.clock import DAY, END_OF_TIME, parse_duration, to_datetime, to_millis
from ivy_heartbeat.model.errors import InvalidInput
from ivy_heartbeat.model.record import Frozen
from ivy_heartbeat.model.text import one_line

FORMS = "in 2h, 17:30, 5pm, tomorrow 9:00, fri 9am or 2027-01-01 09:00"
MAX_YEARS_AHEAD = 5
MIDNIGHT = 24 * 60  # the minute at which a day ends
WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
MONTHS = (
    *("january", "february", "march", "april", "may", "june"),
    *("july", "august", "september", "october", "november", "december"),
)
UNIT = "minute|hour|day|week|month|year"

_NUMBERS = (
    *("one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve"),
    *("thirteen", "fourteen", "fifteen", "sixteen", "seventeen", "eighteen", "nineteen", "twenty"),
)
# Other spellings of the grammar's words.
SPELLINGS = {
    **{name[:3]: name for name in (*WEEKDAYS, *MONTHS)},
    **{name: str(number) for number, name in enumerate(_NUMBERS, 1)},
    **{"tues": "tuesday", "weds": "wednesday", "thur": "thursday", "thurs": "thursday", "sept": "september"},
    **{"thirty": "30", "forty": "40", "fifty": "50", "sixty": "60", "ninety": "90"},
    **{"twenty-five": "25", "twenty five": "25", "forty-five": "45", "forty five": "45"},
    **{"half an hour": "30 minutes", "an hour and a half": "90 minutes", "a fortnight": "2 weeks"},
    **{"noon": "12:00", "12 noon": "12:00", "midday": "12:00", "12 midnight": "midnight"},
    **{"tonight": "this night", "a.m.": "am", "p.m.": "pm", "a.m": "am", "p.m": "pm"},
}

_MAX_LENGTH = 100
_YEARS = range(1900, 3000)
_NIGHT_ENDS = 5 * 60  # an earlier time "at night" is on the next day
_DAYS_AHEAD = {"yesterday": -1, "today": 0, "tomorrow": 1, "day after tomorrow": 2}
_MONTH, _NTH = "|".join(MONTHS), "(?:st|nd|rd|th)"
_AFTER_PREPOSITION = "|".join(f"(?<={word} )" for word in ("at", "by", "around", "until", "before", "after"))
_PIECE = (
    r"\b(?:(?P<date>\d{4}-\d\d-\d\d"
    rf"|\d\d?(?:{_NTH}|\.)? (?:of |de )?(?:{_MONTH})(?:,? 20\d\d)?"
    rf"|(?:{_MONTH}) (?:the )?\d\d?{_NTH}?(?![:\d]| ?[ap]m)(?:,? 20\d\d)?"
    rf"|the \d\d?{_NTH}(?! (?!(?:at|to|and|in|so|but|please|about|that|i|is|for|until|around|or)\b)[a-z]))"
    rf"|(?P<length>(?:\d{{1,3}}(?:\.5)?|an?)[ -]?(?:more )?(?:{UNIT})s?(?: (?:and )?\d\d? minutes)?"
    r"|(?<=in )(?:\d{1,3}[hmd]){1,3})"
    r"|(?P<clock>(?:half past|half|quarter past|quarter to|\d\d? past|(?<=at )(?:5|10|20|25) to)"
    r" \d\d?(?: ?[ap]m)?"
    r"|\d\d?(?:[:.]\d\d)? ?(?:[ap]m|o'clock)|\d\d?:\d\d|midnight"
    rf"|(?:{_AFTER_PREPOSITION})\d\d?(?:[. ][0-5]\d)?(?: ?[ap]m)?(?![/%-]|\.\d| point| of ))"
    rf"|(?P<weekday>(?:this |next )?(?:{'|'.join(WEEKDAYS)}))"
    rf"|(?P<days>{'|'.join(_DAYS_AHEAD)}|all day|(?:this|next|the) weekend"
    r"|(?:this|next|end of the) (?:week|month)"
    rf"|(?:(?<=in )|(?<=until )|(?<=before ))(?:{_MONTH}))"
    r"|(?P<part>(?:this |in the )?(?:morning|afternoon|evening|night)))\b"
)
_BETWEEN_PIECES = r"(?:[ ,]|\b(?:on|at|the|of|am|by|around|from|for|starting)\b)*"
_CLOCK = r"([0-9]{1,2})(?:[:. ]([0-5][0-9])(?::00)?)? ?(?:([ap])\.?m\.?)?"
_DATE_AND_TIME = (
    r"(?a)(\d{4})[-/.](\d\d?)[-/.](\d\d?)"
    r"(?:(?:t|,? (?:at )?)(?:(\d\d?)(:\d\d(?::\d\d(?:\.\d{1,9})?)?)|([\d:]+ ?[ap]\.?m\.?|noon))"
    r" ?(z|utc|[+-]\d\d(?::?[0-5]\d)?)?)?"
)


class ClockTime(NamedTuple):
    minute: int  # of the day, up to `MIDNIGHT`
    has_minutes: bool
    has_am_or_pm: bool


class Phrase(NamedTuple):
    """Pieces that stand together, like "friday" and "9" in "on friday at 9"."""

    pieces: dict[str, str]  # by kind: date, weekday, days, part, clock or length
    start: int
    end: int


class TypedTime(Frozen):
    at: int
    note: str = ""  # says why, if the time is not the one that a person may have expected


def parse_clock(text: str) -> ClockTime:
    """Reads a time of day like 9, 9.30, 17:30:00, 5 p.m., noon or 24:00. Raises `ValueError`."""
    typed = " ".join(text.lower().split())
    found = re.fullmatch(_CLOCK, {"noon": "12:00", "midnight": "24:00"}.get(typed, typed))
    if found:
        hour, minute, half = int(found[1]), int(found[2] or 0), found[3]
        if 1 <= hour <= 12 if half else hour * 60 + minute <= MIDNIGHT:
            hour = hour % 12 + 12 * (half == "p") if half else hour
            return ClockTime(hour * 60 + minute, bool(found[2]), bool(half))
    raise ValueError(f"{one_line(text, 40)!r} is not a time of day. Give one like 17:30 or 5pm")


def parse_weekday(text: str) -> int:
    """Reads a day's name, its plural, or its first two letters or more. Monday is 0. Raises `ValueError`."""
    typed = text.strip().lower().rstrip(".")
    for number, name in enumerate(WEEKDAYS):
        if len(typed) >= 2 and f"{name}s".startswith(SPELLINGS.get(typed, typed)):
            return number
    # Numbers are refused: some count from Sunday and some from Monday.
    raise ValueError(f"{one_line(text, 40)!r} is not a day. Give names, like mon-fri or [sat, sun]")


def parse_date_and_time(text: str, *, default_time: str | None = None) -> datetime:
    """Reads a date, year first, and a time. It has a zone only if the text gives an offset.

    A date alone takes `default_time`, which may be 24:00. Raises `ValueError`.
    """
    found = re.fullmatch(_DATE_AND_TIME, " ".join(text.lower().split()))
    if not found or not (found[4] or found[6] or default_time):
        raise ValueError("give a date and a time, like 2027-01-01 09:00")
    year, month, day, hour, rest, with_am_or_pm, offset = found.groups("")
    if int(year) not in _YEARS:
        raise ValueError(f"give a year from {_YEARS[0]} to {_YEARS[-1]}")
    time_of_day = f"{hour:0>2}{rest}" if hour else default_time
    if with_am_or_pm:
        time_of_day = "{:02}:{:02}".format(*divmod(parse_clock(with_am_or_pm).minute, 60))
    is_end_of_day = time_of_day == "24:00"
    iso_time = ("00:00" if is_end_of_day else f"{time_of_day}") + ("Z" if offset.isalpha() else offset)
    try:
        moment = datetime.fromisoformat(f"{year}-{month:0>2}-{day:0>2}T{iso_time}")
    except ValueError:
        raise ValueError("there is no such date and time") from None
    return moment.replace(microsecond=0) + timedelta(days=is_end_of_day)


def parse_when(text: str, now: int, timezone: str) -> TypedTime:
    """Reads a moment after `now`, like `in 2h` or `fri 9am`. Raises `InvalidInput`."""
    try:
        typed = _coming(text, now, timezone)
    except ValueError as error:
        raise InvalidInput(f"cannot read the time {one_line(text, 60)!r}: {error}") from None
    if typed.at <= now:
        raise InvalidInput(
            f"{full_time(typed.at, timezone)} has passed. It is {full_time(now, timezone)} in {timezone}. "
            "Give a later time"
        )
    require_near_enough(typed.at, now)
    return typed


def parse_past(text: str, now: int, timezone: str | None) -> int:
    """Reads a moment to look back to: `8h`, `yesterday 22:00`, `mon`, an ISO time or epoch milliseconds.

    A day alone means its start. With no `timezone`, the machine's is used. Raises `ValueError`.
    """
    typed, zone = text.strip(), ZoneInfo(timezone) if timezone else None
    if re.fullmatch("0|[0-9]{12,13}", typed):
        return int(typed)
    local_now = datetime.fromtimestamp(now // 1000, zone).replace(tzinfo=None)
    with contextlib.suppress(ValueError):
        return max(0, now - _length(re.sub(r"\s*ago$", "", _typed_words(typed)), local_now, -1))
    try:
        moment = _latest(typed, local_now)
        return min(max(0, to_millis(moment.replace(tzinfo=moment.tzinfo or zone))), END_OF_TIME)
    except (ValueError, OverflowError):
        raise ValueError(
            f"{one_line(text, 40)!r} is not a time. Give a duration like 8h or 30d, a time like "
            "yesterday 22:00, 2026-02-03 or 2026-02-03T21:30:00Z, or epoch milliseconds"
        ) from None


def require_near_enough(at: int, now: int) -> None:
    if at > now + MAX_YEARS_AHEAD * 366 * DAY:
        raise InvalidInput(
            f"that time is over the limit of {MAX_YEARS_AHEAD} years ahead. Give an earlier one"
        )


def _coming(text: str, now: int, timezone: str) -> TypedTime:
    words, local_now = _typed_words(text), to_datetime(now, timezone)
    if words.startswith("in "):
        return TypedTime(now + _length(words.removeprefix("in "), local_now, 1))
    if re.match("[0-9]{4}-", words):
        return on_the_clock(parse_date_and_time(text), timezone)
    pieces, today = _typed_pieces(words), local_now.date()
    if "clock" not in pieces:
        raise ValueError(f"add a time of day, like '{words} 9:00'")
    minute = minute_of_day(pieces["clock"], pieces.get("part", ""))
    day, _ = days_named(pieces, today) or (night_began(pieces, minute, local_now), 1)
    found, why = on_day(day, minute, timezone), ""
    if "date" in pieces and day.year > today.year and str(day.year) not in words:
        why = "That is next year, since the date has passed"
    elif found.at <= now and not pieces.keys() & {"date", "days"} and "this" not in words:
        days, which = (7, f"next {day:%A}") if "weekday" in pieces else (1, "tomorrow")
        why = f"That is {which}, since {minute // 60:02}:{minute % 60:02} has passed today"
        found = on_day(day + timedelta(days=days), minute, timezone)
    return TypedTime(found.at, ". ".join(filter(None, [why, found.note])))


def _latest(text: str, now: datetime) -> datetime:
    """Gives the date and time that the text names. A clock time, weekday or date is the last such one."""
    with contextlib.suppress(ValueError):
        return datetime.fromisoformat(text.upper())
    if re.match("[0-9]{4}", text):
        return parse_date_and_time(text, default_time="00:00")
    pieces = _typed_pieces(_typed_words(text))
    minute = minute_of_day(pieces["clock"], pieces.get("part", "")) if "clock" in pieces else 0
    day, _ = days_named(pieces, now.date(), step=-1) or (now.date(), 1)
    moment = datetime.combine(day, time()) + timedelta(minutes=minute)
    if moment > now and not pieces.keys() & {"date", "days"}:
        moment -= timedelta(days=7 if "weekday" in pieces else 1)
    return moment


def _typed_words(text: str) -> str:
    if len(words := " ".join(text.lower().split())) > _MAX_LENGTH:
        raise ValueError(f"write it like {FORMS}")
    return respell(words, SPELLINGS)


def _typed_pieces(words: str) -> dict[str, str]:
    """Gives the pieces of a text that is one phrase with one meaning. Raises `ValueError`."""
    pieces, start, end = next(find_phrases(words), Phrase({}, 0, 0))
    days = [pieces[kind] for kind in ("date", "weekday", "days") if kind in pieces]
    clock, part = pieces.get("clock", ""), pieces.get("part", "")
    if pieces.get("weekday", "").startswith("next"):
        raise ValueError("'next' could mean the coming one or the one after. Leave it out, or give the date")
    if words.isdigit() or (clock and not part and not re.search(r":|[ap]m|midnight", clock)):
        raise ValueError("give the minutes too, like 17:00, or add am or pm")
    if (
        not pieces
        or words[:start] not in ("", "on ", "at ", "on the ")
        or words[end:]
        or "length" in pieces
        or len(days) + part.startswith("this") > 1
        or re.search("next|half [0-9]|24:00", words)
        or pieces.get("days", "today") not in _DAYS_AHEAD
        or (part and not clock)
    ):
        raise ValueError(f"write it like {FORMS}")
    if clock == "midnight" and days not in ([], ["today"]) and not part:
        raise ValueError("midnight could be that day's start or its end. Write 00:00 or 23:59")
    return pieces


def _length(words: str, start: datetime, sign: int) -> int:
    """Reads a typed length of time. Months and years go by the calendar, forwards or back from `start`."""
    words = re.sub(r"\ban? ", "1 ", words).replace(" and ", " ")
    if found := re.fullmatch("([0-9]{1,3}) ?(month|year)s?", words):
        day = months_later(start.date(), sign * int(found[1]) * (12 if found[2] == "year" else 1))
        return abs(to_millis(datetime.combine(day, start.timetz())) - to_millis(start))
    try:
        return parse_duration(words)
    except ValueError:
        raise ValueError("after 'in', give a number and a unit, like 45m, 1h30m, 2 days or 1w") from None


def respell(words: str, spellings: Mapping[str, str]) -> str:
    """Replaces whole words and phrases, the longest first."""
    present = sorted((each for each in spellings if each in words), key=len, reverse=True)
    pattern = rf"(?<![^\W\d])(?<!')(?:{'|'.join(map(re.escape, present))})(?![\w'])"
    return re.sub(pattern, lambda found: spellings[found[0]], words) if present else words


def find_phrases(words: str) -> Iterator[Phrase]:
    """Finds the times in a text that is in lower case and has been respelt."""
    phrase = None
    for found in re.finditer(_PIECE, words, re.ASCII):
        kind = found.lastgroup or ""
        is_next_to = phrase and re.fullmatch(_BETWEEN_PIECES, words[phrase.end : found.start()])
        if phrase and is_next_to and kind not in phrase.pieces:
            phrase = Phrase(phrase.pieces | {kind: found[0]}, phrase.start, found.end())
            continue
        if phrase:
            yield phrase
        phrase = Phrase({kind: found[0]}, *found.span())
    if phrase:
        yield phrase


def minute_of_day(clock: str, part: str = "") -> int:
    """Gives the minute that a clock piece names. One after midnight, "at night", is over `MIDNIGHT`."""
    found = re.match(r"(half|quarter|\d+(?= past| to)) (past |to )?", clock)
    hour = (clock[found.end() :] if found else clock).removesuffix("o'clock")
    minute, _, is_exact = parse_clock(hour)
    if part.endswith("night") and minute < 13 * 60 and not hour.endswith("pm"):
        on_the_dial = minute % (12 * 60)
        minute = on_the_dial + (MIDNIGHT if is_exact or on_the_dial < _NIGHT_ENDS else 12 * 60)
    elif part.endswith(("afternoon", "evening")) and not is_exact:
        minute += 12 * 60 * (minute < (13 if part.endswith("evening") else 12) * 60)
    if found:
        minute += ({"half": 30, "quarter": 15}.get(found[1]) or int(found[1])) * (-1 if "to" in clock else 1)
    return minute


def night_began(pieces: dict[str, str], minute: int, now: datetime) -> date:
    """Gives the day for a time that names none: today, or yesterday for "tonight at 1" said at 00:30."""
    is_same_night = "part" in pieces and minute - MIDNIGHT > now.hour * 60 + now.minute < _NIGHT_ENDS
    return now.date() - timedelta(days=is_same_night)


def days_named(pieces: dict[str, str], today: date, step: int = 1) -> tuple[date, int] | None:
    """Gives the first day that the pieces name, and how many days. With a `step` of -1 it looks back."""
    if "date" in pieces:
        return _date(pieces["date"], today, step), 1
    monday, named = today - timedelta(days=today.weekday()), pieces.get("days", "")
    if weekday := pieces.get("weekday"):
        number = WEEKDAYS.index(weekday.rpartition(" ")[2])
        if weekday.startswith("next") or named == "next week":
            return monday + timedelta(days=7 + number), 1
        return today + timedelta(days=step * (step * (number - today.weekday()) % 7)), 1
    if not named:
        return None
    later, first = named.startswith("next"), today.replace(day=1)
    if named == "end of the week":
        return max(today, monday + timedelta(days=4)), 1
    if named == "end of the month":
        return months_later(first, 1) - timedelta(days=1), 1
    if named.endswith("weekend"):
        return monday + timedelta(days=5 + 7 * later), 2
    if named.endswith("week"):
        return monday + timedelta(days=7 * later), 7
    if named.endswith("month") or named in MONTHS:
        first = months_later(
            first, (MONTHS.index(named) + 1 - today.month) % 12 if named in MONTHS else later
        )
        return first, (months_later(first, 1) - first).days
    return today + timedelta(days=_DAYS_AHEAD.get(named, 0)), 1


def _date(words: str, today: date, step: int) -> date:
    """Reads a date piece. Without its month or year, it is the nearest such day."""
    if "-" in words:
        return date.fromisoformat(words)
    day, *year = map(int, re.findall(r"\d+", words))
    month = next((number for number, name in enumerate(MONTHS, 1) if name in words), None)
    start = date(year[0], 1, 1) if year else today
    for offset in range(366 if year else 4 * 366):
        found = start + timedelta(days=offset if year else offset * step)
        if found.day == day and month in (None, found.month):
            return found
    raise ValueError("there is no such date")


def months_later(day: date, months: int) -> date:
    """Gives the same day in another month, or that month's last day if it is too short."""
    years, month = divmod(day.month - 1 + months, 12)
    found = date(day.year + years, month + 1, 1) + timedelta(days=day.day - 1)
    return found if found.day == day.day else found - timedelta(days=found.day)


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


def on_day(day: date, minute: int, timezone: str) -> TypedTime:
    return on_the_clock(datetime.combine(day, time()) + timedelta(minutes=minute), timezone)


def start_of_day(at: int, timezone: str, days_later: int = 0) -> int:
    """Gives the first moment of the local day that holds `at`, or of a later day."""
    return on_day(to_datetime(at, timezone).date(), days_later * MIDNIGHT, timezone).at


def full_time(at: int, timezone: str) -> str:
    """Writes a time so that it cannot be mistaken: Fri 13 Feb 2026 09:00."""
    local = to_datetime(at, timezone)
    return f"{local:%a} {local.day} {local:%b %Y %H:%M}"
