"""Has related tasks run at once: a failing task's parents, and the dependents of one that has recovered.

The request is stored before the result that causes it. So whoever sees that result also sees the request, and
a crash in between costs only one needless run. Routing holds the dependent's alert until the run is done.
"""

import contextlib
from collections.abc import Sequence

from ivy_heartbeat.alerts.incidents import judge
from ivy_heartbeat.beat.evaluate import Evaluated
from ivy_heartbeat.blackboard.board import Blackboard
from ivy_heartbeat.blackboard.table import BlackboardError
from ivy_heartbeat.model.clock import start_of_minute
from ivy_heartbeat.model.record import new_token
from ivy_heartbeat.model.structs import replace
from ivy_heartbeat.model.task import MAX_CHANNELS, Task, TaskState
from ivy_heartbeat.schedule.due import asked_to_run_again, rescheduled

_ATTEMPTS = 5


def ask_related_to_run(board: Blackboard, ended: Sequence[Evaluated]) -> set[str]:
    """Stores the run requests that these results call for, and gives the names of the tasks concerned."""
    parents: dict[str, list[str]] = {}  # each with the channels of the tasks that wait for it
    dependents: set[str] = set()
    is_down: dict[str, bool] = {}
    for evaluated in ended:
        task = evaluated.claim.task
        if not (task.definition.depends_on or task.definition.dependents):
            continue
        verdict = judge(task, evaluated.result, evaluated.claim.run_at)
        if verdict.tell == "alert" or (verdict.state.failures and not task.state.failures):
            for name in task.definition.depends_on:
                parents.setdefault(name, []).extend(task.definition.channels)
        if (task.state.is_down or task.state.outage) and not (verdict.state.is_down or verdict.state.outage):
            dependents.update(task.definition.dependents)
        is_down[task.name] = verdict.state.is_down
    # These results answer the question already.
    parents = {name: channels for name, channels in parents.items() if not is_down.get(name)}
    dependents -= {each.claim.task.name for each in ended if each.result.status == "ok"}

    names = sorted(parents.keys() | dependents)
    pending = names
    for _ in range(_ATTEMPTS - 1):
        with contextlib.suppress(BlackboardError):
            pending = [name for name, _ in _store_requests(board, pending, parents, dependents)]
    for _, failure in _store_requests(board, pending, parents, dependents):
        raise failure
    return set(names)


def request_after_run(state: TaskState, asked_meanwhile: bool, has_passed: bool) -> TaskState:
    """Ends the task's run request, unless it was made during the run and the result does not settle it.

    A parent that fails needs no second look, and neither does a dependent that passes.
    """
    is_for_dependent, is_after_recovery = (
        state.waiting_channels is not None,
        state.parent_recovered_at is not None,
    )
    is_unsettled = is_for_dependent if has_passed else is_after_recovery
    if asked_meanwhile and (is_unsettled or not (is_for_dependent or is_after_recovery)):
        return state
    return replace(state, run_request=None, waiting_channels=None, parent_recovered_at=None)


def channels_to_reconsider(task: Task, after: TaskState) -> tuple[str, ...]:
    """The channels on which this result may lift a hold that waits for a run or for a parent."""
    before, definition = task.state, task.definition
    is_related = definition.dependents or (definition.depends_on and after.incident)
    was_awaited = before.run_request and (definition.dependents or after.incident)
    if was_awaited or (is_related and _standing(before) != _standing(after)):
        return (*definition.channels, *(before.waiting_channels or ()))[:MAX_CHANNELS]
    return ()


def _standing(state: TaskState) -> tuple[bool, bool, str]:
    return state.is_failing, state.is_warning, state.incident_id


def _store_requests(
    board: Blackboard, names: list[str], parents: dict[str, list[str]], dependents: set[str]
) -> list[tuple[str, BlackboardError]]:
    """Tries once, and gives the tasks whose request could not be stored."""
    if not names:
        return []
    tasks, now = board.tasks.get_many(names), board.clock()
    asked = [
        state
        for task in tasks
        if (state := _asked(task, parents.get(task.name), task.name in dependents, now)) != task.state
    ]
    failures = board.table.commit_each([[board.tasks.states.put(state)] for state in asked])
    return [(state.name, failure) for state, failure in zip(asked, failures, strict=True) if failure]


def _asked(task: Task, waiting_channels: list[str] | None, has_recovered_parent: bool, now: int) -> TaskState:
    state = task.state
    if state.standing != "scheduled" or task.definition.is_timed:
        return state
    # A parent that has only just failed is not run again: that would count twice towards its `alert_after`.
    has_just_failed = state.is_down and (state.last_run_at or 0) >= start_of_minute(now)
    as_parent = waiting_channels is not None and not has_just_failed
    # A run that is under way may yet fail because of the outage that has just ended.
    as_dependent = has_recovered_parent and (state.is_failing or state.lease is not None)
    if as_parent:
        channels = dict.fromkeys([*(state.waiting_channels or ()), *(waiting_channels or ())])
        state = replace(state, waiting_channels=tuple(channels)[:MAX_CHANNELS])
    if as_dependent:
        return asked_to_run_again(Task(task.definition, state), now)
    if not as_parent:
        return state
    request = state.run_request if state.run_request and not state.lease else new_token()
    return rescheduled(Task(task.definition, replace(state, run_request=request, queued_until=None)), now)
