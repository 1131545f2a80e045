"""Finds the events of a calendar that fall in the window."""

import logging
import re
from collections import defaultdict
from collections.abc import Iterator
from datetime import date

from ivy_heartbeat.checks.calendar.config import CalendarConfig
from ivy_heartbeat.checks.calendar.feed import RawComponent
from ivy_heartbeat.checks.calendar.model import (
    CalendarData,
    CalendarEvent,
    Query,
    Skipped,
    UnreadableEvent,
    check_count,
)
from ivy_heartbeat.checks.calendar.series import Expansion, Occurrence, is_cancelled, sequence_of
from ivy_heartbeat.checks.calendar.times import Times
from ivy_heartbeat.model.addresses import is_listed
from ivy_heartbeat.model.clock import DAY, to_datetime, to_millis
from ivy_heartbeat.model.errors import IvyError, raise_if_out_of_resources

_MAX_TITLE_LENGTH = 500
_REPEATING = frozenset({"RRULE", "RDATE", "RECURRENCE-ID"})
_DAY_AT_END = re.compile(r":(\d{8})(?:T\d{6}Z?)?$")
_DATE = re.compile(r"\d{4}-?\d\d-?\d\d")

logger = logging.getLogger(__name__)


def read_events(calendar: RawComponent, query: Query, data: CalendarData) -> None:
    """Adds the events in the window to `data`, and notes those that may be in it but are unreadable."""
    times = Times(calendar, query.zone)
    first_day, last_day = _days_around(query.start, query.end)
    focus = _days_around(*query.focus or (query.start, query.end))
    for uid, blocks in _by_uid(calendar):
        query.check_time()
        if all(_is_outside(block, first_day, last_day) for block in blocks):
            continue
        try:
            for event in _events(uid, blocks, times, query):
                data.events.append(event)
                check_count(len(data.events))
        except IvyError:
            raise
        except Exception as error:  # the libraries raise many kinds of error on odd values
            raise_if_out_of_resources(error)
            logger.debug("cannot read the event %r", uid, exc_info=error)
            reason = str(error) if isinstance(error, UnreadableEvent) else "its times or rule make no sense"
            is_in_focus = not all(_is_outside(block, *focus) for block in blocks)
            if is_in_focus and any(_is_busy(block, query.config) for block in blocks):
                data.skipped.append(Skipped(_title(blocks[0]), reason))


def _days_around(start: int, end: int) -> tuple[date, date]:
    """Gives the first and last day of a window. A day more on each side covers any time zone."""
    return to_datetime(start - DAY).date(), to_datetime(end + DAY).date()


def _by_uid(calendar: RawComponent) -> Iterator[tuple[str, list[RawComponent]]]:
    groups = defaultdict(list)
    for block in calendar.inner("VEVENT"):
        if uid := block.text("UID"):
            groups[uid].append(block)
        else:
            yield "", [block]
    yield from groups.items()


def _is_outside(block: RawComponent, first_day: date, last_day: date) -> bool:
    """True if the dates in the raw text put the event outside the window.

    This avoids parsing the years of history that most feeds carry.
    """
    lines = block.lines
    if not block.complete or not _REPEATING.isdisjoint(lines) or len(lines.get("DTSTART", ())) != 1:
        return False
    days = [_day(line) for line in lines["DTSTART"] + lines.get("DTEND", [])]
    if all(day and day > last_day for day in days):
        return True
    return ("DTEND" in lines or "DURATION" not in lines) and all(day and day < first_day for day in days)


def _day(line: str) -> date | None:
    found = _DAY_AT_END.search(line[-20:])
    try:
        return date.fromisoformat(found[1]) if found else None
    except ValueError:
        return None


def _events(uid: str, blocks: list[RawComponent], times: Times, query: Query) -> Iterator[CalendarEvent]:
    edits = [block for block in blocks if "RECURRENCE-ID" in block.lines]
    masters = _latest_revisions([block for block in blocks if "RECURRENCE-ID" not in block.lines])
    for index, master in enumerate(masters or [None]):
        query.check_time()
        if master and is_cancelled(master) and not edits and "DTSTART" not in master.lines:
            continue
        for block, original_start, start, end in _occurrences(master, [] if index else edits, times, query):
            if start < query.end and (end > query.start or start == query.start):
                cancelled = is_cancelled(block) or bool(master and is_cancelled(master))
                yield CalendarEvent(
                    uid=f"{uid} {index}" if index else uid,
                    occurrence=original_start,
                    sequence=sequence_of(block),
                    title=_title(block if "SUMMARY" in block.lines else master or block),
                    start=start,
                    end=end,
                    cancelled=cancelled,
                    busy=end > start and not cancelled and _is_busy(block, query.config),
                    all_day=_is_all_day(block),
                    declined=bool(query.config.me) and _is_declined(block, query.config.me),
                    location=" ".join(block.text("LOCATION")[:_MAX_TITLE_LENGTH].split()),
                )


def _latest_revisions(masters: list[RawComponent]) -> list[RawComponent | None]:
    """Gives the components with the highest SEQUENCE, one for each start time.

    There can be several, because some programs give the same UID to different events.
    """
    latest = max(map(sequence_of, masters), default=0)
    return [*{block.text("DTSTART"): block for block in masters if sequence_of(block) == latest}.values()]


def _occurrences(
    master: RawComponent | None, edits: list[RawComponent], times: Times, query: Query
) -> Iterator[Occurrence]:
    if master and not edits and _REPEATING.isdisjoint(master.lines):
        start, end = times.span(master)
        yield Occurrence(master, None, to_millis(start), to_millis(end))
    else:
        yield from Expansion(master, edits, times, query).occurrences()


def _title(block: RawComponent) -> str:
    return " ".join(block.text("SUMMARY")[:_MAX_TITLE_LENGTH].split()) or "(no title)"


def _is_busy(block: RawComponent, config: CalendarConfig) -> bool:
    """True if the event makes the user busy, so that it can conflict with another."""
    free = (
        block.text("TRANSP").upper() == "TRANSPARENT"
        or block.text("X-MICROSOFT-CDO-BUSYSTATUS").upper() == "FREE"
    )
    title = _title(block).casefold()
    return not (
        _is_all_day(block)
        or (free and not config.include_free)
        or is_cancelled(block)
        or any(ignored.casefold() in title for ignored in config.ignore_titles)
        or (config.me and _is_declined(block, config.me))
    )


def _is_all_day(block: RawComponent) -> bool:
    is_date = _DATE.fullmatch(block.text("DTSTART"))
    return bool(is_date) or block.text("X-MICROSOFT-CDO-ALLDAYEVENT").upper() == "TRUE"


def _is_declined(block: RawComponent, me: list[str]) -> bool:
    try:
        return any(
            is_listed(address.lower().removeprefix("mailto:"), me)
            for parameters, value in block.properties("ATTENDEE")
            if parameters.get("PARTSTAT", "").upper() == "DECLINED"
            for address in (value, parameters.get("EMAIL", ""))
        )
    except UnreadableEvent:
        return False
