"""The routes for what the assistant knows."""

from typing import Annotated

from aws_lambda_powertools.event_handler.openapi.params import Query

from ivy_heartbeat.api.schemas import (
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
    paged,
)
from ivy_heartbeat.blackboard.records import Page
from ivy_heartbeat.brain import knowledge
from ivy_heartbeat.brain.inputs import MAX_LABEL, KnowledgeEdit, KnowledgeQuery, NewKnowledge
from ivy_heartbeat.model.brain import Knowledge

router = new_router()

Search = Annotated[str, Query(max_length=MAX_LABEL, description="Words to find, in any case and accents.")]


class KnowledgeBody(NewKnowledge, Body):
    pass


class KnowledgeChanges(KnowledgeEdit, Body):
    pass


class KnowledgeView(Reply):
    id: str
    topic: str
    content: str
    source: str
    confidence: float
    primary: bool
    created_at: int
    updated_at: int


class OneKnowledge(Reply):
    knowledge: KnowledgeView


class KnowledgeList(Listing):
    knowledge: list[KnowledgeView]


@router.get("/brain/knowledge", summary="List knowledge: the PRIMARY entries, then newest first")
def list_knowledge(
    runtime: Served,
    topic: Annotated[str, Query(max_length=MAX_LABEL)] = "",
    search: Search = "",
    min_confidence: Annotated[float, Query(alias="minConfidence", ge=0, le=1)] = 0,
    limit: Limit = PAGE_SIZE,
    cursor: Cursor = "",
) -> KnowledgeList:
    def read(limit: int, cursor: str | None) -> Page[Knowledge]:
        filters = {"topic": topic, "search": search, "minConfidence": min_confidence}
        return knowledge.list_knowledge(
            runtime.board, KnowledgeQuery.read(filters | {"limit": limit, "cursor": cursor})
        )

    entries, next_cursor = paged(read, KnowledgeView.model_validate, limit, cursor)
    return KnowledgeList(knowledge=entries, next_cursor=next_cursor)


@router.post("/brain/knowledge", summary="Teach something", status_code=201)
def teach(runtime: Served, body: KnowledgeBody) -> OneKnowledge:
    return _one(knowledge.teach(runtime.board, body, actor=ACTOR))


@router.get("/brain/knowledge/<id>", summary="Get an entry")
def get_knowledge(runtime: Served, id: str) -> OneKnowledge:
    return _one(knowledge.get_knowledge(runtime.board, id))


@router.put("/brain/knowledge/<id>", summary="Change an entry's content or confidence")
def edit_knowledge(runtime: Served, id: str, body: KnowledgeChanges) -> OneKnowledge:
    return _one(knowledge.edit_knowledge(runtime.board, id, body, actor=ACTOR))


@router.delete("/brain/knowledge/<id>", summary="Delete an entry")
def delete_knowledge(
    runtime: Served, id: str, confirm: Annotated[str, Query(description="A PRIMARY entry's topic.")] = ""
) -> Done:
    entry = knowledge.delete_knowledge(runtime.board, id, confirm=confirm, actor=ACTOR)
    return Done(message=f"deleted the knowledge {entry.id}")


def _one(entry: Knowledge) -> OneKnowledge:
    return OneKnowledge(knowledge=KnowledgeView.model_validate(entry))
