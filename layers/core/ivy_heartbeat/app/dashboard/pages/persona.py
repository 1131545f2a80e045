"""One persona's page: its conversation, what it has learned, why it is silent, and its profile."""

from flask import Blueprint, request
from werkzeug.wrappers import Response

from ivy_heartbeat.app.dashboard import forms, persona_form
from ivy_heartbeat.app.dashboard.context import (
    ACTOR,
    current,
    cursor,
    page_number,
    redirect_back,
    redirect_to,
)
from ivy_heartbeat.app.dashboard.pages.brain import brain_values, sync_values
from ivy_heartbeat.app.dashboard.rendering import digest, numbered, render_page
from ivy_heartbeat.model.clock import MINUTE
from ivy_heartbeat.model.errors import NotFound
from ivy_heartbeat.persona.answers import answer_state
from ivy_heartbeat.persona.conversation import add_message, ask_again, list_messages
from ivy_heartbeat.persona.directory import (
    MessageInput,
    PersonaChange,
    forget_note,
    list_notes,
    note_summary,
    personas,
)
from ivy_heartbeat.persona.gate import current_situation, learns
from ivy_heartbeat.persona.preview import gate_verdict, preview

MESSAGES_PER_PAGE = 15
NOTES_PER_PAGE = 8

blueprint = Blueprint("persona", __name__)


@blueprint.get("/personalities/edit/<id>")
def page(id: str) -> Response:
    """The whole page or, for a refresh, its live parts. A refresh that finds nothing new makes two reads."""
    board = current.board
    persona = personas(board).get(id)
    answer = answer_state(board, persona)
    # Each new message is stored together with the persona. The minute lets everything else catch up.
    version = digest(f"{persona.revision} {answer!r} {current.now // MINUTE}")
    if request.headers.get("X-Refresh") == version:
        return Response(status=204)
    situation = current_situation(board, current.runtime.host)
    live = {
        "persona": persona,
        "answer": answer,
        "version": version,
        "situation": situation,
        "messages": list_messages(board, id, MESSAGES_PER_PAGE, cursor("before")),
        "verdict": gate_verdict(board, situation, persona),
        "notes": numbered(list_notes(board, id), page_number("notes"), NOTES_PER_PAGE),
        "note_summary": note_summary,
        "learns": learns(situation.task_for(persona)),
    }
    if "X-Refresh" in request.headers:
        return render_page("persona_refresh.html", 200, **live, **sync_values())
    previewed = preview(board, situation, id)
    return render_page(
        "persona.html",
        200,
        stored=persona_form.as_form(persona),
        persona_form=persona_form,
        prompt=previewed["prompt"],
        what_is_cut=previewed.get("warning", "").removeprefix(situation.warning(persona)).strip(),
        **live,
        **brain_values(),
    )


@blueprint.post("/personalities/edit/<id>")
def save(id: str) -> Response:
    directory = personas(current.board)
    if not (changes := persona_form.posted_changes(directory.get(id))):
        return redirect_back("Nothing was changed.")
    persona = directory.update(id, PersonaChange.read(changes))
    return redirect_back(f"“{persona.name}” is saved.")


@blueprint.post("/personalities/pause/<id>")
def pause(id: str) -> Response:
    persona = personas(current.board).update(id, PersonaChange.read({"paused": forms.field("paused")}))
    return redirect_back(f"“{persona.name}” is {'paused' if persona.paused else 'no longer paused'}.")


@blueprint.post("/personalities/reply/<id>")
def reply(id: str) -> Response:
    """Leaves no flash message unless there is a warning: on a phone it would cover the form."""
    runtime = current.runtime
    given = {"role": "human", "content": forms.field("content"), "reply": "reply" in current.form}
    _, warning = add_message(runtime.board, runtime.host, runtime.message_queue, id, MessageInput.read(given))
    return redirect_back(warning, "conversation", before="")


@blueprint.post("/personalities/retry/<id>")
def retry(id: str) -> Response:
    runtime = current.runtime
    answer = ask_again(runtime.board, runtime.host, runtime.message_queue, id)
    return redirect_back(answer.cause and f"Still no answer: {answer.cause}", "conversation", before="")


@blueprint.get("/personalities/forget/<id>/<note_id>")
def ask_before_forgetting(id: str, note_id: str) -> Response:
    note = next((each for each in list_notes(current.board, id) if each.id == note_id), None)
    if note is None:
        raise NotFound("this note has ended, or is already forgotten")
    return render_page(
        "forget.html",
        what="this note",
        quote=f"{note_summary(note, current.checklist.settings.timezone)}\n“{note.quote}”",
        loss=f"The {note.kind} that was stored for it goes too." if note.made_id else "",
        then=f"/personalities/edit/{id}",
    )


@blueprint.post("/personalities/forget/<id>/<note_id>")
def forget(id: str, note_id: str) -> Response:
    forget_note(current.board, note_id, persona_id=id, actor=ACTOR)
    return redirect_to(f"/personalities/edit/{id}", "The note is forgotten.", "learned")
