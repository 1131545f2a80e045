"""Collects what a briefing holds."""

import dataclasses
import logging
from collections.abc import Iterable
from concurrent.futures import Future, wait
from functools import partial
from typing import get_args

from ivy_heartbeat.blackboard.timed import AgendaEvent
from ivy_heartbeat.checks.base import CheckContext
from ivy_heartbeat.checks.calendar.config import CalendarConfig
from ivy_heartbeat.model.checklist import Mark
from ivy_heartbeat.model.config import validated
from ivy_heartbeat.model.errors import IvyError, raise_if_out_of_resources, safe_text
from ivy_heartbeat.model.host import IMPORTING
from ivy_heartbeat.model.record import Frozen, JsonObject
from ivy_heartbeat.model.task import Severity, Task
from ivy_heartbeat.model.times import start_of_day
from ivy_heartbeat.net.deadline import Deadline, in_background
from ivy_heartbeat.notices.policy import accepts, notice_of_task
from ivy_heartbeat.system.secrets import Secrets
from ivy_heartbeat.timed.agenda import calendar_keys, events_between
from ivy_heartbeat.timed.briefing_news import News, untold_news
from ivy_heartbeat.timed.reminders import channels_at_delivery
from ivy_heartbeat.timed.upcoming import DayReminder, reminders_of_day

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
    with IMPORTING:  # slow, so it comes before the time limit, and only if there are calendars
        import ivy_heartbeat.checks.calendar.verdict  # noqa: F401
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
    from ivy_heartbeat.checks.calendar.conflicts import calendar_days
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


class Contents(Frozen, kw_only=True):
    now: int
    timezone: str
    incidents: list[Task]  # the most severe first, then the oldest
    unread: dict[str, str]  # by the name of a task, why something of it is missing
    events: list[AgendaEvent]
    reminders: list[DayReminder]
    news: list[News]
    others: list[Task]  # named in `include` for their latest result
    bookmarks: JsonObject  # the check state that marks `news` as seen


def collect(include: list[str] | None, context: CheckContext, *, calendar_seconds: float) -> Contents:
    board, timezone = context.blackboard, context.task.schedule.timezone
    tasks = [task for task in board.tasks.all() if task.name != context.task.name]
    chosen, unread = _chosen(include, tasks, context.task)
    running = [task for task in chosen if task.state.standing == "scheduled"]
    watches = [task for task in chosen if task.definition.type == "watch"]
    calendars = [task for task in running if calendar_keys(task) is not None]

    events, unread_calendars = read_today(calendars, context, calendar_seconds)
    news, bookmarks = untold_news(watches, context)
    unread |= {task.name: why for task in chosen if (why := _why_unread(task))} | unread_calendars
    incidents = [task for task in tasks if task.state.incident and task.enabled]
    reminders = reminders_of_day(board, timezone)
    if include is not None:  # it may be for someone else, who must not learn what is not sent to them
        names = {task.name for task in chosen}
        incidents = [task for task in incidents if task.name in names or _alerts_all_readers(task, context)]
        reminders = [each for each in reminders if each.task in names or _reminds_all_readers(each, context)]
    others = [task for task in running if not _is_source(task) and not task.state.incident]
    return Contents(
        now=context.now,
        timezone=timezone,
        incidents=sorted(incidents, key=_urgency),
        unread=unread,
        events=events,
        reminders=reminders,
        news=news,
        others=sorted(others, key=lambda task: task.state.last_status == "ok"),
        bookmarks=bookmarks,
    )


def _chosen(
    include: list[str] | None, tasks: list[Task], briefing: Task
) -> tuple[list[Task], dict[str, str]]:
    """Gives the tasks that `include` selects, and a reason for each of its names that selects none."""
    if include is None:
        return [task for task in tasks if _is_source(task)], {}
    wanted = {name.strip().lower(): name for name in include}
    known = {name for task in (briefing, *tasks) for name in _names(task)}
    unknown = {
        typed: "no such task or group is running" for name, typed in wanted.items() if name not in known
    }
    return [task for task in tasks if not _names(task).isdisjoint(wanted)], unknown


def _alerts_all_readers(task: Task, context: CheckContext) -> bool:
    alert = notice_of_task("alert", task, "alert", "", context.now)
    taking = (name for name in task.definition.channels if accepts(name, context.settings, alert))
    return _covers_readers(taking, context)


def _reminds_all_readers(reminder: DayReminder, context: CheckContext) -> bool:
    if reminder.task:
        return _covers_readers(reminder.channels, context)
    return _covers_readers(channels_at_delivery(reminder.channels, context.settings, context.host), context)


def _covers_readers(channels: Iterable[str], context: CheckContext) -> bool:
    """True if every channel of the briefing is among these."""
    return set(map(str.lower, context.task.definition.channels)) <= set(map(str.lower, channels))


def _names(task: Task) -> set[str]:
    return {name.lower() for name in (task.name, *task.definition.groups)}


def _is_source(task: Task) -> bool:
    return task.definition.type in ("calendar", "watch")


def _why_unread(task: Task) -> str:
    """Says why a task's silence does not mean that all is well. A disabled task is silent by choice."""
    state = task.state
    if not task.enabled:
        return ""
    if state.standing == "faulty":
        return "it has a problem in the checklist"
    if task.definition.type == "watch" and state.last_status == "error":
        return state.last_summary
    return ""


def _urgency(task: Task) -> tuple[int, int]:
    opened_at = task.state.incident.opened_at if task.state.incident else 0
    return -get_args(Severity).index(task.definition.severity), opened_at
