"""Turns the calendars that a task has read into an agenda, and stores it for `reminders.agenda`."""

import logging
from collections.abc import Iterable

from ivy_heartbeat.blackboard.table import BlackboardError
from ivy_heartbeat.checks.base import CheckContext
from ivy_heartbeat.checks.calendar.conflicts import merge
from ivy_heartbeat.checks.calendar.model import CalendarData
from ivy_heartbeat.model.agenda import AgendaEvent, CalendarDays
from ivy_heartbeat.model.structs import replace
from ivy_heartbeat.model.text import counted
from ivy_heartbeat.schedule.days import start_of_day

MAX_AGENDA_EVENTS = 300  # of one task, in today and tomorrow

logger = logging.getLogger(__name__)


def agenda_window(context: CheckContext) -> tuple[int, int]:
    """Gives the start of today and the end of tomorrow."""
    timezone = context.settings.timezone
    return start_of_day(context.now, timezone), start_of_day(context.now, timezone, 2)


def calendar_days(
    calendars: list[CalendarData], failures: Iterable[str], window: tuple[int, int], context: CheckContext
) -> CalendarDays:
    """Gives the events in the window, without those that the user has declined."""
    (start, end), excerpt = window, context.secrets.excerpt
    events = [each for each in merge(calendars) if each.is_within(start, end) and not each.declined]
    problems = list(failures)
    if skipped := sum(len(calendar.skipped) for calendar in calendars):
        problems.append(f"{counted(skipped, 'event')} unreadable")
    if len(events) > MAX_AGENDA_EVENTS:
        problems.append(f"only the first {MAX_AGENDA_EVENTS} of its {len(events):,} events are listed")
    listed = tuple(
        AgendaEvent(
            title=excerpt(each.title, 120),
            start=each.start,
            end=each.end,
            all_day=each.all_day,
            location=excerpt(each.location, 80),
        )
        for each in events[:MAX_AGENDA_EVENTS]
    )
    problem = excerpt("; ".join(problems), 300)
    return CalendarDays(
        task=context.task.name, start=start, end=end, read_at=context.now, events=listed, problem=problem
    )


def store_agenda(days: CalendarDays, context: CheckContext) -> None:
    """Stores the days if they have changed. If nothing could be read, the events last known are kept.

    The record is only a copy of the calendar, so it need not be in the result's commit.
    """
    agendas = context.blackboard.agendas
    try:
        stored = agendas.of(days.task)
        if stored and not stored.damaged and days.problem and not days.events:
            days = replace(stored, problem=days.problem)
        if stored != replace(days, read_at=stored.read_at if stored else 0):
            agendas.save(replace(days, revision=stored.revision if stored else None))
    except BlackboardError as error:
        logger.warning("could not store the agenda of %r; its next run will: %s", days.task, error)
