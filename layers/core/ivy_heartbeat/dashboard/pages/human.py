"""The human's topics and people."""

from typing import Any

from werkzeug.wrappers import Response

from ivy_heartbeat.dashboard.paging import numbered
from ivy_heartbeat.dashboard.routes import Routes
from ivy_heartbeat.dashboard.visit import Visit
from ivy_heartbeat.persona.directory import InterestDirectory, people, topics
from ivy_heartbeat.persona.gaps import gap, topic_data
from ivy_heartbeat.persona.inputs import PersonChange, PersonInput, TopicChange, TopicInput

PER_PAGE = 12
PAGE = "/personalities/human"

_ONE = PAGE + "/<any(topics, people):kind>"
_NEW: dict[str, type[TopicInput]] = {"topics": TopicInput, "people": PersonInput}
_CHANGE: dict[str, type[TopicInput]] = {"topics": TopicChange, "people": PersonChange}

routes = Routes()


@routes.page(PAGE)
def topics_and_people(visit: Visit) -> Response:
    pages = {}
    for kind in _NEW:
        entries = [topic_data(each, visit.now) for each in _directory(visit, kind).roster.all()]
        pages[kind] = numbered(sorted(entries, key=gap, reverse=True), visit.page_number(kind), PER_PAGE)
    return visit.page("human.html", pages=pages, gap=gap)


@routes.action(_ONE)
def add(visit: Visit, kind: str) -> Response:
    typed = {name: visit.field(name) for name in _NEW[kind].model_fields if name in visit.form}
    added = _directory(visit, kind).create(_NEW[kind].read(typed))
    return visit.go_back(f"“{added.name}” is added.", f"entry-{kind}-{added.id}")


@routes.action(_ONE + "/edit/<id>")
def edit(visit: Visit, kind: str, id: str) -> Response:
    if changes := visit.changes():
        _directory(visit, kind).update(id, _CHANGE[kind].read(changes))
    return visit.go_back("Saved." if changes else "Nothing was changed.", f"entry-{kind}-{id}")


@routes.page(_ONE + "/delete/<id>")
def ask_before_deleting(visit: Visit, kind: str, id: str) -> Response:
    name = _directory(visit, kind).get(id).name
    return visit.page("delete.html", name=name, loss="No persona will bring it up for you again.", then=PAGE)


@routes.action(_ONE + "/delete/<id>")
def delete(visit: Visit, kind: str, id: str) -> Response:
    _directory(visit, kind).delete(id)
    return visit.go(PAGE, "Deleted.")


def _directory(visit: Visit, kind: str) -> InterestDirectory[Any]:
    return topics(visit.board) if kind == "topics" else people(visit.board)
