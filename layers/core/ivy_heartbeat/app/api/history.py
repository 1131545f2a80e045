"""The routes for the log, past incidents and uptime."""

from functools import partial
from typing import Annotated

from aws_lambda_powertools.event_handler.openapi.params import Query
from pydantic import Field

from ivy_heartbeat.app.api.schemas import (
    MAX_PAGE_SIZE,
    PAGE_SIZE,
    Cursor,
    Group,
    Limit,
    Listing,
    Reply,
    Served,
    new_router,
)
from ivy_heartbeat.app.operations.activity import USUAL_PERIOD, Filter, find_events, period_on
from ivy_heartbeat.app.operations.tasks import names_in_group
from ivy_heartbeat.blackboard.activity import RESULT_EVENT, Event
from ivy_heartbeat.blackboard.history import incident_page, report_page
from ivy_heartbeat.blackboard.records import Page
from ivy_heartbeat.model.record import JsonObject, replace
from ivy_heartbeat.model.task import MAX_NAME_LENGTH, Status

router = new_router()

_TIME = "Epoch milliseconds, an ISO time, or a duration like `7d`, which means that long ago."
Time = Annotated[str, Query(max_length=100, description=_TIME)]
CheckName = Annotated[str, Query(alias="checkName", max_length=MAX_NAME_LENGTH)]


class LogEntry(Reply):
    id: str
    check_name: str
    ran_at: int
    status: Status
    message: str
    duration_ms: int


class Log(Listing):
    entries: list[LogEntry]


class IncidentView(Reply):
    id: str
    check: str = Field(validation_alias="task")
    opened_at: int
    closed_at: int | None = Field(description="Null while it is open.")
    summary: str = Field(description="Of the result that opened it.")


class IncidentList(Listing):
    incidents: list[IncidentView]


class UptimeView(Reply):
    name: str
    group: str
    uptime_percent: float | None = Field(description="Null if nothing looked in the period.")
    incidents: int
    down_ms: int
    up_ms: int


class UptimeList(Listing):
    items: list[UptimeView]


@router.get("/brain/heartbeat/log", summary="List results, newest first")
def get_log(
    runtime: Served,
    check_name: CheckName = "",
    group: Group = "",
    status: Annotated[Status | None, Query()] = None,
    search: Annotated[str, Query(max_length=500, description="Words in the task's name or message.")] = "",
    since: Time = "",
    until: Time = "",
    limit: Limit = PAGE_SIZE,
    cursor: Cursor = "",
) -> Log:
    board = runtime.board
    start, end = period_on(board, since, until, ("since", "until"))
    wanted = Filter(
        type=RESULT_EVENT,
        task=check_name or None,
        tasks=names_in_group(board, group),
        status=status,
        search=search,
        since=start,
        until=end,
    )

    def read(size: int, position: str | None) -> Page[Event]:
        return find_events(board, replace(wanted, limit=size), position)

    return Log.page(read, limit, cursor, _log_entry)


@router.get("/brain/heartbeat/incidents", summary="List the incidents that were open in a period")
def list_incidents(
    runtime: Served,
    check_name: CheckName = "",
    group: Group = "",
    since: Time = "",
    until: Time = "",
    limit: Limit = PAGE_SIZE,
    cursor: Cursor = "",
) -> IncidentList:
    board = runtime.board
    start, end = period_on(board, since, until, ("since", "until"), USUAL_PERIOD)
    names = names_in_group(board, group, check_name)
    return IncidentList.page(
        partial(incident_page, board, since=start, until=end, tasks=names), limit, cursor
    )


@router.get("/brain/heartbeat/uptime", summary="Each task's uptime over a period")
def list_uptimes(
    runtime: Served,
    since: Annotated[str, Query(alias="from", max_length=100, description=_TIME)] = "",
    to: Time = "",
    group: Group = "",
    limit: Limit = MAX_PAGE_SIZE,
    cursor: Cursor = "",
) -> UptimeList:
    board = runtime.board
    start, end = period_on(board, since, to, ("from", "to"), USUAL_PERIOD)
    read = partial(report_page, board, since=start, until=end, tasks=names_in_group(board, group))
    return UptimeList.page(read, limit, cursor)


def _log_entry(event: Event) -> JsonObject:
    result = {
        "status": event.metadata["status"],
        "message": event.summary,
        "durationMs": event.duration_ms or 0,
    }
    return {"id": event.id, "checkName": event.task or "", "ranAt": event.at} | result
