"""Finds the events of a calendar that fall in the window."""

import logging
import re
from collections import defaultdict
from collections.abc import Iterator
from datetime import date, timedelta, timezone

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
from ivy_heartbeat.checks.calendar.placeholders import NO_TITLE
from ivy_heartbeat.checks.calendar.series import Expansion, Occurrence, is_cancelled, sequence_of
from ivy_heartbeat.checks.calendar.times import Times, UnknownZone
from ivy_heartbeat.checks.calendar.window import is_outside
from ivy_heartbeat.model.addresses import is_listed
from ivy_heartbeat.model.clock import DAY, HOUR, to_datetime, to_millis
from ivy_heartbeat.model.errors import IvyError, raise_if_out_of_resources
from ivy_heartbeat.model.structs import replace
from ivy_heartbeat.model.text import caseless

_MAX_TITLE_LENGTH = 500
_REPEATING = frozenset({"RRULE", "RDATE", "RECURRENCE-ID"})
_FURTHEST_EAST = timezone(timedelta(hours=14))
_ZONE_SPREAD = 26 * HOUR  # from there to the zone furthest west
_DATE = re.compile(r"\d{4}-?\d\d-?\d\d")

logger = logging.getLogger(__name__)


def read_events(calendar: RawComponent, query: Query, data: CalendarData) -> None:
    """Adds the events in the window to `data`, and notes those that may be in it but are unreadable."""
    times = Times(calendar, query.zone)
    first_day, last_day = _days_around(query.start, query.end)
    focus = _days_around(*query.focus or (query.start, query.end))
    for uid, blocks in _by_uid(calendar):
        query.check_time()
        if all(is_outside(block, first_day, last_day) for block in blocks):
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
            if isinstance(error, UnknownZone) and not _may_matter(uid, blocks, times, query):
                continue
            reason = str(error) if isinstance(error, UnreadableEvent) else "its times or rule make no sense"
            is_in_focus = not all(is_outside(block, *focus) for block in blocks)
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


def _may_matter(uid: str, blocks: list[RawComponent], times: Times, query: Query) -> bool:
    """False if an event in an unknown zone is outside the window, whichever zone that is."""
    # In the zone furthest east, the most occurrences come before a rule's UNTIL.
    times = times.assuming(_FURTHEST_EAST)
    start, end = query.focus or (query.start, query.end)
    wider = replace(query, start=start - _ZONE_SPREAD, end=end + _ZONE_SPREAD)
    try:
        return any(not event.cancelled for event in _events(uid, blocks, times, wider))
    except IvyError:
        raise
    except Exception:  # it has another fault as well
        return True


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
                busy = end > start and not cancelled and _is_busy(block, query.config)
                if busy and _title_is_garbled(block, query.config):
                    raise UnreadableEvent(
                        "its title is not valid UTF-8, so ignore_titles cannot be compared with it. "
                        "Save the calendar as UTF-8"
                    )
                yield CalendarEvent(
                    uid=f"{uid} {index}" if index else uid,
                    occurrence=original_start,
                    sequence=sequence_of(block),
                    title=_title(block if "SUMMARY" in block.lines else master or block),
                    start=start,
                    end=end,
                    cancelled=cancelled,
                    busy=busy,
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
    return " ".join(block.text("SUMMARY")[:_MAX_TITLE_LENGTH].split()) or NO_TITLE


def _title_is_garbled(block: RawComponent, config: CalendarConfig) -> bool:
    """True if letters of the title were lost in decoding, and `ignore_titles` could be looking for them."""
    return "\ufffd" in _title(block) and not all(map(str.isascii, config.ignore_titles))


def _is_busy(block: RawComponent, config: CalendarConfig) -> bool:
    """True if the event makes the user busy, so that it can conflict with another."""
    free = (
        block.text("TRANSP").upper() == "TRANSPARENT"
        or block.text("X-MICROSOFT-CDO-BUSYSTATUS").upper() == "FREE"
    )
    title = caseless(_title(block))
    return not (
        _is_all_day(block)
        or (free and not config.include_free)
        or is_cancelled(block)
        or any(caseless(ignored) in title for ignored in config.ignore_titles)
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
