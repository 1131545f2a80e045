"""The forms that change a task.

The task's name goes in the form. In a path, a browser would rewrite a name like `..`.
"""

from flask import Blueprint
from werkzeug.wrappers import Response

from ivy_heartbeat.dashboard import forms, urls
from ivy_heartbeat.dashboard.context import ACTOR, current
from ivy_heartbeat.dashboard.pages.task_list import TASKS_PER_PAGE
from ivy_heartbeat.dashboard.rendering import digest
from ivy_heartbeat.dashboard.task_form import changed_config, config_form
from ivy_heartbeat.model.errors import Refused
from ivy_heartbeat.model.schedule import MAX_INTERVAL, MIN_INTERVAL
from ivy_heartbeat.model.task import Task
from ivy_heartbeat.services.task_edits import edit_task, reset_task, run_now

blueprint = Blueprint("task_actions", __name__)


@blueprint.post("/task/edit")
def edit() -> Response:
    before = current.board.tasks.get(forms.field("name"))
    form = config_form(current.runtime, before)
    changes = forms.changed_fields(form.texts)
    interval_ms = None
    if "interval" in changes:
        interval_ms = forms.duration("interval", shortest=MIN_INTERVAL, longest=MAX_INTERVAL)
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
    """The form sends a digest of the overrides that it showed, so that no newer one is removed unasked."""
    before = current.board.tasks.get(forms.field("name"))
    form = config_form(current.runtime, before)
    effects = form.reset_effects
    if effects and forms.field("effects") not in ("", form.overrides_digest):
        raise Refused("the task was changed elsewhere, so nothing was reset. Read again what Reset will do")
    task = reset_task(current.runtime, before.name, actor=ACTOR)
    return _done(task, f"is reset: {effects}" if effects else "is as the checklist says")


@blueprint.post("/task/run")
def run() -> Response:
    return _done(run_now(current.runtime, forms.field("name"), actor=ACTOR), "is queued to run")


def _done(task: Task, what: str) -> Response:
    """Goes back to the task's row. A list that is filtered by status is told to keep that row."""
    key, (_, filters) = digest(task.name), urls.split_target(forms.field("back"))
    kept = [each for each in filters.get("keep", "").split("-") if each not in ("", key)]
    keep = "-".join([*kept, key][-TASKS_PER_PAGE:]) if filters.get("show") else ""
    return urls.redirect_back(f"“{task.name}” {what}.", f"task-{key}", keep=keep)
