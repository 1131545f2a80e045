"""When maintenance is under way. Recurring windows follow the wall clock of their time zone."""

from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from ivy_heartbeat.model.clock import DAY, MINUTE, to_datetime, to_millis
from ivy_heartbeat.model.schedule import Hours, Window

Span = tuple[int, int]  # the start is inside it, and the end is not

_ALL_DAY = Hours(0, 24 * 60)
_LOOK_AHEAD = (2 * DAY, 16 * DAY, 366 * DAY)  # most windows are short, so the search starts small


def maintenance_until(windows: Iterable[Window], at: int) -> int | None:
    """Gives the end of the maintenance that `at` falls in, or None if it falls in none.

    Windows that touch or overlap count as one. The answer is at most a year ahead.
    """
    windows = tuple(windows)
    if not windows:
        return None
    for reach in _LOOK_AHEAD:
        spans = maintenance_spans(windows, at, at + reach)
        if not spans or spans[0][0] > at:
            return None
        if spans[0][1] < at + reach:
            break
    return spans[0][1]


def maintenance_spans(windows: Iterable[Window], start: int, end: int) -> list[Span]:
    """Gives the maintenance between two times as `(start, end)` pairs, in order and with no overlap."""
    merged: list[Span] = []
    for opens, closes in sorted(span for window in windows for span in _spans(window, start, end)):
        opens, closes = max(opens, start), min(closes, end)
        if opens >= closes:
            continue
        if merged and opens <= merged[-1][1]:
            merged[-1] = (merged[-1][0], max(merged[-1][1], closes))
        else:
            merged.append((opens, closes))
    return merged


def span_between(opens: datetime, closes: datetime, timezone: str) -> Span:
    """Gives the time from when a zone's clocks first reach `opens` until they reach `closes` for good.

    So an hour that a clock change repeats is inside the span both times. A time that has its own
    offset is taken as it is.
    """
    return _moments(opens, timezone)[0], _moments(closes, timezone)[1]


def _spans(window: Window, start: int, end: int) -> Iterator[Span]:
    """Gives each occurrence of a window that may overlap the two times."""
    if window.start is not None and window.end is not None:
        yield window.start, window.end
        return
    hours = window.hours or _ALL_DAY
    opens = timedelta(minutes=hours.start)
    closes = timedelta(minutes=hours.end, days=hours.end <= hours.start)
    # Hours past midnight belong to the day on which they start, so begin a day early.
    first, last = (to_datetime(at, window.timezone).toordinal() for at in (start, end))
    for midnight in map(datetime.fromordinal, range(first - 1, last + 1)):
        if not window.days or midnight.weekday() in window.days:
            yield span_between(midnight + opens, midnight + closes, window.timezone)


def _moments(wall: datetime, timezone: str) -> tuple[int, int]:
    """Gives when the clocks first reach a time, and when they reach it for good. Mostly these are equal."""
    zone = wall.tzinfo or ZoneInfo(timezone)
    first, second = (to_millis(wall.replace(tzinfo=zone, fold=fold)) for fold in (0, 1))
    if first > second:  # the clocks skip this time, so they pass it at the moment when they jump
        offset_after = to_datetime(first, timezone).utcoffset()
        minutes = range(second, first + MINUTE, MINUTE)
        first = second = next(at for at in minutes if to_datetime(at, timezone).utcoffset() == offset_after)
    elif first < second and to_datetime(second - 1, timezone).replace(tzinfo=None) > wall:
        second = first  # the clocks go back to exactly this time, and never show an earlier one again
    return first, second
