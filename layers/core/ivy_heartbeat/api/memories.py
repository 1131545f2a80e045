"""The routes for what the assistant remembers."""

from dataclasses import asdict
from functools import partial
from typing import Annotated

from aws_lambda_powertools.event_handler.openapi.params import Query
from pydantic import Field

from ivy_heartbeat.api.knowledge import Search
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
from ivy_heartbeat.brain import memories
from ivy_heartbeat.brain.inputs import MAX_LABEL, MemoryQuery, NewMemory
from ivy_heartbeat.model.brain import Memory, MemoryType
from ivy_heartbeat.model.record import JsonObject

router = new_router()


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
        filters = {"type": type, "source": source, "search": search, "routine": routine}
        return memories.list_memories(
            runtime.board, MemoryQuery.read(filters | {"limit": limit, "cursor": cursor})
        )

    shown, next_cursor = paged(read, partial(_view, now=runtime.clock()), limit, cursor)
    return MemoryList(memories=shown, next_cursor=next_cursor)


@router.post("/brain/memories", summary="Add a memory", status_code=201)
def add_memory(runtime: Served, body: MemoryBody) -> OneMemory:
    memory = memories.add_memory(runtime.board, body, actor=ACTOR)
    return OneMemory(memory=_view(memory, memory.created_at))


@router.delete("/brain/memories/<id>", summary="Forget a memory")
def delete_memory(runtime: Served, id: str) -> Done:
    return Done(message=f"deleted the memory {memories.delete_memory(runtime.board, id, actor=ACTOR).id}")


def _view(memory: Memory, now: int) -> MemoryView:
    return MemoryView.model_validate(
        asdict(memory) | {"current_importance": round(memory.importance_at(now), 4)}
    )
