"""Reads today's events afresh, from the calendars of other tasks."""

import dataclasses
import logging
from concurrent.futures import Future, wait
from functools import partial

from ivy_heartbeat.checks.base import CheckContext
from ivy_heartbeat.checks.calendar.config import CalendarConfig
from ivy_heartbeat.model.agenda import AgendaEvent
from ivy_heartbeat.model.config import validated
from ivy_heartbeat.model.errors import IvyError, raise_if_out_of_resources, safe_text
from ivy_heartbeat.model.lazy import load
from ivy_heartbeat.model.references import Mark
from ivy_heartbeat.model.task import Task
from ivy_heartbeat.model.threads import in_background
from ivy_heartbeat.net.deadline import Deadline
from ivy_heartbeat.reminders.agenda import calendar_keys, events_between
from ivy_heartbeat.schedule.days import start_of_day
from ivy_heartbeat.secrets import Secrets

MAX_CALENDARS = 50  # tasks; each takes a thread

logger = logging.getLogger(__name__)

_Reading = tuple[tuple[AgendaEvent, ...], str]  # the events, and why some may be missing


def read_today(
    tasks: list[Task], context: CheckContext, seconds: float
) -> tuple[list[AgendaEvent], dict[str, str]]:
    """Gives today's events and, by task name, why some could not be read.

    The calendars are read side by side, so one that hangs costs the briefing only its own events.
    """
    if not tasks:
        return [], {}
    load("ivy_heartbeat.checks.calendar.verdict")  # slow, so a briefing without calendars does without it
    timezone, deadline = context.task.schedule.timezone, Deadline(seconds)
    today = start_of_day(context.now, timezone), start_of_day(context.now, timezone, 1)
    futures: dict[str, Future[_Reading]] = {}
    for task in tasks[:MAX_CALENDARS]:
        own = dataclasses.replace(
            context, task=task, deadline=deadline, secrets=Secrets(context.host, deadline)
        )
        futures[task.name] = in_background(partial(_read, own, today))
    answered = wait(futures.values(), deadline.remaining()).done
    deadline.expire()
    no_answer: _Reading = (), f"no answer within {seconds:.0f} s"
    readings = {
        name: future.result() if future in answered else no_answer for name, future in futures.items()
    }
    unread = {name: problem for name, (_, problem) in readings.items() if problem}
    unread |= {task.name: f"over the limit of {MAX_CALENDARS} calendars" for task in tasks[MAX_CALENDARS:]}
    return events_between([events for events, _ in readings.values()], *today), unread


def _read(context: CheckContext, today: tuple[int, int]) -> _Reading:
    """Reads the calendar of the context's task."""
    from ivy_heartbeat.checks.calendar.agenda import calendar_days
    from ivy_heartbeat.checks.calendar.verdict import gather

    try:
        gathered = gather(_config(context), context, today)
        days = calendar_days(gathered.calendars, gathered.failures.values(), today, context)
    except Exception as error:
        raise_if_out_of_resources(error)
        if not isinstance(error, IvyError):
            logger.exception("cannot read the calendar of %r", context.task.name)
        return (), context.secrets.excerpt(safe_text(error), 300)
    return days.events, days.problem


def _config(context: CheckContext) -> CalendarConfig:
    # What the API can edit is never resolved, or a PUT could read any secret.
    as_typed = CalendarConfig.keys_marked(Mark.EDITABLE) & context.task.config.keys()
    values = {
        key: value if key in as_typed else context.secrets.resolve(value)
        for key, value in (calendar_keys(context.task) or {}).items()
    }
    context.secrets.protect_config(CalendarConfig, values)
    config = validated(CalendarConfig, values)
    if isinstance(config, str):
        raise IvyError(config)
    if not any(config.source) and not config.caldav_url:
        raise IvyError("no calendar is set")
    return config
