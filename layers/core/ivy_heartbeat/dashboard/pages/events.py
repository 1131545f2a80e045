"""The event log. It shares its address with the list of tasks, whose view calls `event_log`."""

import re
from typing import get_args

from werkzeug.wrappers import Response

from ivy_heartbeat.blackboard.records import Page
from ivy_heartbeat.dashboard import urls
from ivy_heartbeat.dashboard.context import current
from ivy_heartbeat.dashboard.rendering import render_page
from ivy_heartbeat.model.errors import InvalidInput
from ivy_heartbeat.model.history import Period
from ivy_heartbeat.model.job import Job
from ivy_heartbeat.model.search import holds_every_word
from ivy_heartbeat.model.task import MAX_NAME_LENGTH
from ivy_heartbeat.services.activity import EventKind, Filter, find_events
from ivy_heartbeat.services.periods import read_period
from ivy_heartbeat.services.status import waiting_notices

EVENTS_PER_PAGE = 30

_KINDS: dict[str, EventKind] = {kind: kind for kind in get_args(EventKind)}


def event_log() -> Response:
    task, search = urls.arg("task").strip()[:MAX_NAME_LENGTH], urls.arg("q")[:MAX_NAME_LENGTH]
    if task and not current.board.events.page(1, task=task).items:  # only a part of a name
        task, search = "", f"{task} {search}".strip()
    shown = {"task": task, "typed": urls.query() | {"q": search}, "unsent": _unsent(f"{task} {search}")}
    try:
        since, until = _period()
    except InvalidInput as error:
        return render_page("events.html", 400, events=Page([], None), problem=str(error), **shown)
    wanted = Filter(
        task=task or None,
        search=search,
        status="error" if urls.arg("show") == "errors" else None,
        kind=_KINDS.get(urls.arg("show")),
        since=since,
        until=until,
        limit=EVENTS_PER_PAGE,
    )
    return render_page(
        "events.html", 200, events=find_events(current.board, wanted, urls.cursor()), problem="", **shown
    )


def _unsent(search: str) -> list[Job]:
    """The notices that a channel is failing to take. The log has an event only once their tries end."""
    if urls.arg("cursor") or urls.arg("to"):
        return []
    return [
        job
        for job in waiting_notices(current.board).jobs
        if job.notice and job.last_error and holds_every_word(search, job.notice.title, job.channel)
    ]


def _period() -> Period:
    """The fields From and To. A date in To includes that whole day, as people expect of a form."""
    start, end = urls.arg("from").strip(), urls.arg("to").strip()
    if re.fullmatch(r"\d{4}-\d\d-\d\d", end):
        end += "T23:59:59.999"
    return read_period(start, end, ("“From”", "“To”"), current.now, current.checklist.settings.timezone)
