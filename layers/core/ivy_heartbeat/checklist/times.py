"""Readers of the values that say when: intervals, cron lines, hours, days and time zones."""

import re
import zoneinfo
from datetime import datetime
from functools import cache, lru_cache
from typing import Any

from ivy_heartbeat.checklist.problems import ParseError, shown
from ivy_heartbeat.checklist.tree import KeyMap
from ivy_heartbeat.checklist.values import duration, text, word
from ivy_heartbeat.model.clock import MINUTE
from ivy_heartbeat.model.schedule import MAX_INTERVAL, MIN_INTERVAL, Hours

INTERVALS = {
    "interval": duration(MIN_INTERVAL, MAX_INTERVAL),
    "interval_minutes": duration(MIN_INTERVAL, MAX_INTERVAL, MINUTE),
    "intervalMs": duration(MIN_INTERVAL, MAX_INTERVAL, 1),
}
FREQUENCY_KEYS = (*INTERVALS, "cron")  # each says how often a task runs

_MIDNIGHT = 24 * 60
_RANGE_MARK = re.compile(r" ?(?:[-–—\u2212]|\.\.|\bto\b) ?")
_TIME = re.compile(r"([0-9]{1,2})(?:[:.]([0-5][0-9])(?::00)?)? ?(?:([ap])\.?m\.?)?")
_DAY_NAMES = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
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
        value = (
            [by_key["start"], by_key["end"]] if len(value) == 2 and set(by_key) == {"start", "end"} else []
        )
    ends = value if isinstance(value, list) else _RANGE_MARK.split(" ".join(word(value).split()))
    times = [found for end in ends if (found := _TIME.fullmatch(word(end)))]
    if len(ends) != 2 or len(times) != 2:
        raise ValueError("expected one range, like 08:00-18:00 or {start: 08:00, end: 18:00}")
    start, end = _minute(times[0]) % _MIDNIGHT, _minute(times[1]) or _MIDNIGHT
    # 9-5 and 9-5pm could each mean two things.
    if bool(times[0][3]) != bool(times[1][3]) or (start > end and not (times[1][2] or times[1][3])):
        raise ValueError("the range is ambiguous. Use the 24-hour clock with minutes, like 09:00-17:00")
    if times[0][0] == times[1][0] or start == end:
        raise ValueError("the range starts and ends at the same time. For the whole day, write 00:00-24:00")
    return Hours(start, end)


def _minute(time: re.Match[str]) -> int:
    hour, minute, half = int(time[1]), int(time[2] or 0), time[3]
    if (half and not 1 <= hour <= 12) or hour * 60 + minute > _MIDNIGHT:
        raise ValueError(f"'{time[0]}' is not a time of day. Give one from 00:00 to 24:00")
    return (hour % 12 + 12 * (half == "p") if half else hour) * 60 + minute


def days(value: Any) -> tuple[int, ...]:
    typed = " ".join(" ".join(map(text, value if isinstance(value, list) else [value])).lower().split())
    chosen: set[int] = set()
    for part in re.findall(r"[^ ,;]+", _RANGE_MARK.sub("-", typed)) or [""]:
        start, is_range, end = _DAY_GROUPS.get(part, part).partition("-")
        first, last = _day(start), _day(end if is_range else start)
        chosen.update((first + step) % 7 for step in range((last - first) % 7 + 1))
    return () if len(chosen) == 7 else tuple(sorted(chosen))


def _day(typed: str) -> int:
    for number, name in enumerate(_DAY_NAMES):
        if len(typed) >= 2 and f"{name}s".startswith(typed.rstrip(".") or "."):
            return number
    # Numbers are refused: some count from Sunday and some from Monday.
    raise ValueError(f"{shown(typed)} is not a day. Give names, like mon-fri or [sat, sun]")


def zone(value: Any) -> str:
    name = text(value).strip()
    if name == "UTC" or _is_zone(name):
        return name
    spelled = name.lower().replace(" ", "_")
    if spelled in _zones_by_name():
        return _zones_by_name()[spelled]
    # Etc/GMT+2 is two hours behind, which is not what someone who types GMT+2 means.
    city = f"/{spelled.rpartition('/')[2]}"
    cities = (
        zone for key, zone in _zones_by_name().items() if key.endswith(city) and not key.startswith("etc/")
    )
    raise ValueError(
        f"{shown(name)} is not a time zone. Give an IANA name, like {next(cities, 'Europe/Zurich')}"
    )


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
