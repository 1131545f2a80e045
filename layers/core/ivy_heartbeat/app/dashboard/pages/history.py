"""The event log, the list of incidents and the timeline of one."""

import contextlib
from typing import get_args

from flask import Blueprint
from werkzeug.wrappers import Response

from ivy_heartbeat.app.dashboard import forms
from ivy_heartbeat.app.dashboard.context import ACTOR, arg, current, cursor, query, redirect_back
from ivy_heartbeat.app.dashboard.rendering import render_page
from ivy_heartbeat.app.operations.activity import EventKind, Filter, find_events, read_period
from ivy_heartbeat.app.operations.notices import acknowledge
from ivy_heartbeat.app.operations.status import waiting_notices
from ivy_heartbeat.blackboard.history import DAYS_SHOWN, incident_page, timeline
from ivy_heartbeat.blackboard.records import Page
from ivy_heartbeat.model.clock import DAY, END_OF_TIME
from ivy_heartbeat.model.errors import InvalidInput
from ivy_heartbeat.model.job import Job
from ivy_heartbeat.model.task import MAX_NAME_LENGTH, Period
from ivy_heartbeat.model.text import holds_every_word
from ivy_heartbeat.model.times import parse_past, start_of_day

EVENTS_PER_PAGE = 30
INCIDENTS_PER_PAGE = 20

blueprint = Blueprint("incidents", __name__)

_KINDS: dict[str, EventKind] = {kind: kind for kind in get_args(EventKind)}


def event_log() -> Response:
    task, search = arg("task").strip()[:MAX_NAME_LENGTH], arg("q")[:MAX_NAME_LENGTH]
    if task and not current.board.events.page(1, task=task).items:  # only a part of a name
        task, search = "", f"{task} {search}".strip()
    shown = {"task": task, "typed": query() | {"q": search}, "unsent": _unsent(f"{task} {search}")}
    try:
        since, until = _period()
    except InvalidInput as error:
        return render_page("events.html", 400, events=Page([], None), problem=str(error), **shown)
    wanted = Filter(
        task=task or None,
        search=search,
        status="error" if arg("show") == "errors" else None,
        kind=_KINDS.get(arg("show")),
        since=since,
        until=until,
        limit=EVENTS_PER_PAGE,
    )
    return render_page(
        "events.html", 200, events=find_events(current.board, wanted, cursor()), problem="", **shown
    )


def _unsent(search: str) -> list[Job]:
    """The notices that a channel is failing to take. The log has an event only once their tries end."""
    if arg("cursor") or arg("to"):
        return []
    return [
        job
        for job in waiting_notices(current.board).jobs
        if job.notice and job.last_error and holds_every_word(search, job.notice.title, job.channel)
    ]


def _period() -> Period:
    """Reads the fields From and To. A day in To includes that whole day, as people expect of a form."""
    end, timezone = arg("to").strip(), current.checklist.settings.timezone
    if end:
        with contextlib.suppress(ValueError, OverflowError):  # only a day alone can take a time after it
            day = parse_past(f"{end} 00:00", current.now, timezone)
            end = str(min(start_of_day(day, timezone, 1) - 1, END_OF_TIME))
    return read_period(arg("from").strip(), end, ("“From”", "“To”"), current.now, timezone)


@blueprint.get("/incidents")
def incident_list() -> Response:
    """This page does not refresh itself, since it reads the state of every task."""
    name = arg("task")[:MAX_NAME_LENGTH]
    since, tasks = current.now - DAYS_SHOWN * DAY, [name] if name else None
    page = incident_page(current.board, INCIDENTS_PER_PAGE, cursor(), since=since, tasks=tasks)
    return render_page("incidents.html", incidents=page, name=name, days=DAYS_SHOWN)


@blueprint.get("/incident")
def incident() -> Response:
    name, incident_id = arg("task")[:MAX_NAME_LENGTH], cursor("id") or "none"
    entries = timeline(current.board, name, incident_id)
    task = next(iter(current.board.tasks.get_many([name])), None)  # it may have left the checklist
    is_open = task is not None and task.state.incident_id == incident_id
    return render_page("incident.html", name=name, entries=entries, task=task, is_open=is_open)


@blueprint.post("/task/acknowledge")
def acknowledge_incident() -> Response:
    name, note, incident_id = map(forms.field, ("name", "note", "incident"))
    task = acknowledge(current.board, name, actor=ACTOR, note=note, incident_id=incident_id)
    return redirect_back(f"“{task.name}” is acknowledged. Its reminders stop, and its end is still told.")
