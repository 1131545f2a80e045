"""Reads `maintenance`: a list of windows, each either `{days, hours}` or `{from, until}`."""

from collections.abc import Callable, Iterable
from datetime import datetime
from typing import Any, NamedTuple, TypeVar

from ivy_heartbeat.checklist import times, values
from ivy_heartbeat.checklist.problems import shown, shown_key, suggestion
from ivy_heartbeat.model.schedule import Hours, Window
from ivy_heartbeat.schedule.maintenance import span_between
from ivy_heartbeat.schedule.typed_time import parse_date_and_time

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
    if values.word(value) in ("none", "never"):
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
    timezone = _read(typed, "timezone", times.zone)
    days, hours = _read(typed, "days", times.days), _read(typed, "hours", times.hours)
    start, end = _read(typed, "from", _moment), _read(typed, "until", lambda each: _moment(each, ends=True))
    if start is None and end is None and (days is not None or hours):
        return TypedWindow(timezone, days or (), hours)
    if start is None or end is None or days is not None or hours:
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
        return parse_date_and_time(values.word(value), default_time="24:00" if ends else "00:00")
    except ValueError:
        advice = "Write the year first, like 2027-01-09 22:00"
        raise ValueError(f"{shown(value)} is not a date and time. {advice}") from None
