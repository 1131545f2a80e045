"""Readers of single values. Each takes what was typed, and raises `ValueError` with advice."""

import json
import re
import zoneinfo
from collections.abc import Callable, Collection, Iterable
from datetime import datetime
from functools import cache, lru_cache
from typing import Any, NamedTuple, TypeVar

from ivy_heartbeat.checklist.problems import ParseError, shown, shown_key, suggestion
from ivy_heartbeat.checklist.tree import KeyMap
from ivy_heartbeat.model.checklist import REFERENCE
from ivy_heartbeat.model.clock import MINUTE, SECOND, format_duration, parse_duration
from ivy_heartbeat.model.schedule import span_between
from ivy_heartbeat.model.task import MAX_INTERVAL, MIN_INTERVAL, RECENT_RESULTS, Hours, Window
from ivy_heartbeat.model.text import printable
from ivy_heartbeat.model.times import parse_date_and_time
from ivy_heartbeat.net.addresses import port_mistake, valid_proxy

MAX_SETTING_BYTES = 4000
MAX_INSTRUCTION_BYTES = 8000  # it is stored with each notice

_FLAGS = dict.fromkeys(("true", "yes", "y", "on", "1"), True) | dict.fromkeys(
    ("false", "no", "n", "off", "0"), False
)
_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_FRAMING_HEADERS = ("content-length", "transfer-encoding")
_NUMBER = re.compile(r"[+-]?(?:[0-9]{1,15}(?:_[0-9]{3}){0,4}(?:\.[0-9]{1,9})?|\.[0-9]{1,9})")
_SOME_OF = re.compile(r"([0-9]{1,9}) ?(?:/|(?:out )?of|in) ?([0-9]{1,9})")
_NEARLY_A_REFERENCE = re.compile(
    r"(?:\$[{(]{1,2}|\{\{?\$?) *(?:env|file|ssm|secrets?) *(?::(?![-=?+\d])|\.\w)", re.I
)
_OTHER_PLACEHOLDER = re.compile(r"\$\{(?:[A-Za-z]\w*:|[A-Z][A-Z0-9_]*\})|\$env:")


def word(value: Any) -> str:
    """Gives the value trimmed and in lower case, or an empty string if it is not text."""
    return value.strip().lower() if isinstance(value, str) else ""


def text(value: Any) -> str:
    if not isinstance(value, str):
        raise ValueError("expected text, and found a list or keys. Put the value in quotes")
    return value


def flag(value: Any) -> bool:
    if word(value) not in _FLAGS:
        raise ValueError(f"{shown(value)} is neither true nor false. Give one of them")
    return _FLAGS[word(value)]


def choice_name(value: Any) -> str:
    """Gives a choice as it is spelt in the code: `System-Health` is `system_health`."""
    return re.sub(r"[ -]", "_", word(value))


def one_of(choices: Collection[str], noun: str, plural: str) -> Callable[[Any], str]:
    def read(value: Any) -> str:
        choice = choice_name(value)
        if choice not in choices:
            raise ValueError(f"{shown(value)} is not a known {noun}. {suggestion(value, choices, plural)}")
        return choice

    return read


def count(least: int, most: int) -> Callable[[Any], int]:
    def read(value: Any) -> int:
        number = float(value) if _NUMBER.fullmatch(word(value)) else None
        if number is None or not number.is_integer() or not least <= number <= most:
            raise ValueError(f"{shown(value)} will not do. Give a whole number from {least} to {most:,}")
        return int(number)

    return read


def failures(value: Any) -> tuple[int, int | None]:
    """Reads `3` or `3 of 5`. Gives the failures, and the runs that they must lie in, or None for in a row."""
    found = _SOME_OF.fullmatch(" ".join(word(value).split()))
    if not found:
        try:
            return count(1, 10_000)(value), None
        except ValueError as error:
            raise ValueError(f"{error}, or failures of the latest runs, like 3 of 5") from None
    failed, runs = int(found[1]), int(found[2])
    if not 1 <= failed <= runs <= RECENT_RESULTS:
        raise ValueError(
            f"'{failed} of {runs}' will not do. Give the failures first, then at most {RECENT_RESULTS} runs, "
            "like 3 of 5"
        )
    return failed, None if failed == runs else runs


