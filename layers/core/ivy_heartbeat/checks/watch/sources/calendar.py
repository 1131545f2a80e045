"""`calendar`: an item for each occurrence in the next `lookahead_hours`."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from ivy_heartbeat.checks.base import CheckContext
from ivy_heartbeat.checks.calendar.conflicts import merge
from ivy_heartbeat.checks.calendar.model import CalendarEvent
from ivy_heartbeat.checks.calendar.verdict import read_calendars
from ivy_heartbeat.checks.watch.config import WatchConfig
from ivy_heartbeat.checks.watch.items import Content, Hints, Item, Listing, Unreadable, digest
from ivy_heartbeat.model.clock import to_datetime
from ivy_heartbeat.model.text import caseless


@contextmanager
def open_items(config: WatchConfig, context: CheckContext, hints: Hints) -> Iterator[Listing]:
    assert config.calendar
    gathered = read_calendars(config.calendar, context, keep_agenda=not hints.is_preview)
    for phrase in gathered.own_words:
        context.secrets.own_words(phrase)
    if gathered.failures:
        raise Unreadable("; ".join(gathered.failures.values()))

    ignored = [caseless(title) for title in config.calendar.ignore_titles]
    timezone = context.task.definition.schedule.timezone
    items: dict[str, Item] = {}
    for event in merge(gathered.calendars):
        if not event.declined and not any(each in caseless(event.title) for each in ignored):
            alias = digest(event.title, str(event.start))  # some feeds change every UID at each download
            key = digest(event.uid, str(event.occurrence)) if event.uid else alias
            items.setdefault(key, Item(key, partial(_content, event, timezone), alias))
    problems = [
        f'the event "{context.secrets.excerpt(each.title, 40)}" is unreadable: {each.reason}'
        for calendar in gathered.calendars
        for each in calendar.skipped
    ]
    yield Listing(list(items.values()), problems)


def _content(event: CalendarEvent, timezone: str) -> Content:
    place = [f"Where: {event.location}"] if event.location else []
    return Content(event.title, "\n".join([event.title, f"When: {_times(event, timezone)}", *place]))


def _times(event: CalendarEvent, timezone: str) -> str:
    start = to_datetime(event.start, timezone)
    end = to_datetime(max(event.start, event.end - event.all_day), timezone)  # a whole day ends at midnight
    first_day, last_day = (f"{moment:%a} {moment.day} {moment:%b %Y}" for moment in (start, end))
    if event.all_day:
        return f"{first_day}, all day" if first_day == last_day else f"{first_day} to {last_day}"
    if first_day == last_day:
        return f"{first_day}, {start:%H:%M}–{end:%H:%M}"
    return f"{first_day}, {start:%H:%M} to {last_day}, {end:%H:%M}"
