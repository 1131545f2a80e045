"""Times and durations, both as whole milliseconds."""

import functools
import re
import time
from collections.abc import Callable
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

SECOND = 1000
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR
END_OF_TIME = 10**13 - 1  # the latest time that a sort key can hold

Clock = Callable[[], int]

_UNITS = {"d": DAY, "h": HOUR, "m": MINUTE, "s": SECOND}
_SPELLINGS = {
    **dict.fromkeys(("w", "week", "weeks"), 7 * DAY),
    **dict.fromkeys(("d", "day", "days"), DAY),
    **dict.fromkeys(("h", "hr", "hrs", "hour", "hours"), HOUR),
    **dict.fromkeys(("m", "min", "mins", "minute", "minutes"), MINUTE),
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds"), SECOND),
    "ms": 1,
}
_PART = r"(\d{1,12}(?:\.\d{1,3})?)\s*([a-z]+)\s*"


def system_clock() -> int:
    return time.time_ns() // 1_000_000


def start_of_minute(at: int) -> int:
    return at - at % MINUTE


def to_datetime(at: int, timezone: str = "UTC") -> datetime:
    return datetime.fromtimestamp(at / SECOND, UTC if timezone == "UTC" else ZoneInfo(timezone))


@functools.lru_cache(maxsize=1000)
def is_known_zone(timezone: str) -> bool:
    try:
        to_datetime(0, timezone)
    except (LookupError, ValueError, OSError):
        return False
    return True


def to_millis(moment: datetime) -> int:
    return round(moment.timestamp() * SECOND)


def iso(at: int) -> str:
    return to_datetime(at).strftime("%Y-%m-%dT%H:%M:%SZ")


def wall_time(at: int, timezone: str) -> str:
    return f"{to_datetime(at, timezone):%a %d %b %H:%M}"


def parse_duration(text: str) -> int:
    typed = text.strip().lower()
    parts = re.findall(_PART, typed) if re.fullmatch(f"(?:{_PART})+", typed) else []
    if not parts or any(unit not in _SPELLINGS for _, unit in parts):
        raise ValueError(f"{text!r} is not a duration. Give a number and a unit, like 30s, 5m, 1h30m or 1d")
    return round(sum(float(number) * _SPELLINGS[unit] for number, unit in parts))


def format_duration(span: int) -> str:
    """Writes a duration exactly, in the form that `parse_duration` reads: 1h30m."""
    text = ""
    for unit, size in {**_UNITS, "ms": 1}.items():
        count, span = divmod(span, size)
        if count:
            text += f"{count}{unit}"
    return text or "0s"


def format_age(span: int) -> str:
    """Writes a duration rounded down to its largest unit: 42s, 5m, 3h, 2d."""
    return next((f"{span // size}{unit}" for unit, size in _UNITS.items() if span >= size), "0s")


def format_length(span: int) -> str:
    """Writes a duration rounded down to its two largest units: 42s, 5m10s, 3h20m, 2d4h."""
    unit = HOUR if span >= DAY else MINUTE if span >= HOUR else SECOND
    return format_duration(max(0, span - span % unit))
