"""The routes for personas and their conversations, and for the human's topics and people."""

from collections.abc import Callable
from functools import partial
from typing import Annotated, Any, Literal, cast

from aws_lambda_powertools.event_handler.openapi.params import Query
from pydantic import BaseModel, ConfigDict, Field, create_model

from ivy_heartbeat.app.api.schemas import (
    ACTOR,
    PAGE_SIZE,
    Body,
    Cursor,
    Done,
    Limit,
    Listing,
    Reply,
    Served,
    new_router,
)
from ivy_heartbeat.beat.runtime import Runtime
from ivy_heartbeat.blackboard.board import Blackboard
from ivy_heartbeat.blackboard.personas import NoteKind, Persona, Role
from ivy_heartbeat.model.config import Input
from ivy_heartbeat.model.record import JsonObject, as_dict
from ivy_heartbeat.persona import conversation, directory
from ivy_heartbeat.persona.answers import answer_state
from ivy_heartbeat.persona.directory import forget_note, list_notes, note_json, people, personas, topics
from ivy_heartbeat.persona.gate import current_situation
from ivy_heartbeat.persona.preview import preview

router = new_router()


class SnakeBody(Body):
    model_config = ConfigDict(alias_generator=None)

    @classmethod
    def non_null_fields(cls) -> list[str]:
        """Allows null for `last_heartbeat`, so that a client can PUT back what it got from a GET."""
        return [name for name in super().non_null_fields() if name != "last_heartbeat"]


class TopicView(BaseModel):
    id: str
    name: str
    description: str
    exposure_current: float = Field(description="The present value. It halves every 14 days.")
    exposure_desired: float


class PersonView(TopicView):
    relationship: str


SetupWarning = Annotated[
    str | None, Field(description="What keeps a persona from ever reaching out, and how to fix it.")
]


class PersonaBody(directory.PersonaInput, SnakeBody):
    pass


class PersonaChanges(directory.PersonaChange, SnakeBody):
    pass


class MessageBody(directory.MessageInput, SnakeBody):
    pass


class TraitView(BaseModel):
    name: str
    description: str


class PersonaView(BaseModel):
    id: str
    name: str
    description: str
    traits: list[TraitView]
    topics: list[TopicView]
    paused: bool
    heartbeat_delay_ms: int
    last_heartbeat: int | None


class OnePersona(Reply):
    persona: PersonaView
    warning: SetupWarning


class PersonaList(Listing):
    personas: list[PersonaView]
    warning: SetupWarning


class MessageView(Reply):
    id: str
    role: Role
    content: str
    timestamp: int
    topic: str | None = Field(description="What a persona reached out about.")


class OneMessage(Reply):
    message: MessageView
    warning: str | None = Field(
        description="Why no answer will come, or why the model cannot be given the message."
    )


class AnswerView(BaseModel):
    state: Literal["on_its_way", "retrying", "failed"]
    cause: str = Field(description="Why the last try failed.")
    next_try_at: int | None


class OneAnswer(Reply):
    answer: AnswerView


class MessageList(Listing):
    messages: list[MessageView]
    answer: AnswerView | None = Field(description="The answer that the human is waiting for, if any.")


class NoteView(BaseModel):
    id: str
    persona_id: str
    kind: NoteKind
    summary: str = Field(description="What the note does, with its dates in the checklist's time zone.")
    quote: str = Field(description="The human's own words.")
    about: str
    said_at: int
    at: int | None = Field(description="When it is due or starts.")
    until: int | None


class NoteList(Reply):
    notes: list[NoteView]


class PromptView(Reply):
    system: str
    user: str


class Preview(Reply):
    allowed: bool
    reason: str
    data: JsonObject
    prompt: PromptView
    warning: SetupWarning = None


@router.get("/personas", summary="List the personas")
def list_personas(runtime: Served, limit: Limit = PAGE_SIZE, cursor: Cursor = "") -> PersonaList:
    entries, warning = personas(runtime.board), current_situation(runtime.board, runtime.host).warning()
    return PersonaList.page(entries.page, limit, cursor, entries.json, warning=warning or None)


@router.post("/personas", summary="Add a persona", status_code=201)
def add_persona(runtime: Served, body: PersonaBody) -> OnePersona:
    return _one(runtime, personas(runtime.board).create(body))


@router.get("/personas/<id>", summary="Get a persona")
def get_persona(runtime: Served, id: str) -> OnePersona:
    return _one(runtime, personas(runtime.board).get(id))


@router.put("/personas/<id>", summary="Change a persona")
def change_persona(runtime: Served, id: str, body: PersonaChanges) -> OnePersona:
    return _one(runtime, personas(runtime.board).update(id, body))


