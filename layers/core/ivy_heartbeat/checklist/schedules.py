"""Readers of the values that say when: intervals, cron lines, hours, days, zones and maintenance windows."""

import re
import zoneinfo
from datetime import datetime
from functools import cache, lru_cache
from typing import Annotated, Any, NamedTuple

from pydantic import Field

from ivy_heartbeat.checklist.keys import UNSET, Section, stored_as
from ivy_heartbeat.checklist.problems import ParseError, shown, shown_key, suggestion
from ivy_heartbeat.checklist.tree import KeyMap, as_tree
from ivy_heartbeat.checklist.values import By, duration, text, word
from ivy_heartbeat.model.clock import MINUTE
from ivy_heartbeat.model.schedule import span_between
from ivy_heartbeat.model.task import MAX_INTERVAL, MIN_INTERVAL, Hours, Window
from ivy_heartbeat.model.times import MIDNIGHT, ClockTime, parse_clock, parse_date_and_time, parse_weekday

MAX_WINDOWS = 50  # they are copied into each task that they cover
FREQUENCY_KEYS = ("interval", "interval_minutes", "intervalMs", "cron")  # each says how often a task runs

_LAST_YEAR = 2200  # stored times sort correctly until 2286
_WINDOWS = "{days: sun, hours: 02:00-04:00} or {from: 2027-01-09 22:00, until: 2027-01-10 02:00}"
_RANGE_MARK = re.compile(r" ?(?:[-–—\u2212]|\.\.|\bto\b) ?")
_DAY_GROUPS = {"weekdays": "mon-fri", "weekday": "mon-fri", "weekends": "sat-sun", "weekend": "sat-sun"}
_DAY_GROUPS |= dict.fromkeys(("all", "daily", "always"), "mon-sun")
_CRON_NAMES = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
}


def check_one_frequency(table: KeyMap) -> None:
    """Raises `ParseError` if more than one key says how often to run."""
    given = [key for key, entry in table.items() if key in FREQUENCY_KEYS and entry.value is not None]
    if len(given) > 1:
        raise ParseError(table[given[1]].line, f"'{given[0]}' and '{given[1]}' both say how often. Keep one")


def cron(value: Any) -> str:
    line = " ".join(text(value).split())
    return _checked_cron(_CRON_NAMES.get(line.lower(), line))


@lru_cache(maxsize=1024)
def _checked_cron(line: str) -> str:
    from cronsim import CronSim, CronSimError

    advice = 'Give five fields (minute, hour, day of month, month, day of week), like "30 2 * * *"'
    if line.count(" ") != 4 or len(line) > 400:
        raise ValueError(f"{shown(line)} is not a cron line. {advice}")
    try:
        # Any year will do: the search covers 50 of them, and the calendar repeats in 28.
        fires = next(CronSim(line, datetime(2026, 1, 1)), None)  # noqa: DTZ001
    except CronSimError as error:
        raise ValueError(f"{str(error).lower()} in {shown(line)}. {advice}") from None
    if fires is None:
        raise ValueError(f"{shown(line)} never fires. Check its day and month")
    return line


def hours(value: Any) -> Hours:
    if isinstance(value, dict):
        by_key = {key.lower(): time for key, time in value.items()}
        value = [by_key["start"], by_key["end"]] if sorted(map(str.lower, value)) == ["end", "start"] else []
    ends = value if isinstance(value, list) else _RANGE_MARK.split(" ".join(word(value).split()))
    if len(ends) != 2:
        raise ValueError("expected one range, like 08:00-18:00 or {start: 08:00, end: 18:00}")
    first, last = map(_clock, ends)
    start, end = first.minute % MIDNIGHT, last.minute or MIDNIGHT
    # 9-5 and 9-5pm could each mean two things.
    if first.has_am_or_pm != last.has_am_or_pm or (
        start > end and not (last.has_minutes or last.has_am_or_pm)
    ):
        raise ValueError("the range is ambiguous. Use the 24-hour clock with minutes, like 09:00-17:00")
    if word(ends[0]) == word(ends[1]) or start == end:
        raise ValueError("the range starts and ends at the same time. For the whole day, write 00:00-24:00")
    return Hours(start, end)


def _clock(value: Any) -> ClockTime:
    try:
        return parse_clock(word(value))
    except ValueError:  # its message quotes any text, even a secret
        raise ValueError(f"{shown(value)} is not a time of day. Give one range, like 08:00-18:00") from None


def days(value: Any) -> tuple[int, ...]:
    typed = " ".join(" ".join(map(text, value if isinstance(value, list) else [value])).lower().split())
    chosen: set[int] = set()
    for part in re.findall(r"[^ ,;]+", _RANGE_MARK.sub("-", typed)) or [""]:
        start, is_range, end = _DAY_GROUPS.get(part, part).partition("-")
        first, last = _day(start), _day(end if is_range else start)
        chosen.update((first + step) % 7 for step in range((last - first) % 7 + 1))
    return () if len(chosen) == 7 else tuple(sorted(chosen))


def _day(typed: str) -> int:
    try:
        return parse_weekday(typed)
    except ValueError:
        raise ValueError(f"{shown(typed)} is not a day. Give names, like mon-fri or [sat, sun]") from None


