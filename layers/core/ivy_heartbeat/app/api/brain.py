"""The routes for what the assistant knows and remembers, and for its export."""

from functools import partial
from typing import Annotated

from aws_lambda_powertools.event_handler import Response
from aws_lambda_powertools.event_handler.openapi.params import Query
from pydantic import Field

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
    paged,
)
from ivy_heartbeat.blackboard.records import Page
from ivy_heartbeat.brain import knowledge, memories, sync
from ivy_heartbeat.brain.knowledge import (
    MAX_LABEL,
    KnowledgeEdit,
    KnowledgeQuery,
    MemoryQuery,
    NewKnowledge,
    NewMemory,
)
from ivy_heartbeat.model.brain import Knowledge, Memory, MemoryType
from ivy_heartbeat.model.record import JsonObject, as_dict

knowledge_router = new_router()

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


@knowledge_router.get("/brain/knowledge", summary="List knowledge: the PRIMARY entries, then newest first")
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


@knowledge_router.post("/brain/knowledge", summary="Teach something", status_code=201)
def teach(runtime: Served, body: KnowledgeBody) -> OneKnowledge:
    return _one(knowledge.teach(runtime.board, body, actor=ACTOR))


@knowledge_router.get("/brain/knowledge/<id>", summary="Get an entry")
def get_knowledge(runtime: Served, id: str) -> OneKnowledge:
    return _one(knowledge.get_knowledge(runtime.board, id))


@knowledge_router.put("/brain/knowledge/<id>", summary="Change an entry's content or confidence")
def edit_knowledge(runtime: Served, id: str, body: KnowledgeChanges) -> OneKnowledge:
    return _one(knowledge.edit_knowledge(runtime.board, id, body, actor=ACTOR))


@knowledge_router.delete("/brain/knowledge/<id>", summary="Delete an entry")
def delete_knowledge(
    runtime: Served, id: str, confirm: Annotated[str, Query(description="A PRIMARY entry's topic.")] = ""
) -> Done:
    entry = knowledge.delete_knowledge(runtime.board, id, confirm=confirm, actor=ACTOR)
    return Done(message=f"deleted the knowledge {entry.id}")


def _one(entry: Knowledge) -> OneKnowledge:
    return OneKnowledge(knowledge=KnowledgeView.model_validate(entry))


memories_router = new_router()


class MemoryBody(NewMemory, Body):
    pass


class MemoryView(Reply):
    id: str
    type: MemoryType
    content: str
    source: str
    context: JsonObject
    importance: float
    current_importance: float = Field(description="An episodic memory's importance fades with age.")
    routine: bool = Field(description="True if a beat wrote it. Such a memory expires.")
    created_at: int
    updated_at: int


class OneMemory(Reply):
    memory: MemoryView


class MemoryList(Listing):
    memories: list[MemoryView]


@memories_router.get(
    "/brain/memories", summary="List memories: taught ones, then routine ones, each newest first"
)
def list_memories(
    runtime: Served,
    type: Annotated[MemoryType | None, Query()] = None,
    source: Annotated[str, Query(max_length=MAX_LABEL)] = "",
    search: Search = "",
    routine: Annotated[bool | None, Query(description="Only routine memories, or none of them.")] = None,
    limit: Limit = PAGE_SIZE,
    cursor: Cursor = "",
) -> MemoryList:
    def read(limit: int, cursor: str | None) -> Page[Memory]:
        filters = {"type": type, "source": source, "search": search, "routine": routine}
        return memories.list_memories(
            runtime.board, MemoryQuery.read(filters | {"limit": limit, "cursor": cursor})
        )

    shown, next_cursor = paged(read, partial(_view, now=runtime.clock()), limit, cursor)
    return MemoryList(memories=shown, next_cursor=next_cursor)


@memories_router.post("/brain/memories", summary="Add a memory", status_code=201)
def add_memory(runtime: Served, body: MemoryBody) -> OneMemory:
    memory = memories.add_memory(runtime.board, body, actor=ACTOR)
    return OneMemory(memory=_view(memory, memory.created_at))


@memories_router.delete("/brain/memories/<id>", summary="Forget a memory")
def delete_memory(runtime: Served, id: str) -> Done:
    return Done(message=f"deleted the memory {memories.delete_memory(runtime.board, id, actor=ACTOR).id}")


def _view(memory: Memory, now: int) -> MemoryView:
    return MemoryView.model_validate(
        as_dict(memory) | {"current_importance": round(memory.importance_at(now), 4)}
    )


sync_router = new_router()


class SyncResultView(Reply):
    memories_written: int
    memories_removed: int
    knowledge_written: int
    knowledge_removed: int
    left_alone: int = Field(description="Files that a person has edited.")
    timestamp: int


class Synced(Reply):
    result: SyncResultView


class SyncStatusView(Reply):
    configured: bool
    path: str | None
    last_sync: int | None
    last_result: SyncResultView | None = Field(validation_alias="last")
    pending: bool = Field(description="A queued sync has not ended yet.")
    failure: str = Field(description="Why the latest attempt failed, if it did.")


@sync_router.get("/brain/sync/status", summary="Where sync writes, and how it last went")
def get_sync_status(runtime: Served) -> SyncStatusView:
    return SyncStatusView.model_validate(sync.sync_status(runtime.board))


@sync_router.post(
    "/brain/sync",
    summary="Export knowledge and memories",
    responses={
        200: {"description": "It is done.", "content": {"application/json": {"model": Synced}}},
        202: {"description": "A job will finish it.", "content": {"application/json": {"model": Done}}},
    },
)
def run_sync(runtime: Served) -> Response[Synced | Done]:
    result = sync.request_sync(runtime.board, runtime.host, runtime.message_queue, actor=ACTOR)
    if result is None:
        return Response(
            202, "application/json", Done(message="the sync is queued. Its status says when it is done")
        )
    return Response(200, "application/json", Synced(result=SyncResultView.model_validate(result)))
