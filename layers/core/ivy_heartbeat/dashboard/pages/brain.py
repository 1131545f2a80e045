"""Knowledge and sync: a page of its own, and a section of the persona editor."""

from dataclasses import dataclass

from werkzeug.wrappers import Response

from ivy_heartbeat.blackboard.records import Page
from ivy_heartbeat.brain.inputs import KnowledgeEdit, KnowledgeQuery, NewKnowledge, checked
from ivy_heartbeat.brain.knowledge import (
    delete_knowledge,
    edit_knowledge,
    get_knowledge,
    list_knowledge,
    teach,
)
from ivy_heartbeat.brain.sync import SyncStatus, describe, request_sync, sync_status
from ivy_heartbeat.dashboard.routes import Routes
from ivy_heartbeat.dashboard.visit import ACTOR, Visit
from ivy_heartbeat.model.brain import Knowledge
from ivy_heartbeat.model.errors import Refused

ENTRIES_PER_PAGE = 20

routes = Routes()


@dataclass(frozen=True)
class BrainSection:
    entries: Page[Knowledge]
    sync: SyncStatus
    last_sync: str


def brain_section(visit: Visit) -> BrainSection:
    asked = {"limit": ENTRIES_PER_PAGE, "cursor": visit.cursor(), "search": visit.arg("search")}
    entries, sync = list_knowledge(visit.board, checked(KnowledgeQuery, asked)), sync_status(visit.board)
    return BrainSection(entries, sync, describe(sync.last) if sync.last else "")


@routes.page("/brain")
def brain(visit: Visit) -> Response:
    return visit.page("brain.html", brain=brain_section(visit))


@routes.action("/brain/teach")
def teach_entry(visit: Visit) -> Response:
    typed = {name: visit.field(name) for name in ("topic", "content", "confidence")}
    entry = teach(visit.board, checked(NewKnowledge, typed), actor=ACTOR)
    return visit.go_back(f"“{entry.topic}” is taught.", f"entry-{entry.id}", cursor="", search="")


@routes.action("/brain/edit/<id>")
def edit(visit: Visit, id: str) -> Response:
    if changes := visit.changes():
        edit_knowledge(visit.board, id, checked(KnowledgeEdit, changes), actor=ACTOR)
    return visit.go_back("Saved." if changes else "Nothing was changed.", f"entry-{id}")


@routes.page("/brain/delete/<id>")
def ask_before_deleting(visit: Visit, id: str) -> Response:
    entry = get_knowledge(visit.board, id)
    return visit.page("knowledge_delete.html", entry=entry, then=visit.arg("then") or "/brain")


@routes.action("/brain/delete/<id>")
def delete(visit: Visit, id: str) -> Response:
    try:
        entry = delete_knowledge(visit.board, id, confirm=visit.field("confirm").strip(), actor=ACTOR)
    except Refused:  # its words are for the API's callers
        raise Refused("that is not the entry’s topic, so nothing was deleted. Type it exactly") from None
    return visit.go(visit.field("then"), f"“{entry.topic}” is deleted.", "brain")


@routes.action("/brain/sync")
def sync(visit: Visit) -> Response:
    result = request_sync(visit.board, visit.runtime.host, visit.runtime.message_queue, actor=ACTOR)
    return visit.go_back("Synced." if result else "The sync goes on in the background.", "sync")
