"""One task's page. Its name goes in the query: in a path, a browser would rewrite a name like `..`."""

from flask import Blueprint, request
from werkzeug.wrappers import Response

from ivy_heartbeat.dashboard import urls
from ivy_heartbeat.dashboard.context import current
from ivy_heartbeat.dashboard.details import details_in_words
from ivy_heartbeat.dashboard.history import phases, summarize
from ivy_heartbeat.dashboard.rendering import digest, render_page
from ivy_heartbeat.dashboard.runbook import runbook_html
from ivy_heartbeat.dashboard.status_page import day_bars
from ivy_heartbeat.dashboard.task_form import config_form
from ivy_heartbeat.history.incidents import latest_incidents
from ivy_heartbeat.history.uptime import Uptime, uptime_by_day
from ivy_heartbeat.model.clock import HOUR
from ivy_heartbeat.model.result import Status
from ivy_heartbeat.model.task import Task
from ivy_heartbeat.services.briefings import latest_briefing
from ivy_heartbeat.services.mutes import list_mutes
from ivy_heartbeat.services.status import tick_status
from ivy_heartbeat.services.task_pages import results
from ivy_heartbeat.services.watches import watch_status

RESULTS_PLOTTED = 300
RESULTS_PER_PAGE = 15
INCIDENTS_SHOWN = 5
LOOKS_PER_PAGE = 5  # each has up to 50 findings
RELATIVES_SHOWN = 10

_STATUSES: dict[str, Status] = {"alert": "alert", "error": "error"}

blueprint = Blueprint("task", __name__)


@blueprint.get("/task")
def task_page() -> Response:
    """A refresh names the version of the history that it has. While that holds, none of it is read again."""
    board = current.board
    task = board.tasks.get(urls.arg("name"))
    undelivered = current.deliveries.of_task(task)
    version = digest(f"{task.state.revision} {current.now // HOUR} {undelivered}")
    has_history = request.headers.get("X-Refresh") == version
    return render_page(
        "task.html",
        task=task,
        status=tick_status(board),
        parents=board.tasks.get_many(task.definition.depends_on[:RELATIVES_SHOWN]),
        relatives_shown=RELATIVES_SHOWN,
        undelivered=undelivered,
        runbook=runbook_html(task.definition.notes) if task.definition.notes else "",
        ping_address=f"{current.checklist.settings.url or request.root_url.rstrip('/')}/api/v1/ping",
        config=config_form(current.runtime, task),
        mutes=list_mutes(board, [task.definition]),
        version=version,
        past=None if has_history else _history(task),
    )


def _history(task: Task) -> dict[str, object]:
    board = current.board
    latest = results(board, RESULTS_PLOTTED, None, task=task.name).items
    wanted = _STATUSES.get(urls.arg("status"))
    days = uptime_by_day(board, task, current.checklist.settings.timezone)
    page = results(board, RESULTS_PER_PAGE, urls.cursor(), task=task.name, status=wanted)
    of_its_type, times = _of_its_type(task)
    since = min([*times, *(event.at for event in page.items)], default=current.now)
    return of_its_type | {
        "undelivered": current.deliveries.history(task, since),
        "durations": summarize(latest),
        "phases": phases(latest),
        "details": details_in_words(latest[0].metadata) if latest else [],
        "results": page,
        "uptime": sum(days.values(), Uptime()),
        "days": len(days),
        "bars": day_bars(
            list(days), [day.up_ms for day in days.values()], [day.down_ms for day in days.values()]
        ),
        "incidents": latest_incidents(board, task.state, INCIDENTS_SHOWN),
    }


def _of_its_type(task: Task) -> tuple[dict[str, object], list[int]]:
    """Gives what only this type of task shows, and the times of the messages in it."""
    board = current.board
    if task.definition.type == "watch":
        looks = board.findings.page(LOOKS_PER_PAGE, urls.cursor("before"), task=task.name)
        status = watch_status(board, task, current.checklist.settings.timezone)
        return {"watch": status, "looks": looks}, [look.at for look in looks.items]
    if task.definition.type == "briefing":
        latest = latest_briefing(board, task)
        return {"briefing": latest}, [latest.at] if latest else []
    return {}, []
