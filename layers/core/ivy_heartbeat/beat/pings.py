"""Lets a ping find its task by the hash of its token, so that the API never has to resolve a secret."""

import hashlib
from dataclasses import replace

from ivy_heartbeat.blackboard.board import Blackboard
from ivy_heartbeat.model.host import Host
from ivy_heartbeat.model.task import Pings, Task, TaskState
from ivy_heartbeat.schedule.due import rescheduled_after_edit
from ivy_heartbeat.secrets import Secrets, UnresolvedReference


def hash_token(token: str) -> str:
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()


def with_token_hash(task: Task, host: Host) -> TaskState:
    state = task.state
    if not task.definition.awaits_pings:
        return replace(state, pings=Pings())
    try:
        token = Secrets(host).resolve(task.config.get("token") or "")
    except UnresolvedReference:
        return state  # the task's result says so, and each evaluation tries again
    return replace(state, pings=replace(state.pings, token_hash=hash_token(token) if token else None))


def refresh_tokens(board: Blackboard, host: Host) -> None:
    """What a reference gives can change while the checklist does not."""
    now = board.clock()
    changed = [
        rescheduled_after_edit(Task(task.definition, state), now)
        for task in board.tasks.of_type("ping")
        if (state := with_token_hash(task, host)) != task.state
    ]
    board.table.commit_each([[board.tasks.states.put(state)] for state in changed])
