"""The list of personas, and the editor of one."""

from functools import partial

from flask import Blueprint
from werkzeug.wrappers import Response

from ivy_heartbeat.dashboard import forms, persona_form, urls
from ivy_heartbeat.dashboard.context import current
from ivy_heartbeat.dashboard.pages.brain import brain_values
from ivy_heartbeat.dashboard.paging import numbered
from ivy_heartbeat.dashboard.rendering import render_page
from ivy_heartbeat.persona.conversation import add_message, list_messages
from ivy_heartbeat.persona.directory import personas
from ivy_heartbeat.persona.inputs import MessageInput, PersonaChange, PersonaInput
from ivy_heartbeat.persona.preview import gate_verdict, preview
from ivy_heartbeat.persona.situation import current_situation

PERSONAS_PER_PAGE = 12
MESSAGES_PER_PAGE = 15

blueprint = Blueprint("personalities", __name__)


@blueprint.get("/personalities")
def persona_list() -> Response:
    board, situation = current.board, current_situation(current.runtime.board, current.runtime.host)
    by_name = sorted(personas(board).roster.all(), key=lambda persona: persona.name.casefold())
    page = numbered(by_name, urls.page_number(), PERSONAS_PER_PAGE)
    return render_page(
        "personalities.html",
        page=page,
        verdict=partial(gate_verdict, board, situation),
        situation=situation,
    )


@blueprint.get("/personalities/new")
def new_persona() -> Response:
    return render_page(
        "persona_new.html", 200, stored=persona_form.blank_form(), persona_form=persona_form, **brain_values()
    )


@blueprint.get("/personalities/edit/<id>")
def editor(id: str) -> Response:
    board, situation = current.board, current_situation(current.runtime.board, current.runtime.host)
    persona = personas(board).get(id)
    return render_page(
        "persona.html",
        200,
        persona=persona,
        stored=persona_form.as_form(persona),
        persona_form=persona_form,
        messages=list_messages(board, id, MESSAGES_PER_PAGE, urls.cursor("before")),
        preview=preview(board, situation, id),
        situation=situation,
        model=situation.model,
        usage=situation.usage,
        **brain_values(),
    )


@blueprint.post("/personalities/new")
def create() -> Response:
    persona = personas(current.board).create(PersonaInput.read(persona_form.posted_persona()))
    return urls.redirect_to(f"/personalities/edit/{persona.id}", f"“{persona.name}” is created.")


@blueprint.post("/personalities/edit/<id>")
def save(id: str) -> Response:
    directory = personas(current.board)
    if not (changes := persona_form.posted_changes(directory.get(id))):
        return urls.redirect_back("Nothing was changed.")
    persona = directory.update(id, PersonaChange.read(changes))
    return urls.redirect_back(f"“{persona.name}” is saved.")


@blueprint.post("/personalities/pause/<id>")
def pause(id: str) -> Response:
    persona = personas(current.board).update(id, PersonaChange.read({"paused": forms.field("paused")}))
    return urls.redirect_back(f"“{persona.name}” is {'paused' if persona.paused else 'no longer paused'}.")


@blueprint.post("/personalities/reply/<id>")
def reply(id: str) -> Response:
    given = {"role": "human", "content": forms.field("content"), "reply": "reply" in current.form}
    _, obstacle = add_message(
        current.runtime.board,
        current.runtime.host,
        current.runtime.message_queue,
        id,
        MessageInput.read(given),
    )
    sent = "Sent. The answer will appear in the conversation." if given["reply"] else "Sent."
    return urls.redirect_back(obstacle or sent, "conversation", before="")


@blueprint.get("/personalities/delete/<id>")
def ask_before_deleting(id: str) -> Response:
    return render_page(
        "delete.html",
        name=personas(current.board).get(id).name,
        loss="The persona and its whole conversation will be gone.",
        then=f"/personalities/edit/{id}",
    )


@blueprint.post("/personalities/delete/<id>")
def delete(id: str) -> Response:
    personas(current.board).delete(id)
    return urls.redirect_to("/personalities", "The persona is deleted.")
