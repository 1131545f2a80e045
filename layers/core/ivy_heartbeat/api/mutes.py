"""The routes that list, set and end mutes. Each gives the mutes that are then in force."""

from pydantic import Field

from ivy_heartbeat.alerts.mutes import Target
from ivy_heartbeat.api.schemas import ACTOR, Body, Reply, Served, new_router
from ivy_heartbeat.beat.runtime import Runtime
from ivy_heartbeat.model.clock import parse_duration
from ivy_heartbeat.model.errors import InvalidInput
from ivy_heartbeat.services import mutes

router = new_router()


class MuteBody(Body):
    duration_ms: int | None = Field(None, description="From now. Give either this or `duration`.")
    duration: str | None = Field(None, max_length=100, description="Like 30m, 2h or 1d.")


class MuteView(Reply):
    name: str | None = Field(description="Of the task. If `group` is null too, everything is muted.")
    group: str | None
    until: int


class MuteList(Reply):
    mutes: list[MuteView]


@router.get("/brain/heartbeat/mutes", summary="List the mutes in force")
def list_mutes(runtime: Served) -> MuteList:
    return _in_force(runtime)


@router.put("/brain/heartbeat/mute", summary="Hold back every notice for a while")
def mute_everything(runtime: Served, body: MuteBody) -> MuteList:
    return _set(runtime, Target(), body)


@router.delete("/brain/heartbeat/mute", summary="End the mute of everything; other mutes go on")
def unmute_everything(runtime: Served) -> MuteList:
    return _end(runtime, Target())


@router.put("/brain/heartbeat/tasks/<name>/mute", summary="Hold back a task's notices for a while")
def mute_task(runtime: Served, name: str, body: MuteBody) -> MuteList:
    return _set(runtime, Target(task=name), body)


@router.delete("/brain/heartbeat/tasks/<name>/mute", summary="End a task's own mute")
def unmute_task(runtime: Served, name: str) -> MuteList:
    return _end(runtime, Target(task=name))


@router.put("/brain/heartbeat/groups/<name>/mute", summary="Hold back a group's notices for a while")
def mute_group(runtime: Served, name: str, body: MuteBody) -> MuteList:
    return _set(runtime, Target(group=name), body)


@router.delete("/brain/heartbeat/groups/<name>/mute", summary="End a group's own mute")
def unmute_group(runtime: Served, name: str) -> MuteList:
    return _end(runtime, Target(group=name))


def _set(runtime: Runtime, target: Target, body: MuteBody) -> MuteList:
    if (body.duration_ms is None) == (body.duration is None):
        raise InvalidInput("give either 'durationMs', or 'duration', like 30m, 2h or 1d")
    try:
        duration_ms = parse_duration(body.duration or "") if body.duration_ms is None else body.duration_ms
    except ValueError as error:
        raise InvalidInput(f"duration: {error}") from None
    mutes.set_mute(runtime.board, target, duration_ms, actor=ACTOR)
    return _in_force(runtime)


def _end(runtime: Runtime, target: Target) -> MuteList:
    mutes.end_mute(runtime.board, target, actor=ACTOR)
    return _in_force(runtime)


def _in_force(runtime: Runtime) -> MuteList:
    ends = mutes.list_mutes(runtime.board).items()
    return MuteList(
        mutes=[
            MuteView(name=each.task or None, group=each.group or None, until=until) for each, until in ends
        ]
    )
