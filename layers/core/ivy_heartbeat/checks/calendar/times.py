"""The dates, times and time zones of one calendar.

icalendar's parser keeps every VTIMEZONE by name for the whole process, and the first one wins. One feed's
"Customized Time Zone" would then shift another's events, so zones are looked up here, for each calendar.
"""

import copy
import re
from datetime import UTC, date, datetime, timedelta, tzinfo
from typing import Self, cast

from icalendar import Component, Timezone, vDuration

from ivy_heartbeat.checks.calendar.feed import RawComponent
from ivy_heartbeat.checks.calendar.model import UnreadableEvent
from ivy_heartbeat.checks.calendar.zones import described_by, plain_name, well_known

_TIME = re.compile(r"\d{4}-?\d\d-?\d\d(T\d\d:?\d\d(?::?\d\d)?(?:Z|[+-]\d\d:?\d\d)?)?", re.ASCII)
_MAX_OBSERVANCES = 400
_MAX_ZONE_LINES = 2000
_MAX_ZONE_RULES = 24
_ZONE_RULE_PART = re.compile(
    r"FREQ=YEARLY|INTERVAL=1|(?:UNTIL|COUNT|WKST|BYMONTH|BYDAY|BYHOUR|BYMINUTE)=[\w+-]+|BYMONTHDAY=[\d,-]{1,30}|"
)


class UnknownZone(UnreadableEvent):
    """An event's time zone is not well known, and neither its feed nor its name says what it is."""


class Times:
    def __init__(self, calendar: RawComponent, user_zone: tzinfo) -> None:
        self._definitions = {plain_name(block.text("TZID")): block for block in calendar.inner("VTIMEZONE")}
        self._zones: dict[str, tzinfo | None] = {}
        self._assumed: tzinfo | None = None
        self._declared = self._find_zone(calendar.text("X-WR-TIMEZONE"))
        self.floating = self._declared or user_zone

    def assuming(self, zone: tzinfo) -> Self:
        """Gives a copy that takes every unknown zone to be this one."""
        times = copy.copy(self)
        times._assumed = zone
        return times

    def parse(self, value: str, parameters: dict[str, str], floating: tzinfo) -> date:
        """Gives a date, or a datetime with a zone. A time that names no zone is read in `floating`."""
        found = _TIME.fullmatch(value := value.strip().upper())
        try:
            moment = datetime.fromisoformat(value if found else "")
        except ValueError:
            raise UnreadableEvent(f"{value[:30]!r} is not a time like 20260203T090000") from None
        if found and not found[1]:
            return moment.date()
        if moment.tzinfo:
            # In a feed with X-WR-TIMEZONE, a series given in UTC follows that zone's clock changes.
            return moment.astimezone(self._declared) if self._declared else moment
        return moment.replace(tzinfo=self._zone(parameters["TZID"]) if parameters.get("TZID") else floating)

    def first(self, event: RawComponent, name: str, floating: tzinfo) -> date | None:
        for parameters, value in event.properties(name):
            return self.parse(value, parameters, floating)
        return None

    def span(self, event: RawComponent) -> tuple[datetime, datetime]:
        """Gives the event's start and end."""
        if not event.complete or any(
            len(set(event.lines.get(name, ()))) > 1 for name in ("DTSTART", "DTEND")
        ):
            raise UnreadableEvent("its BEGIN or END is missing, or it has two starts or ends")
        first = self.first(event, "DTSTART", self.floating)
        if first is None:
            raise UnreadableEvent("it has no start")
        start = zoned(first, self.floating)
        zone = start.tzinfo or UTC
        if last := self.first(event, "DTEND", zone):
            end = zoned(last, zone)
        elif "DURATION" in event.lines:
            end = after(start, next(event.properties("DURATION"))[1])
        else:
            end = start
        if start == end and not isinstance(first, datetime):
            end += timedelta(days=1)
        return (start, end) if start.timestamp() <= end.timestamp() else (end, start)

    def _zone(self, name: str) -> tzinfo:
        if zone := self._find_zone(name) or self._assumed:
            return zone
        raise UnknownZone(f"its time zone {name[:60]!r} is unknown")

    def _find_zone(self, name: str) -> tzinfo | None:
        if name and name not in self._zones:
            # A feed's own definition of "GMT+0100" may have summer time, so it comes before the name's.
            definition = self._definitions.get(plain_name(name))
            self._zones[name] = well_known(name) or _defined(definition) or described_by(name)
        return self._zones.get(name)


def zoned(moment: date, zone: tzinfo) -> datetime:
    if isinstance(moment, datetime):
        return moment
    return datetime(moment.year, moment.month, moment.day, tzinfo=zone)


def after(start: datetime, duration: str) -> datetime:
    """Adds an iCalendar duration. Across a clock change, days keep the time of day and hours are exact."""
    try:
        length: timedelta = vDuration.from_ical(duration.upper())  # type: ignore[no-untyped-call]
    except ValueError:
        raise UnreadableEvent(f"{duration[:30]!r} is not a duration like PT1H30M") from None
    days = timedelta(days=length.days if re.search("[DWdw]", duration) else 0)
    return ((start + days).astimezone(UTC) + (length - days)).astimezone(start.tzinfo)


def _defined(definition: RawComponent | None) -> tzinfo | None:
    """Builds the zone that a feed's VTIMEZONE defines, or gives None if it is unusable."""
    observances = [*definition.inner("STANDARD"), *definition.inner("DAYLIGHT")] if definition else []
    rules = sum("RRULE" in observance.lines for observance in observances)
    if not 0 < len(observances) <= _MAX_OBSERVANCES or rules > _MAX_ZONE_RULES:
        return None
    zone = Timezone()
    zone.add("TZID", "defined")
    try:
        for observance in observances:
            zone.add_component(_observance(observance))
        return cast(tzinfo, zone.to_tz(lookup_tzid=False))
    except (ValueError, TypeError, KeyError):
        return None


def _observance(block: RawComponent) -> Component:
    names = ("DTSTART", "TZOFFSETFROM", "TZOFFSETTO", "RDATE", "RRULE")
    lines = [line for name in names for line in block.lines.get(name, ())]
    rules = [value.upper() for _, value in block.properties("RRULE")]
    # The library follows a zone's rule with no limit, so it must be a yearly change of the clocks.
    yearly = all(_ZONE_RULE_PART.fullmatch(part) for rule in rules for part in rule.split(";"))
    if not yearly or len(rules) > 1 or len(lines) > _MAX_ZONE_LINES:
        raise ValueError("not a time zone's rule")
    return Component.from_ical("\n".join([f"BEGIN:{block.kind}", *lines, f"END:{block.kind}"]))