def duration(least: int, most: int, unit: int | None = None) -> Callable[[Any], int]:
    """Reads a duration. A bare number counts in `unit`, and is refused if the key implies none."""

    def read(value: Any) -> int:
        typed = word(value)
        if not _NUMBER.fullmatch(typed):
            millis = _duration(value, "a number" if unit else "a duration")
        elif unit:
            millis = round(float(typed) * unit)
        else:
            raise ValueError(f"{shown(value)} has no unit. Write it like 30s, 5m, 1h30m or 1d")
        if not least <= millis <= most:
            limits = f"at least {format_duration(least)} and at most {format_duration(most)}"
            raise ValueError(f"{shown(value)} is out of range. It must come to {limits}")
        return millis

    return read


def _duration(value: Any, expected: str) -> int:
    try:
        return parse_duration(word(value) if len(word(value)) < 100 else "")
    except ValueError:
        example = "5" if expected == "a number" else "30s, 5m, 1h30m or 1d"
        raise ValueError(f"{shown(value)} is not {expected}. Write it like {example}") from None


def seconds(most: int) -> Callable[[Any], int]:
    return duration(SECOND // 10, most, SECOND)


def or_nothing(reader: Callable[[Any], Any], off_word: str) -> Callable[[Any], Any]:
    """Wraps a reader so that `none` or `off_word` gives None. A task can then switch off a default."""
    return lambda value: None if value is None or word(value) in ("none", off_word) else reader(value)


def setting_text(value: Any) -> str:
    """Reads text in the settings, which may be secret and may hold references."""
    typed = text(value).strip()
    if len(json.dumps(typed)) > MAX_SETTING_BYTES:
        raise ValueError(f"over the limit of {MAX_SETTING_BYTES:,} bytes. Shorten it, or use a reference")
    check_references(typed)
    return typed


def headers(value: Any) -> dict[str, str]:
    """Reads the extra headers of a channel or of the model."""
    if not isinstance(value, dict):
        raise ValueError('expected names and values, like {Authorization: "Bearer ${env:TOKEN}"}')
    found: dict[str, str] = {}
    for name, typed in value.items():
        if not _HEADER_NAME.fullmatch(name):
            raise ValueError(f"{shown_key(name)} is not a header's name. Write `Name: value`, with a space")
        if name.lower() in _FRAMING_HEADERS:
            raise ValueError(f"{shown_key(name)} is set for each request. Remove it")
        if name.lower() in map(str.lower, found):
            raise ValueError(f"{shown_key(name)} is given twice. Keep one")
        if not isinstance(typed, str):
            raise ValueError(f"{shown_key(name)} needs text as its value. Put it in quotes")
        found[name] = line = setting_text(typed)
        if "\n" in line or line != printable(line):
            raise ValueError(f"{shown_key(name)} holds a line break or control character. Remove it")
    return found


def proxy(value: Any) -> str:
    """Reads a proxy's URL, or `none`."""
    typed = setting_text(value)
    return typed if REFERENCE.search(typed) else valid_proxy(typed)


def address(pattern: str, expected: str) -> Callable[[Any], str]:
    def read(value: Any) -> str:
        typed = setting_text(value)
        if not REFERENCE.search(typed) and not re.match(pattern, typed, re.I):
            raise ValueError(f"expected {expected}, or a reference like ${{env:NAME}}")
        return typed

    return read


def web_address(value: Any) -> str:
    typed = address(r"https?://[^\s/]\S*$", "a URL that starts with http:// or https://")(value)
    if mistake := port_mistake(typed):
        raise ValueError(mistake)
    return typed


def link_base(value: Any) -> str:
    """Reads the address that links in notices start with. Every channel sees it, so it holds no secret."""
    typed = setting_text(value)
    if REFERENCE.search(typed) or not re.fullmatch(r"https?://[^\s/?#@]+(/[^\s?#]*)?", typed, re.I):
        raise ValueError(
            "expected an address like https://ivy.example.org, with no login, query or reference"
        )
    return web_address(typed).rstrip("/")


def instruction(value: Any) -> str:
    """Reads the user's words for an agent. They are never cut, since that could change their meaning."""
    typed = printable(text(value)).strip()
    if len(typed.encode()) > MAX_INSTRUCTION_BYTES:
        raise ValueError(
            f"over the limit of {MAX_INSTRUCTION_BYTES:,} bytes. Shorten it, or point the agent to a file"
        )
    if REFERENCE.search(typed):
        raise ValueError("may not hold a ${...} reference, since secrets stay out of prompts. Remove it")
    return typed


def check_references(typed: str, *, has_own_placeholders: bool = False) -> None:
    """Raises `ValueError` for a mistyped ${...} reference, which would otherwise be sent as it is.

    With `has_own_placeholders`, as in a shell line or a prompt, `${NAME}` is allowed.
    """
    if "{" not in typed and "$" not in typed:
        return
    rest = REFERENCE.sub(lambda found: "" if found[2].strip() else found[0], typed)
    found = _NEARLY_A_REFERENCE.search(rest)
    if has_own_placeholders:
        found = found if found and found[0].startswith("${") else None
    if found or (not has_own_placeholders and _OTHER_PLACEHOLDER.search(rest)):
        raise ValueError("holds a mistyped reference. Write ${env:NAME}, ${file:PATH} or ${ssm:NAME}")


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


T = TypeVar("T")

MAX_WINDOWS = 50  # they are copied into each task that they cover

_KEYS = ("days", "hours", "from", "until", "timezone")
_EXAMPLES = "{days: sun, hours: 02:00-04:00} or {from: 2027-01-09 22:00, until: 2027-01-10 02:00}"


class TypedWindow(NamedTuple):
    """A window as it was typed. Unless it names a time zone, it takes that of each task that it covers."""

    timezone: str | None
    days: tuple[int, ...] = ()
    hours: Hours | None = None
    once: tuple[datetime, datetime] | None = None


def typed_windows(value: Any) -> tuple[TypedWindow, ...]:
    """Reads one window or a list. `none` gives no window, so that a task can switch off a default."""
    if word(value) in ("none", "never"):
        return ()
    listed = value if isinstance(value, list) else [value]
    if len(listed) > MAX_WINDOWS:
        raise ValueError(f"over the limit of {MAX_WINDOWS} windows. Remove those that are past")
    return tuple(map(_window, listed))


def in_zone(windows: Iterable[TypedWindow], timezone: str) -> tuple[Window, ...]:
    return tuple(_in_zone(window, window.timezone or timezone) for window in windows)


def _in_zone(window: TypedWindow, timezone: str) -> Window:
    if window.once is None:
        return Window(timezone=timezone, days=window.days, hours=window.hours)
    start, end = span_between(*window.once, timezone)
    return Window(timezone=timezone, start=start, end=end)


def _window(value: Any) -> TypedWindow:
    typed = _keys(value)
    timezone = _read(typed, "timezone", zone)
    on_days, in_hours = _read(typed, "days", days), _read(typed, "hours", hours)
    start, end = _read(typed, "from", _moment), _read(typed, "until", lambda each: _moment(each, ends=True))
    if start is None and end is None and (on_days is not None or in_hours):
        return TypedWindow(timezone, on_days or (), in_hours)
    if start is None or end is None or on_days is not None or in_hours:
        raise ValueError(f"a window has days and hours, or else both from and until, like {_EXAMPLES}")
    if (start.tzinfo is None) != (end.tzinfo is None):
        raise ValueError("only one of 'from' and 'until' has an offset from UTC. Give both one, or neither")
    if end <= start:
        raise ValueError("'until' is not after 'from'. Correct one of them")
    return TypedWindow(timezone, once=(start, end))


def _keys(value: Any) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise ValueError(f"expected windows like {_EXAMPLES}")
    typed = {key.lower(): each for key, each in value.items()}
    if len(typed) < len(value):
        raise ValueError("a key is given twice in one window. Keep one")
    for key in typed:
        if key not in _KEYS:
            raise ValueError(f"unknown key {shown_key(key)}. {suggestion(key, _KEYS, 'keys')}")
    return typed


def _read(typed: dict[str, Any], key: str, reader: Callable[[Any], T]) -> T | None:
    if key not in typed:
        return None
    if typed[key] is None:  # left out, it would widen the window to all days or all hours
        raise ValueError(f"'{key}' has no value. Give it one, or remove it")
    try:
        return reader(typed[key])
    except ValueError as error:
        raise ValueError(f"{key}: {error}") from None


def _moment(value: Any, *, ends: bool = False) -> datetime:
    """Reads a date, year first, with or without a time. A date alone that `ends` a window is inside it."""
    try:
        return parse_date_and_time(word(value), default_time="24:00" if ends else "00:00")
    except ValueError:
        advice = "Write the year first, like 2027-01-09 22:00"
        raise ValueError(f"{shown(value)} is not a date and time. {advice}") from None
