"""Lists, creates and deletes personas."""

from functools import partial

from flask import Blueprint
from werkzeug.wrappers import Response

from ivy_heartbeat.dashboard import persona_form, urls
from ivy_heartbeat.dashboard.context import current
from ivy_heartbeat.dashboard.pages.brain import brain_values
from ivy_heartbeat.dashboard.paging import numbered
from ivy_heartbeat.dashboard.rendering import render_page
from ivy_heartbeat.persona.directory import personas
from ivy_heartbeat.persona.inputs import PersonaInput
from ivy_heartbeat.persona.preview import gate_verdict
from ivy_heartbeat.persona.situation import current_situation

PERSONAS_PER_PAGE = 12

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


@blueprint.post("/personalities/new")
def create() -> Response:
    persona = personas(current.board).create(PersonaInput.read(persona_form.posted_persona()))
    return urls.redirect_to(f"/personalities/edit/{persona.id}", f"“{persona.name}” is created.")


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
    return urls.redirect_to("/personalities", "The persona is deleted.")
