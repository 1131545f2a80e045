"""The list of mutes, and the forms that set and end the mute of a task, a group or everything."""

from flask import Blueprint
from werkzeug.wrappers import Response

from ivy_heartbeat.alerts.mutes import Target, end_every_mute
from ivy_heartbeat.dashboard import forms, urls
from ivy_heartbeat.dashboard.context import ACTOR, current
from ivy_heartbeat.dashboard.paging import numbered
from ivy_heartbeat.dashboard.rendering import render_page
from ivy_heartbeat.model.clock import format_duration
from ivy_heartbeat.services.mutes import end_mute, list_mutes, set_mute

MUTES_PER_PAGE = 20

blueprint = Blueprint("mutes", __name__)


@blueprint.get("/mutes")
def mute_list() -> Response:
    page = numbered(list(list_mutes(current.board).items()), urls.page_number(), MUTES_PER_PAGE)
    return render_page("mutes.html", page=page, groups=current.outline.groups)


@blueprint.post("/mutes/set")
def mute_group_or_everything() -> Response:
    return _mute(Target(group=forms.field("group")))


@blueprint.post("/task/mute")
def mute_task() -> Response:
    return _mute(_named_task())


@blueprint.post("/mutes/end")
def end_one() -> Response:
    target = Target(task=forms.field("task"), group=forms.field("group"))
    end_mute(current.board, target, actor=ACTOR)
    return urls.redirect_back(f"The mute of {_in_words(target)} has ended.")


@blueprint.post("/task/unmute")
def unmute_task() -> Response:
    target = _named_task()
    end_mute(current.board, target, actor=ACTOR)
    return urls.redirect_back(f"{_in_words(target)} has no mute of its own any more.")


@blueprint.post("/unmute")
def end_all() -> Response:
    end_every_mute(current.board, actor=ACTOR)
    return urls.redirect_back("Nothing is muted any more.")


def _named_task() -> Target:
    """The task is looked up here, since a target without a name would stand for everything."""
    return Target(task=current.board.tasks.get(forms.field("name")).name)


def _mute(target: Target) -> Response:
    span = forms.duration("for")
    set_mute(current.board, target, span, actor=ACTOR)
    return urls.redirect_back(f"Muted {_in_words(target)} for {format_duration(span)}. Checks go on.")


def _in_words(target: Target) -> str:
    return (
        f"the group “{target.group}”" if target.group else f"“{target.task}”" if target.task else "everything"
    )
