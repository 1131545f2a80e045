"""The list of personas, and the editor of one."""

from werkzeug.wrappers import Response

from ivy_heartbeat.dashboard.pages.brain import brain_section
from ivy_heartbeat.dashboard.paging import numbered
from ivy_heartbeat.dashboard.proxy import Form
from ivy_heartbeat.dashboard.routes import Routes
from ivy_heartbeat.dashboard.visit import Visit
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

_ROW_KEYS = {"traits": ("name", "description"), "topics": ("id", "name", "description", "exposure_desired")}

routes = Routes()


@routes.page("/personalities")
def persona_list(visit: Visit) -> Response:
    board, setup = visit.board, current_situation(visit.runtime.board, visit.runtime.host)
    by_name = sorted(personas(board).roster.all(), key=lambda persona: persona.name.casefold())
    page = numbered(by_name, visit.page_number(), PERSONAS_PER_PAGE)
    return visit.page(
        "personalities.html",
        page=page,
        verdicts={persona.id: gate_verdict(board, setup, persona) for persona in page.items},
        warning=setup.warning(),
    )


@routes.page("/personalities/new")
def new_persona(visit: Visit) -> Response:
    blank = Form({"wait": format_duration(DEFAULT_DELAY)})
    return visit.page("persona_new.html", stored=blank, rows=_rows, brain=brain_section(visit))


@routes.page("/personalities/edit/<id>")
def editor(visit: Visit, id: str) -> Response:
    board, setup = visit.board, current_situation(visit.runtime.board, visit.runtime.host)
    persona = personas(board).get(id)
    return visit.page(
        "persona.html",
        persona=persona,
        stored=_as_form(persona),
        rows=_rows,
        messages=list_messages(board, id, MESSAGES_PER_PAGE, visit.cursor("before")),
        preview=preview(board, setup, id),
        model=setup.model,
        usage=setup.usage,
        brain=brain_section(visit),
    )


@routes.action("/personalities/new")
def create(visit: Visit) -> Response:
    persona = personas(visit.board).create(PersonaInput.read(_typed(visit)))
    return visit.go(f"/personalities/edit/{persona.id}", f"“{persona.name}” is created.")


@routes.action("/personalities/edit/<id>")
def save(visit: Visit, id: str) -> Response:
    persona = personas(visit.board).update(id, PersonaChange.read(_typed(visit)))
    return visit.go_back(f"“{persona.name}” is saved.")


@routes.action("/personalities/pause/<id>")
def pause(visit: Visit, id: str) -> Response:
    persona = personas(visit.board).update(id, PersonaChange.read({"paused": visit.field("paused")}))
    return visit.go_back(f"“{persona.name}” is {'paused' if persona.paused else 'no longer paused'}.")


@routes.action("/personalities/reply/<id>")
def reply(visit: Visit, id: str) -> Response:
    given = {"role": "human", "content": visit.field("content"), "reply": "reply" in visit.form}
    _, obstacle = add_message(
        visit.runtime.board, visit.runtime.host, visit.runtime.message_queue, id, MessageInput.read(given)
    )
    sent = "Sent. The answer will appear in the conversation." if given["reply"] else "Sent."
    return visit.go_back(obstacle or sent, "conversation", before="")


@routes.page("/personalities/delete/<id>")
def ask_before_deleting(visit: Visit, id: str) -> Response:
    return visit.page(
        "delete.html",
        name=personas(visit.board).get(id).name,
        loss="The persona and its whole conversation will be gone.",
        then=f"/personalities/edit/{id}",
    )


@routes.action("/personalities/delete/<id>")
def delete(visit: Visit, id: str) -> Response:
    personas(visit.board).delete(id)
    return visit.go("/personalities", "The persona is deleted.")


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


def _typed(visit: Visit) -> JsonObject:
    typed: JsonObject = {
        "name": visit.field("name"),
        "description": visit.field("description"),
        "heartbeat_delay_ms": visit.duration("wait"),
    }
    for group in _ROW_KEYS:
        typed[group] = [
            {
                name.partition(".")[2]: text
                for name, text in row.items()
                if text or name.endswith("description")
            }
            for row in _rows(visit.form, group)
        ]
    return typed
