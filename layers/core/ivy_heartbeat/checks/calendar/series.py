"""Expands a repeating event, with a limit on the work that its rule can cause.

The library is given wall-clock times of the series' own zone, with no zone attached. With zones it matches
an exception by its UTC time as well as its local one, and so can drop a neighbouring occurrence.
"""

from collections.abc import Generator, Iterator
from datetime import UTC, date, datetime, time, timedelta
from typing import Any, NamedTuple

import icalendar
from recurring_ical_events import EventAdapter, Series

from ivy_heartbeat.checks.calendar.feed import RawComponent
from ivy_heartbeat.checks.calendar.model import Query, UnreadableEvent
from ivy_heartbeat.checks.calendar.times import Times, after, zoned
from ivy_heartbeat.model.clock import to_datetime, to_millis

MAX_REPEATS = 100_000  # from the first occurrence to the end of the window
_MAX_RULES = 4
_MAX_LISTED_DATES = 20_000
_MAX_POSITIONS = 12
_CLOCK_CHANGE = timedelta(hours=3)
_ANY_RULE = {"FREQ", "INTERVAL", "COUNT", "UNTIL", "WKST"}
_WITHIN_DAY = {*_ANY_RULE, "BYDAY", "BYHOUR", "BYMINUTE", "BYSECOND"}
_WITHIN_YEAR = {*_WITHIN_DAY, "BYMONTH", "BYMONTHDAY", "BYYEARDAY", "BYWEEKNO"}
# Other combinations can search for hours without giving one occurrence, and nothing could interrupt them.
_RULE_PARTS = {
    "MINUTELY": _ANY_RULE,
    "HOURLY": _WITHIN_DAY,
    "DAILY": _WITHIN_YEAR,
    **dict.fromkeys(("WEEKLY", "MONTHLY", "YEARLY"), _WITHIN_YEAR | {"BYSETPOS"}),
}


class Occurrence(NamedTuple):
    block: RawComponent
    original_start: int | None
    start: int
    end: int


class _LimitedSeries(Series):
    """The library's series, made to stop at the deadline and after `MAX_REPEATS`."""

    query: Query

    class RecurrenceRules(Series.RecurrenceRules):
        def rrule_between(self, span_start: Any, span_stop: Any) -> Generator[Any]:
            for rule in self.rrules:
                for repeats, start in enumerate(rule):
                    if start > span_stop:
                        break
                    if repeats > MAX_REPEATS:
                        raise UnreadableEvent(f"it repeats more than the limit of {MAX_REPEATS:,} times")
                    if start >= span_start:
                        yield start

    def rrule_between(self, span_start: Any, span_stop: Any) -> Generator[Any]:
        self.query.check_time()
        for start in super().rrule_between(span_start, span_stop):
            self.query.check_time()
            yield start


