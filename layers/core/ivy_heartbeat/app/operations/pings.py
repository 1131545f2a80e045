"""Takes a job's report. The next tick makes a result of it."""

import contextlib
from typing import Literal

from ivy_heartbeat.beat.upkeep import PING, hash_token
from ivy_heartbeat.blackboard.board import Blackboard
from ivy_heartbeat.model.clock import start_of_minute
from ivy_heartbeat.model.errors import InvalidInput, NotFound
from ivy_heartbeat.model.record import replace
from ivy_heartbeat.model.schedule import rescheduled
from ivy_heartbeat.model.task import Task, TaskState

Signal = Literal["start"] | int  # the job has started, or has ended with this exit status

_UNKNOWN_TOKEN = "no task has this ping token. A new token works from the tick after the checklist is saved"


def ping_by_name(board: Blackboard, name: str, signal: Signal) -> Task:
    return board.tasks.update(name, lambda task: (_pinged(task, signal, board.clock()), []))


def ping_by_token(board: Blackboard, token: str, signal: Signal) -> None:
    """Records the ping on each task that has this token."""
    token_hash = hash_token(token)

    def change(task: Task) -> tuple[TaskState, tuple[()]]:
        if task.state.pings.token_hash != token_hash:  # the index lags behind a changed token
            raise NotFound(_UNKNOWN_TOKEN)
        return _pinged(task, signal, board.clock()), ()

    reached = []
    for name in board.tasks.names_with_token(token_hash):
        with contextlib.suppress(NotFound):
            reached.append(board.tasks.update(name, change))
    if not reached:
        raise NotFound(_UNKNOWN_TOKEN)


def _pinged(task: Task, signal: Signal, now: int) -> TaskState:
    if task.definition.type != PING:
        raise InvalidInput(
            f"{task.name!r} has the type {task.definition.type}. Only `type: ping` takes pings"
        )
    state = task.state
    if signal == "start":
        state = replace(state, pings=replace(state.pings, started_at=now))
    else:
        job_ms = None if state.pings.started_at is None else max(0, now - state.pings.started_at)
        pings = replace(state.pings, started_at=None, finished_at=now, exit_status=signal, job_ms=job_ms)
        if signal:
            pings = replace(pings, last_failure=signal, failure_count=pings.failure_count + 1)
        state = replace(state, pings=pings)
    return rescheduled(Task(task.definition, replace(state, check_again_at=start_of_minute(now))), now)
