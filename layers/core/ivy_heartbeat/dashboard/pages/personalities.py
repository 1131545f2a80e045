"""The list of personas, and the editor of one."""

from functools import partial

from flask import Blueprint
from werkzeug.wrappers import Response

from ivy_heartbeat.dashboard import forms, urls
from ivy_heartbeat.dashboard.context import current
from ivy_heartbeat.dashboard.form_errors import Form
from ivy_heartbeat.dashboard.pages.brain import brain_section
from ivy_heartbeat.dashboard.paging import numbered
from ivy_heartbeat.dashboard.rendering import render_page
from ivy_heartbeat.model.clock import format_duration
from ivy_heartbeat.model.persona import DEFAULT_DELAY, Persona
from ivy_heartbeat.model.record import JsonObject
from ivy_heartbeat.persona.conversation import add_message, list_messages
from ivy_heartbeat.persona.directory import personas
from ivy_heartbeat.persona.inputs import MessageInput, PersonaChange, PersonaInput
from ivy_heartbeat.persona.preview import gate_verdict, preview
from ivy_heartbeat.persona.situation import current_situation

PERSONAS_PER_PAGE = 12
MESSAGES_PER_PAGE = 15

# The form has one row of these fields for each trait and each topic.
_ROW_KEYS = {"traits": ("name", "description"), "topics": ("id", "name", "description", "exposure_desired")}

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
        warning=situation.warning(),
    )


@blueprint.get("/personalities/new")
def new_persona() -> Response:
    blank = Form({"wait": format_duration(DEFAULT_DELAY)})
    return render_page("persona_new.html", stored=blank, rows=_rows, brain=brain_section())


@blueprint.get("/personalities/edit/<id>")
def editor(id: str) -> Response:
    board, situation = current.board, current_situation(current.runtime.board, current.runtime.host)
    persona = personas(board).get(id)
    return render_page(
        "persona.html",
        persona=persona,
        stored=_as_form(persona),
        rows=_rows,
        messages=list_messages(board, id, MESSAGES_PER_PAGE, urls.cursor("before")),
        preview=preview(board, situation, id),
        model=situation.model,
        usage=situation.usage,
        brain=brain_section(),
    )


@blueprint.post("/personalities/new")
def create() -> Response:
    persona = personas(current.board).create(PersonaInput.read(_posted_persona()))
    return urls.redirect_to(f"/personalities/edit/{persona.id}", f"“{persona.name}” is created.")


@blueprint.post("/personalities/edit/<id>")
def save(id: str) -> Response:
    persona = personas(current.board).update(id, PersonaChange.read(_posted_persona()))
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


def _as_form(persona: Persona) -> Form:
    wait = format_duration(persona.heartbeat_delay_ms)
    form = Form({"name": persona.name, "description": persona.description, "wait": wait})
    for group, keys in _ROW_KEYS.items():
        for key in keys:
            form.setlist(f"{group}.{key}", [str(getattr(each, key)) for each in getattr(persona, group)])
    return form


def _rows(form: Form, group: str) -> list[dict[str, str]]:
    """The traits or topics in a form, without the rows that were left blank."""
    names = [f"{group}.{key}" for key in _ROW_KEYS[group]]
    rows = [dict(zip(names, row, strict=True)) for row in zip(*map(form.getlist, names), strict=False)]
    return [row for row in rows if (row[f"{group}.name"] + row[f"{group}.description"]).strip()]


def _posted_persona() -> JsonObject:
    typed: JsonObject = {
        "name": forms.field("name"),
        "description": forms.field("description"),
        "heartbeat_delay_ms": forms.duration("wait"),
    }
    for group in _ROW_KEYS:
        typed[group] = [
            {
                name.partition(".")[2]: text
                for name, text in row.items()
                if text or name.endswith("description")
            }
            for row in _rows(current.form, group)
        ]
    return typed
