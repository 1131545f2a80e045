"""Lets a ping find its task by the hash of its token, so that the API never has to resolve a secret."""

import hashlib
from collections.abc import Iterable
from typing import Final

from ivy_heartbeat.beat.runtime import Runtime
from ivy_heartbeat.model.errors import IvyError
from ivy_heartbeat.model.host import Host
from ivy_heartbeat.model.structs import replace
from ivy_heartbeat.model.task import NO_PINGS, Task, TaskState
from ivy_heartbeat.schedule.due import rescheduled_after_edit
from ivy_heartbeat.secrets import Secrets

PING: Final = "ping"  # the check type


def hash_token(token: str) -> str:
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()


def with_token_hash(task: Task, host: Host) -> TaskState:
    """Gives the task's state with the hash of its present token. A task of another type forgets its pings."""
    state = task.state
    if task.definition.type != PING:
        return replace(state, pings=NO_PINGS)
    try:
        token = Secrets(host).resolve(task.config.get("token") or "")
    except IvyError:
        return state  # the task's result says so, and it is tried again after each run
    return replace(state, pings=replace(state.pings, token_hash=hash_token(token) if token else None))


def refresh_all(runtime: Runtime) -> None:
    """Stores the hashes of tokens that have changed: a reference can change while the checklist does not."""
    _refresh(runtime, runtime.board.tasks.of_type(PING))


def refresh_among(runtime: Runtime, tasks: Iterable[Task]) -> None:
    """As `refresh_all`, for these tasks only. It is for Lambda, where each look-up costs a request."""
    if names := [task.name for task in tasks if task.definition.type == PING]:
        _refresh(runtime, runtime.board.tasks.get_many(names))


def _refresh(runtime: Runtime, tasks: Iterable[Task]) -> None:
    board, now = runtime.board, runtime.clock()
    board.commit_separately(
        board.tasks.states.put(rescheduled_after_edit(Task(task.definition, state), now))
        for task in tasks
        if (state := with_token_hash(task, runtime.host)) != task.state
    )