class Expansion:
    """Works out the occurrences of one repeating event.

    `master` holds the repeat rule, and `edits` are the components that change single occurrences (those with
    a RECURRENCE-ID). An invitation to just one occurrence has no `master`.
    """

    def __init__(
        self, master: RawComponent | None, edits: list[RawComponent], times: Times, query: Query
    ) -> None:
        self._blocks = [master, *edits] if master else edits
        self._times = times
        self._query = query
        self._first = times.span(self._blocks[0])[0]
        self._zone = self._first.tzinfo or UTC
        self._all_day = not isinstance(times.first(self._blocks[0], "DTSTART", UTC), datetime)

    def occurrences(self) -> Iterator[Occurrence]:
        """Gives the occurrences in the window, and perhaps a few just outside it."""
        events = [self._event(index, block) for index, block in enumerate(self._blocks)]
        series = _LimitedSeries([EventAdapter(event) for event in events])
        series.query = self._query
        start, end = (self._wall(to_datetime(at)) for at in (self._query.start, self._query.end))
        for occurrence in series.between(start - _CLOCK_CHANGE, end + _CLOCK_CHANGE):
            event: Any = occurrence.as_component(False)
            moments = (self._millis(event[name].dt) for name in ("RECURRENCE-ID", "DTSTART", "DTEND"))
            yield Occurrence(self._blocks[event["X-BLOCK"]], *moments)

    def _event(self, index: int, block: RawComponent) -> icalendar.Event:
        self._query.check_time()
        event = icalendar.Event()
        event["X-BLOCK"], event["SEQUENCE"] = index, sequence_of(block)
        for parameters, value in block.properties("RECURRENCE-ID"):
            original = self._original(self._times.parse(value, parameters, self._zone))
            event.add("RECURRENCE-ID", original, {"RANGE": parameters.get("RANGE", "")})
        if "RECURRENCE-ID" in event and "DTSTART" not in block.lines and is_cancelled(block):
            start = end = original
        else:
            start, end = map(self._wall, self._times.span(block))
        event.add("DTSTART", start)
        event.add("DTEND", end)
        if "EXRULE" in block.lines or len(block.lines.get("RRULE", ())) > _MAX_RULES:
            raise UnreadableEvent("its repeat rule is not supported")
        for _, rule in block.properties("RRULE"):
            if rule:
                event.add("RRULE", self._rule(rule))
        for name in ("EXDATE", "RDATE"):
            for listed in self._listed(block, name):
                event.add(name, [listed])
        return event

    def _rule(self, text: str) -> Any:
        pairs = (part.partition("=") for part in text.upper().replace(" ", "").split(";"))
        parts = {key: value for key, _, value in pairs if key and not key.startswith("X-")}
        if (
            not parts.keys() <= _RULE_PARTS.get(parts.get("FREQ", ""), set())
            or int(parts.get("INTERVAL", 1)) < 1
            or "," in parts.get("BYSECOND", "")
            or parts.get("BYSETPOS", "").count(",") >= _MAX_POSITIONS
        ):
            raise UnreadableEvent(f"its repeat rule {text[:60]!r} is not supported")
        if "UNTIL" in parts:
            parts["UNTIL"] = self._until(parts["UNTIL"])
        return icalendar.vRecur.from_ical(";".join(f"{key}={value}" for key, value in parts.items()))

    def _until(self, value: str) -> str:
        if value.startswith("9999"):  # "for ever", which overflows in a zone east of UTC
            return "99990101T000000"
        until = self._times.parse(value, {}, self._zone)
        last = self._wall(until) if isinstance(until, datetime) else datetime.combine(until, time.max)
        return f"{last:%Y%m%dT%H%M%S}"

    def _listed(self, block: RawComponent, name: str) -> Iterator[object]:
        """Gives the dates and periods of the EXDATE or RDATE lines."""
        if sum(line.count(",") + 1 for line in block.lines.get(name, ())) > _MAX_LISTED_DATES:
            raise UnreadableEvent(f"its {name} is over the limit of {_MAX_LISTED_DATES:,} dates")
        for parameters, values in block.properties(name):
            for value in filter(None, values.split(",")):
                self._query.check_time()
                first, _, last = value.partition("/")
                start = self._times.parse(first, parameters, self._zone)
                if last.upper().startswith("P"):
                    yield self._wall(start), self._wall(after(zoned(start, self._zone), last))
                elif last:
                    yield self._wall(start), self._wall(self._times.parse(last, parameters, self._zone))
                elif name == "EXDATE" and not isinstance(start, datetime):
                    yield start  # the whole day
                else:
                    yield self._original(start)

    def _original(self, moment: date) -> datetime:
        """Gives the start of the occurrence that a date or time refers to.

        A date means that day's occurrence. In an all-day series a time does too.
        """
        if isinstance(moment, datetime) and not self._all_day:
            return self._wall(moment)
        return datetime.combine(moment, self._first.time())

    def _wall(self, moment: date) -> datetime:
        """Gives the wall-clock time in the series' zone, with no zone attached."""
        return zoned(moment, self._zone).astimezone(self._zone).replace(tzinfo=None)

    def _millis(self, wall: datetime) -> int:
        return to_millis(wall.replace(tzinfo=self._zone))


def sequence_of(block: RawComponent) -> int:
    text = block.text("SEQUENCE")
    return int(text) if text.isdecimal() and len(text) < 20 else 0


def is_cancelled(block: RawComponent) -> bool:
    return block.text("STATUS").upper() in ("CANCELLED", "CANCELED")
