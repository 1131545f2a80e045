"""The routes for the export of knowledge and memories."""

from aws_lambda_powertools.event_handler import Response
from pydantic import Field

from ivy_heartbeat.api.schemas import ACTOR, Done, Reply, Served, new_router
from ivy_heartbeat.brain import sync

router = new_router()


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
    result = sync.request_sync(runtime.board, runtime.host, runtime.message_queue, actor=ACTOR)
    if result is None:
        return Response(
            202, "application/json", Done(message="the sync is queued. Its status says when it is done")
        )
    return Response(200, "application/json", Synced(result=SyncResultView.model_validate(result)))