@router.delete("/personas/<id>", summary="Delete a persona and its conversation")
def delete_persona(runtime: Served, id: str) -> Done:
    personas(runtime.board).delete(id)
    return Done(message="The persona and its messages are deleted")


@router.get("/personas/<id>/messages", summary="List a conversation, newest first")
def list_messages(
    runtime: Served,
    id: str,
    since: Annotated[int, Query(ge=0, lt=10**13, description="Epoch milliseconds, inclusive.")] = 0,
    limit: Limit = PAGE_SIZE,
    cursor: Cursor = "",
) -> MessageList:
    read = partial(conversation.list_messages, runtime.board, id, since=since)
    answer = answer_state(runtime.board, personas(runtime.board).get(id))
    return MessageList.page(read, limit, cursor, answer=answer and as_dict(answer))


@router.post("/personas/<id>/messages", summary="Add a message to a conversation", status_code=201)
def add_message(runtime: Served, id: str, body: MessageBody) -> OneMessage:
    message, obstacle = conversation.add_message(runtime.board, runtime.host, runtime.message_queue, id, body)
    return OneMessage(message=message, warning=obstacle or None)


@router.post("/personas/<id>/retry", summary="Ask again for an answer to the human's last message")
def ask_again(runtime: Served, id: str) -> OneAnswer:
    answer = conversation.ask_again(runtime.board, runtime.host, runtime.message_queue, id)
    return OneAnswer(answer=as_dict(answer))


@router.get("/personas/<id>/notes", summary="List what a persona has learned, newest first")
def get_notes(runtime: Served, id: str) -> NoteList:
    timezone = runtime.board.checklist.get().settings.timezone
    return NoteList(notes=[note_json(note, timezone) for note in list_notes(runtime.board, id)])


@router.delete("/personas/<id>/notes/<note>", summary="Remove a note")
def delete_note(runtime: Served, id: str, note: str) -> Done:
    forget_note(runtime.board, note, persona_id=id, actor=ACTOR)
    return Done(message="The note is forgotten")


@router.get("/personas/<id>/heartbeat/preview", summary="Show if it may speak now, and its prompt")
def preview_heartbeat(runtime: Served, id: str) -> Preview:
    return Preview(**preview(runtime.board, current_situation(runtime.board, runtime.host), id))


def _one(runtime: Runtime, persona: Persona) -> OnePersona:
    warning = current_situation(runtime.board, runtime.host).warning(persona)
    return OnePersona(persona=personas(runtime.board).json(persona), warning=warning or None)


def _add_routes(
    one: str,
    many: str,
    entries_of: Callable[[Blackboard], Any],
    view: Any,
    new: type[Input],
    change: type[Input],
) -> None:
    """Adds the routes that list, add, change and delete the human's topics, or the human's people."""
    New: Any = create_model(f"{one.title()}Body", __base__=(new, SnakeBody))
    Changes: Any = create_model(f"{one.title()}Changes", __base__=(change, SnakeBody))
    One: Any = create_model(f"One{one.title()}", __base__=Reply, **{one: view})
    Many: Any = create_model(f"{one.title()}List", __base__=Listing, **cast(Any, {many: list[view]}))

    def list_all(runtime: Served, limit: Limit = PAGE_SIZE, cursor: Cursor = "") -> Many:
        entries = entries_of(runtime.board)
        return Many.page(entries.page, limit, cursor, entries.json)

    def add(runtime: Served, body: New) -> One:
        entries = entries_of(runtime.board)
        return One(**{one: entries.json(entries.create(body))})

    def edit(runtime: Served, id: str, body: Changes) -> One:
        entries = entries_of(runtime.board)
        return One(**{one: entries.json(entries.update(id, body))})

    def delete(runtime: Served, id: str) -> Done:
        entries_of(runtime.board).delete(id)
        return Done(message=f"The {one} is deleted")

    # A function's name begins its `operationId`, by which generated clients name their methods.
    list_all.__name__, add.__name__ = f"list_{many}", f"add_{one}"
    edit.__name__, delete.__name__ = f"change_{one}", f"delete_{one}"
    router.get(f"/human/{many}", summary=f"List the human's {many}")(list_all)
    router.post(f"/human/{many}", summary=f"Add a {one}", status_code=201)(add)
    router.put(f"/human/{many}/<id>", summary=f"Change a {one}")(edit)
    router.delete(f"/human/{many}/<id>", summary=f"Delete a {one}")(delete)


_add_routes("topic", "topics", topics, TopicView, directory.TopicInput, directory.TopicChange)
_add_routes("person", "people", people, PersonView, directory.PersonInput, directory.PersonChange)
