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
        asked = {"topic": topic, "search": search, "minConfidence": min_confidence}
        query = KnowledgeQuery.read(asked | {"limit": limit, "cursor": cursor})
        return knowledge.list_knowledge(runtime.board, query)

    return KnowledgeList.page(read, limit, cursor)


@router.post("/brain/knowledge", summary="Teach something", status_code=201)
def teach(runtime: Served, body: KnowledgeBody) -> OneKnowledge:
    return OneKnowledge(knowledge=knowledge.teach(runtime.board, body, actor=ACTOR))


@router.get("/brain/knowledge/<id>", summary="Get an entry")
def get_knowledge(runtime: Served, id: str) -> OneKnowledge:
    return OneKnowledge(knowledge=knowledge.get_knowledge(runtime.board, id))


@router.put("/brain/knowledge/<id>", summary="Change an entry's content or confidence")
def edit_knowledge(runtime: Served, id: str, body: KnowledgeChanges) -> OneKnowledge:
    return OneKnowledge(knowledge=knowledge.edit_knowledge(runtime.board, id, body, actor=ACTOR))


@router.delete("/brain/knowledge/<id>", summary="Delete an entry")
def delete_knowledge(
    runtime: Served, id: str, confirm: Annotated[str, Query(description="A PRIMARY entry's topic.")] = ""
) -> Done:
    entry = knowledge.delete_knowledge(runtime.board, id, confirm=confirm, actor=ACTOR)
    return Done(message=f"deleted the knowledge {entry.id}")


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


@router.get("/brain/memories", summary="List memories: taught ones, then routine ones, each newest first")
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
        asked = {"type": type, "source": source, "search": search, "routine": routine}
        query = MemoryQuery.read(asked | {"limit": limit, "cursor": cursor})
        return memories.list_memories(runtime.board, query)

    return MemoryList.page(read, limit, cursor, partial(_memory_json, now=runtime.clock()))


@router.post("/brain/memories", summary="Add a memory", status_code=201)
def add_memory(runtime: Served, body: MemoryBody) -> OneMemory:
    memory = memories.add_memory(runtime.board, body, actor=ACTOR)
    return OneMemory(memory=_memory_json(memory, memory.created_at))


@router.delete("/brain/memories/<id>", summary="Forget a memory")
def delete_memory(runtime: Served, id: str) -> Done:
    return Done(message=f"deleted the memory {memories.delete_memory(runtime.board, id, actor=ACTOR).id}")


def _memory_json(memory: Memory, now: int) -> JsonObject:
    return as_dict(memory) | {"current_importance": round(memory.importance_at(now), 4)}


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


@router.get("/brain/sync/status", summary="Where sync writes, and how it last went")
def get_sync_status(runtime: Served) -> SyncStatusView:
    return SyncStatusView.model_validate(sync.sync_status(runtime.board))


@router.post(
    "/brain/sync",
    summary="Export knowledge and memories",
    responses={
        200: {"description": "It is done.", "content": {"application/json": {"model": Synced}}},
        202: {"description": "A job will finish it.", "content": {"application/json": {"model": Done}}},
    },
)
def run_sync(runtime: Served) -> Response[Synced | Done]:
    if result := sync.request_sync(runtime.board, runtime.host, runtime.message_queue, actor=ACTOR):
        return Response(200, "application/json", Synced(result=result))
    queued = Done(message="the sync is queued. Its status says when it is done")
    return Response(202, "application/json", queued)
