"""The human's topics and people."""

from typing import Any

from flask import Blueprint
from werkzeug.wrappers import Response

from ivy_heartbeat.dashboard import forms, urls
from ivy_heartbeat.dashboard.context import current
from ivy_heartbeat.dashboard.paging import numbered
from ivy_heartbeat.dashboard.rendering import render_page
from ivy_heartbeat.persona.directory import InterestDirectory, people, topics
from ivy_heartbeat.persona.gaps import gap, topic_data
from ivy_heartbeat.persona.inputs import PersonChange, PersonInput, TopicChange, TopicInput

PER_PAGE = 12
PAGE = "/personalities/human"

_LIST_PATH = PAGE + "/<any(topics, people):kind>"
_NEW: dict[str, type[TopicInput]] = {"topics": TopicInput, "people": PersonInput}
_CHANGE: dict[str, type[TopicInput]] = {"topics": TopicChange, "people": PersonChange}

blueprint = Blueprint("human", __name__)


@blueprint.get(PAGE)
def topics_and_people() -> Response:
    pages = {}
    for kind in _NEW:
        entries = [topic_data(each, current.now) for each in _directory(kind).roster.all()]
        pages[kind] = numbered(sorted(entries, key=gap, reverse=True), urls.page_number(kind), PER_PAGE)
    return render_page("human.html", pages=pages, gap=gap)


@blueprint.post(_LIST_PATH)
def add(kind: str) -> Response:
    typed = {name: forms.field(name) for name in _NEW[kind].model_fields if name in current.form}
    added = _directory(kind).create(_NEW[kind].read(typed))
    return urls.redirect_back(f"“{added.name}” is added.", f"entry-{kind}-{added.id}")


@blueprint.post(_LIST_PATH + "/edit/<id>")
def edit(kind: str, id: str) -> Response:
    if changes := forms.changed_fields():
        _directory(kind).update(id, _CHANGE[kind].read(changes))
    return urls.redirect_back("Saved." if changes else "Nothing was changed.", f"entry-{kind}-{id}")


@blueprint.get(_LIST_PATH + "/delete/<id>")
def ask_before_deleting(kind: str, id: str) -> Response:
    name = _directory(kind).get(id).name
    return render_page("delete.html", name=name, loss="No persona will bring it up for you again.", then=PAGE)


@blueprint.post(_LIST_PATH + "/delete/<id>")
def delete(kind: str, id: str) -> Response:
    _directory(kind).delete(id)
    return urls.redirect_to(PAGE, "Deleted.")


def _directory(kind: str) -> InterestDirectory[Any]:
    return topics(current.board) if kind == "topics" else people(current.board)
