"""Knowledge and sync: a page of its own, and a section of the persona editor."""

from flask import Blueprint
from werkzeug.wrappers import Response

from ivy_heartbeat.app.dashboard import forms
from ivy_heartbeat.app.dashboard.context import ACTOR, arg, current, cursor, redirect_back, redirect_to
from ivy_heartbeat.app.dashboard.rendering import render_page
from ivy_heartbeat.brain.knowledge import (
    KnowledgeEdit,
    KnowledgeQuery,
    NewKnowledge,
    delete_knowledge,
    edit_knowledge,
    get_knowledge,
    list_knowledge,
    teach,
)
from ivy_heartbeat.brain.sync import describe, request_sync, sync_status
from ivy_heartbeat.model.brain import Knowledge
from ivy_heartbeat.model.errors import Refused

ENTRIES_PER_PAGE = 20

blueprint = Blueprint("brain", __name__)


def sync_values() -> dict[str, object]:
    """What `brain_sync.html` shows."""
    return {"sync": sync_status(current.board), "describe_sync": describe}


def brain_values() -> dict[str, object]:
    """What `brain_section.html` shows."""
    asked = {"limit": ENTRIES_PER_PAGE, "cursor": cursor(), "search": arg("search")}
    entries = list_knowledge(current.board, KnowledgeQuery.read(asked))
    return {"entries": entries, "entry_form": _as_form} | sync_values()


@blueprint.get("/brain")
def brain() -> Response:
    return render_page("brain.html", 200, **brain_values())


@blueprint.post("/brain/teach")
def teach_entry() -> Response:
    typed = {name: forms.field(name) for name in ("topic", "content", "confidence")}
    entry = teach(
        current.board, NewKnowledge.read(forms.with_decimal_points(typed, "confidence")), actor=ACTOR
    )
    return redirect_back(f"“{entry.topic}” is taught.", f"entry-{entry.id}", cursor="", search="")


@blueprint.post("/brain/edit/<id>")
def edit(id: str) -> Response:
    if changes := forms.changed_fields(_as_form(get_knowledge(current.board, id))):
        edit_knowledge(
            current.board,
            id,
            KnowledgeEdit.read(forms.with_decimal_points(changes, "confidence")),
            actor=ACTOR,
        )
    return redirect_back("Saved." if changes else "Nothing was changed.", f"entry-{id}")


@blueprint.get("/brain/delete/<id>")
def ask_before_deleting(id: str) -> Response:
    entry = get_knowledge(current.board, id)
    return render_page("knowledge_delete.html", entry=entry, then=arg("then") or "/brain")


@blueprint.post("/brain/delete/<id>")
def delete(id: str) -> Response:
    try:
        entry = delete_knowledge(current.board, id, confirm=forms.field("confirm").strip(), actor=ACTOR)
    except Refused:  # reworded, because the original names the API's `confirm` parameter
        raise Refused("that is not the entry’s topic, so nothing was deleted. Type it exactly") from None
    return redirect_to(forms.field("then"), f"“{entry.topic}” is deleted.", "knowledge")


@blueprint.post("/brain/sync")
def sync() -> Response:
    result = request_sync(current.board, current.runtime.host, current.runtime.message_queue, actor=ACTOR)
    return redirect_back("Synced." if result else "The sync goes on in the background.", "sync")


def _as_form(entry: Knowledge) -> dict[str, str]:
    return {"content": entry.content, "confidence": f"{entry.confidence:g}"}