def zone(value: Any) -> str:
    name = text(value).strip()
    if name == "UTC" or _is_zone(name):
        return name
    spelled, zones = name.lower().replace(" ", "_"), _zones_by_name()
    if spelled in zones:
        return zones[spelled]
    # Etc/GMT+2 is two hours behind, which is not what someone who types GMT+2 means.
    city = f"/{spelled.rpartition('/')[2]}"
    cities = (each for key, each in zones.items() if key.endswith(city) and not key.startswith("etc/"))
    example = next(cities, "Europe/Zurich")
    raise ValueError(f"{shown(name)} is not a time zone. Give an IANA name, like {example}")


@lru_cache(maxsize=1024)
def _is_zone(name: str) -> bool:
    """True for a zone's exact name. It opens one file, where listing all zones would open hundreds."""
    if not re.fullmatch(r"[A-Z][\w+-]{0,30}(?:/[A-Z][\w+-]{0,30}){0,2}", name, re.ASCII):
        return False
    try:
        zoneinfo.ZoneInfo(name)
    except (zoneinfo.ZoneInfoNotFoundError, ValueError, OSError):
        return False
    return True


@cache
def _zones_by_name() -> dict[str, str]:
    return {name.lower(): name for name in sorted(zoneinfo.available_timezones())}


def single_time(value: Any) -> str:
    """Reads a timed task's `at`, and gives it in ISO form."""
    try:
        moment = parse_date_and_time(text(value))
    except ValueError as error:
        raise ValueError(f"{error}. For a time that repeats, use 'cron'") from None
    if moment.year > _LAST_YEAR:
        raise ValueError(f"give a year up to {_LAST_YEAR}")
    return moment.isoformat(" ", "seconds" if moment.second else "minutes")


def _moment(value: Any, *, ends: bool = False) -> datetime:
    """Reads a date, year first, with or without a time. A date alone that `ends` a window is inside it."""
    try:
        return parse_date_and_time(word(value), default_time="24:00" if ends else "00:00")
    except ValueError:
        advice = "Write the year first, like 2027-01-09 22:00"
        raise ValueError(f"{shown(value)} is not a date and time. {advice}") from None


Interval = Annotated[int, By(duration(MIN_INTERVAL, MAX_INTERVAL)), stored_as("interval_ms")]
IntervalMinutes = Annotated[int, By(duration(MIN_INTERVAL, MAX_INTERVAL, MINUTE)), stored_as("interval_ms")]
IntervalMs = Annotated[int, By(duration(MIN_INTERVAL, MAX_INTERVAL, 1)), stored_as("interval_ms")]
Zone = Annotated[str, By(zone)]
_Days = Annotated[tuple[int, ...], By(days)]
_Hours = Annotated[Hours, By(hours)]


class _WindowKeys(Section):
    days: _Days = UNSET
    hours: _Hours = UNSET
    start: Annotated[datetime, By(_moment), Field(validation_alias="from")] = UNSET
    until: Annotated[datetime, By(lambda value: _moment(value, ends=True))] = UNSET
    timezone: Zone = UNSET


class TypedWindow(NamedTuple):
    """A window as it was typed. Unless it names a time zone, it takes that of each task that it covers."""

    timezone: str | None = None
    days: tuple[int, ...] = ()
    hours: Hours | None = None
    start: datetime | None = None
    until: datetime | None = None

    def in_zone(self, timezone: str) -> Window:
        timezone = self.timezone or timezone
        start, end = (
            span_between(self.start, self.until, timezone) if self.start and self.until else (None, None)
        )
        return Window(timezone=timezone, days=self.days, hours=self.hours, start=start, end=end)


def _windows(value: Any) -> tuple[TypedWindow, ...]:
    """Reads one window or a list. `none` gives no window, so that a task can switch off a default."""
    if word(value) in ("none", "never"):
        return ()
    listed = value if isinstance(value, list) else [value]
    if len(listed) > MAX_WINDOWS:
        raise ValueError(f"over the limit of {MAX_WINDOWS} windows. Remove those that are past")
    return tuple(map(_window, listed))


def _window(value: Any) -> TypedWindow:
    if not isinstance(value, dict):
        raise ValueError(f"expected windows like {_WINDOWS}")
    table, unknown = _WindowKeys.known().split(as_tree(value))
    for key in unknown:
        raise ValueError(
            f"unknown key {shown_key(key)}. {suggestion(key, _WindowKeys.known().names, 'keys')}"
        )
    window = TypedWindow(**_WindowKeys.read(table))
    if table.keys() - {"timezone"} not in ({"days"}, {"hours"}, {"days", "hours"}, {"from", "until"}):
        raise ValueError(f"a window has days and hours, or else both from and until, like {_WINDOWS}")
    if window.start and window.until:
        if (window.start.tzinfo is None) != (window.until.tzinfo is None):
            raise ValueError(
                "only one of 'from' and 'until' has an offset from UTC. Give both one, or neither"
            )
        if window.until <= window.start:
            raise ValueError("'until' is not after 'from'. Correct one of them")
    return window


Windows = Annotated[tuple[TypedWindow, ...], By(_windows)]
