"""Lists, creates and deletes personas."""

from functools import partial

from flask import Blueprint
from werkzeug.wrappers import Response

from ivy_heartbeat.app.dashboard import persona_form
from ivy_heartbeat.app.dashboard.context import current, page_number, redirect_to
from ivy_heartbeat.app.dashboard.pages.brain import brain_values
from ivy_heartbeat.app.dashboard.rendering import numbered, render_page
from ivy_heartbeat.persona.directory import PersonaInput, personas
from ivy_heartbeat.persona.gate import current_situation
from ivy_heartbeat.persona.preview import gate_verdict

PERSONAS_PER_PAGE = 12

blueprint = Blueprint("personalities", __name__)


@blueprint.get("/personalities")
def persona_list() -> Response:
    board, situation = current.board, current_situation(current.runtime.board, current.runtime.host)
    by_name = sorted(personas(board).roster.all(), key=lambda persona: persona.name.casefold())
    page = numbered(by_name, page_number(), PERSONAS_PER_PAGE)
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


@blueprint.post("/personalities/new")
def create() -> Response:
    persona = personas(current.board).create(PersonaInput.read(persona_form.posted_persona()))
    return redirect_to(f"/personalities/edit/{persona.id}", f"“{persona.name}” is created.")


@blueprint.get("/personalities/delete/<id>")
def ask_before_deleting(id: str) -> Response:
    return render_page(
        "delete.html",
        name=personas(current.board).get(id).name,
        loss="The persona, its whole conversation and what it has learned will be gone.",
        then=f"/personalities/edit/{id}",
    )


@blueprint.post("/personalities/delete/<id>")
def delete(id: str) -> Response:
    personas(current.board).delete(id)
    return redirect_to("/personalities", "The persona is deleted.")
