"""One task's page, and the forms that change a task.

The task's name goes in the query or the form. In a path, a browser would rewrite a name like `..`.
"""

from flask import Blueprint
from werkzeug.wrappers import Response

from ivy_heartbeat.alerts.mutes import mute, mutes_in_force, unmute
from ivy_heartbeat.dashboard import forms, urls
from ivy_heartbeat.dashboard.context import ACTOR, current
from ivy_heartbeat.dashboard.history import summarize
from ivy_heartbeat.dashboard.rendering import digest, render_page
from ivy_heartbeat.dashboard.task_form import changed_config, config_form, stored_texts
from ivy_heartbeat.history.uptime import Uptime, uptime_by_day
from ivy_heartbeat.model.clock import DAY, HOUR, format_duration
from ivy_heartbeat.model.errors import InvalidInput
from ivy_heartbeat.model.result import Status
from ivy_heartbeat.model.task import Task
from ivy_heartbeat.services.status import heartbeat_status
from ivy_heartbeat.services.task_edits import edit_task, reset_task, run_now
from ivy_heartbeat.services.task_pages import results

RESULTS_PLOTTED = 300
RESULTS_PER_PAGE = 15
MUTES = {format_duration(span): span for span in (HOUR, 8 * HOUR, DAY, 7 * DAY)}

_STATUSES: dict[str, Status] = {"alert": "alert", "error": "error"}

blueprint = Blueprint("task", __name__)


@blueprint.get("/task")
def task_page() -> Response:
    board = current.board
    task = board.tasks.get(urls.arg("name"))
    latest = results(board, RESULTS_PLOTTED, None, task=task.name).items
    wanted = _STATUSES.get(urls.arg("status"))
    return render_page(
        "task.html",
        task=task,
        status=heartbeat_status(board),
        history=summarize(latest),
        uptime=sum(uptime_by_day(board, task, current.checklist.settings.timezone).values(), Uptime()),
        details=latest[0].metadata if latest else {},
        results=results(board, RESULTS_PER_PAGE, urls.cursor(), task=task.name, status=wanted),
        config=config_form(current.runtime, task),
        mutes=mutes_in_force(board),
        mute_choices=list(MUTES),
    )


@blueprint.post("/task/edit")
def edit() -> Response:
    before = current.board.tasks.get(forms.field("name"))
    form = config_form(current.runtime, before)
    changes = forms.changed_fields(stored_texts(before, form))
    interval_ms = forms.duration("interval") if "interval" in changes else None
    config = changed_config(form, changes)
    task = edit_task(current.runtime, before.name, actor=ACTOR, interval_ms=interval_ms, config=config)
    unchanged = task.state.overrides == before.state.overrides
    return _done(task, "is unchanged" if unchanged else "is saved")


@blueprint.post("/task/enable")
def enable() -> Response:
    return _done(edit_task(current.runtime, forms.field("name"), actor=ACTOR, enabled=True), "is enabled")


@blueprint.post("/task/disable")
def disable() -> Response:
    task = edit_task(current.runtime, forms.field("name"), actor=ACTOR, enabled=False)
    return _done(task, "is disabled")


@blueprint.post("/task/reset")
def reset() -> Response:
    task = reset_task(current.runtime, forms.field("name"), actor=ACTOR)
    return _done(task, "is reset to what the checklist says")


@blueprint.post("/task/run")
def run() -> Response:
    return _done(run_now(current.runtime, forms.field("name"), actor=ACTOR), "is queued to run")


@blueprint.post("/task/mute")
def mute_task() -> Response:
    task = current.board.tasks.get(forms.field("name"))
    if forms.field("for") not in MUTES:
        raise InvalidInput(f"choose how long to mute it: {', '.join(MUTES)}")
    mute(current.board, task.name, MUTES[forms.field("for")], actor=ACTOR)
    return _done(task, f"is muted for {forms.field('for')}")


@blueprint.post("/task/unmute")
def unmute_task() -> Response:
    task = current.board.tasks.get(forms.field("name"))
    unmute(current.board, task.name, actor=ACTOR)
    return _done(task, "has no mute of its own any more")


def _done(task: Task, what: str) -> Response:
    return urls.redirect_back(f"“{task.name}” {what}.", f"task-{digest(task.name)}")
