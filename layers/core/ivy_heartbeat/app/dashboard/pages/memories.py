"""The brain's memories: those that a person taught, and the routine ones that beats leave."""

from flask import Blueprint
from werkzeug.wrappers import Response

from ivy_heartbeat.app.dashboard import forms
from ivy_heartbeat.app.dashboard.context import ACTOR, arg, current, cursor, redirect_to
from ivy_heartbeat.app.dashboard.rendering import render_page
from ivy_heartbeat.brain.knowledge import MemoryQuery, NewMemory
from ivy_heartbeat.brain.memories import add_memory, delete_memory, get_memory, list_memories

PER_PAGE = 20
PAGE = "/brain/memories"

blueprint = Blueprint("memories", __name__)


@blueprint.get(PAGE)
def memories() -> Response:
    routine = arg("show") == "routine"
    asked = {"limit": PER_PAGE, "cursor": cursor(), "search": arg("search"), "routine": routine}
    page = list_memories(current.board, MemoryQuery.read(asked))
    return render_page("memories.html", page=page, routine=routine)


@blueprint.post(PAGE)
def add() -> Response:
    typed = {name: forms.field(name) for name in ("type", "content", "importance")}
    memory = add_memory(
        current.board, NewMemory.read(forms.with_decimal_points(typed, "importance")), actor=ACTOR
    )
    return redirect_to(PAGE, "The memory is added.", f"memory-{memory.id}")


@blueprint.get(PAGE + "/delete/<id>")
def ask_before_deleting(id: str) -> Response:
    memory = get_memory(current.board, id)
    return render_page(
        "forget.html", what="this memory", quote=memory.content, loss="", then=arg("then") or PAGE
    )


@blueprint.post(PAGE + "/delete/<id>")
def delete(id: str) -> Response:
    delete_memory(current.board, id, actor=ACTOR)
    return redirect_to(forms.field("then") or PAGE, "The memory is forgotten.")
