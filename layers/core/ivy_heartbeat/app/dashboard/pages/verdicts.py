"""Correcting a watch's verdict, and the page on which its questions are edited, replayed and saved."""

from flask import Blueprint
from werkzeug.wrappers import Response

from ivy_heartbeat.app.dashboard import forms
from ivy_heartbeat.app.dashboard.config_form import changed_config, config_form
from ivy_heartbeat.app.dashboard.context import ACTOR, arg, current, redirect_back, redirect_to, target
from ivy_heartbeat.app.dashboard.rendering import render_page
from ivy_heartbeat.app.operations import verdicts
from ivy_heartbeat.app.operations.task_edits import config_overrides, edit_task
from ivy_heartbeat.blackboard.verdicts import Correction
from ivy_heartbeat.model.errors import InvalidInput

_ANSWERS: dict[str, Correction] = {"yes": "yes", "no": "no"}

blueprint = Blueprint("verdicts", __name__)


@blueprint.post("/task/correct")
def correct() -> Response:
    """A wrong verdict leads on to the questions. The answer to a doubt leads back to the list."""
    name, answer = forms.field("name"), _ANSWERS.get(forms.field("answer"))
    if answer is None:
        raise InvalidInput("the answer should be yes or no")
    corrected = verdicts.correct(current.runtime, name, forms.field("id"), answer, actor=ACTOR)
    if corrected.item.verdict in ("unsure", answer):
        return redirect_back(f"{corrected.outcome}.", f"item-{corrected.item.id}")
    return redirect_to(target("/task/questions", name=name, item=corrected.item.id), f"{corrected.outcome}.")


@blueprint.get("/task/questions")
def questions() -> Response:
    """While the address names a replay, the form holds that replay's draft."""
    board = current.board
    task = verdicts.watch_named(board, arg("name"))
    latest = board.replays.find(task.name) if arg("replay") else None
    replay = latest if latest and latest.id == arg("replay") else None
    return render_page(
        "questions.html",
        task=task,
        item=verdicts.kept_item(board, task, arg("item")) if arg("item") else None,
        config=config_form(current.runtime, task),
        draft=config_form(current.runtime, replay.drafted(task) if replay else task),
        replay=replay,
    )


@blueprint.post("/task/questions")
def replay_or_save() -> Response:
    """Saves only what has been replayed. A draft that was changed after its replay is replayed again."""
    runtime = current.runtime
    task = verdicts.watch_named(runtime.board, forms.field("name"))
    form = config_form(runtime, task)
    config = changed_config(form, forms.changed_fields(form.texts))
    shown, overrides = runtime.board.replays.find(task.name), config_overrides(runtime, task, config)
    if shown and shown.id == forms.field("save") and shown.overrides == overrides:
        edit_task(runtime, task.name, actor=ACTOR, config=config)
        return redirect_to(target("/task", name=task.name), f"“{task.name}” is saved.")
    replay = verdicts.request_replay(runtime, task.name, overrides)
    remark = "This draft had not been replayed, so it is not saved yet." if forms.field("save") else ""
    return redirect_back(remark, "replay", replay=replay.id)
