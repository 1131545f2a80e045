"""`calendar`: an item for each occurrence between the last look and the next, or in `lookahead_hours`."""

from functools import partial

from ivy_heartbeat.checks.base import CheckContext
from ivy_heartbeat.checks.calendar.config import CalendarEvent
from ivy_heartbeat.checks.calendar.conflicts import agenda_window, calendar_days, merge, store_agenda
from ivy_heartbeat.checks.calendar.verdict import gather
from ivy_heartbeat.model.clock import HOUR, to_datetime
from ivy_heartbeat.model.schedule import CLOCK_TOLERANCE, next_active, next_slot
from ivy_heartbeat.model.text import caseless
from ivy_heartbeat.watches.config import WatchConfig
from ivy_heartbeat.watches.items import MAY_PASS, Content, Hints, Item, Listing, Unreadable, digest


def list_items(config: WatchConfig, context: CheckContext, hints: Hints) -> Listing:
    assert config.calendar
    lookahead = context.now + round(config.calendar.lookahead_hours * HOUR)
    start, end = hints.last_read_at, max(lookahead, _next_look(context) + CLOCK_TOLERANCE)
    days = agenda_window(context)
    gathered = gather(config.calendar, context, (min(days[0], start), max(days[1], end)), focus=(start, end))
    if not hints.is_preview:
        store_agenda(calendar_days(gathered.calendars, gathered.failures.values(), days, context), context)
    if gathered.failures:
        causes = {label_and_cause.split()[-1] for label_and_cause in gathered.failures}
        raise Unreadable("; ".join(gathered.failures.values()), min(causes, key=MAY_PASS.__contains__))
    for calendar in gathered.calendars:
        calendar.events = [event for event in calendar.events if event.is_within(start, end)]

    ignored = [caseless(title) for title in config.calendar.ignore_titles]
    timezone = context.task.definition.schedule.timezone
    items: dict[str, Item] = {}
    for event in merge(gathered.calendars):
        if not event.declined and not any(each in caseless(event.title) for each in ignored):
            alias = digest(event.title, str(event.start))  # some feeds change every UID at each download
            key = digest(event.uid, str(event.occurrence)) if event.uid else alias
            read = partial(_content, event, timezone, context.now)
            items.setdefault(key, Item(key, read, alias, is_news=event.start >= lookahead))
    problems = [
        f'the event "{context.secrets.excerpt(each.title, 40)}" is unreadable: {each.reason}'
        for calendar in gathered.calendars
        for each in calendar.skipped
    ]
    return Listing(list(items.values()), problems)


def _next_look(context: CheckContext) -> int:
    schedule, run_at = context.task.schedule, context.run_at or context.now
    return next_active(schedule, next_slot(schedule, context.task.state.first_run_at or run_at, run_at))


def _content(event: CalendarEvent, timezone: str, now: int) -> Content:
    place = [f"Where: {event.location}"] if event.location else []
    text = "\n".join([event.title, f"When: {_times(event, timezone)}", *place])
    has_begun = event.start < now and not event.all_day
    remark = "already over" if event.end < now else "already begun" if has_begun else ""
    return Content(event.title, text, remark=remark)


def _times(event: CalendarEvent, timezone: str) -> str:
    start = to_datetime(event.start, timezone)
    end = to_datetime(max(event.start, event.end - event.all_day), timezone)  # a whole day ends at midnight
    first_day, last_day = (f"{moment:%a} {moment.day} {moment:%b %Y}" for moment in (start, end))
    if event.all_day:
        return f"{first_day}, all day" if first_day == last_day else f"{first_day} to {last_day}"
    if first_day == last_day:
        return f"{first_day}, {start:%H:%M}–{end:%H:%M}"
    return f"{first_day}, {start:%H:%M} to {last_day}, {end:%H:%M}"
