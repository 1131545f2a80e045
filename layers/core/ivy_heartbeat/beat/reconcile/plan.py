"""Works out how each task's stored state changes with the checklist. It writes nothing."""

from collections.abc import Iterable

from ivy_heartbeat.beat.ping_tokens import with_token_hash
from ivy_heartbeat.beat.runtime import Runtime
from ivy_heartbeat.blackboard.checklist import LoadedChecklist
from ivy_heartbeat.checks.registry import UnavailableType
from ivy_heartbeat.model.checklist import Checklist, Problem
from ivy_heartbeat.model.clock import MINUTE
from ivy_heartbeat.model.references import Mark
from ivy_heartbeat.model.structs import replace
from ivy_heartbeat.model.task import Standing, Task, TaskDefinition, TaskState
from ivy_heartbeat.schedule.due import rescheduled_after_edit

MAX_STORED_PROBLEMS = 100
# A task that is back this soon may only have been cut off by a save. It allows for hourly ticks.
_RETURNS_WITHIN = 90 * MINUTE
_NO_BEARING_ON_RUNS = (
    *("position", "description", "notes", "send_notes"),
    *("group", "outer_groups", "public", "keep_results_ms", "dependents"),
)


def state_for(runtime: Runtime, definition: TaskDefinition, stored: TaskState | None, now: int) -> TaskState:
    """Gives the state of a task that is new, changed, corrected or back in the checklist."""
    state = stored or TaskState(name=definition.name, first_seen_at=now)
    overrides = state.overrides
    # A type that cannot be loaded cannot say which keys are editable, so its overrides are all kept.
    if overrides.config and not isinstance(check := runtime.checks[definition.type], UnavailableType):
        editable = check.config.keys_marked(Mark.EDITABLE)
        kept = {key: value for key, value in overrides.config.items() if key in editable}
        overrides = replace(overrides, config=kept)
    standing: Standing = "disabled" if state.standing == "disabled" else "scheduled"
    state = replace(state, standing=standing, removed_at=None, overrides=overrides)
    return rescheduled_after_edit(Task(definition, state), now)


def stored_state_for(
    runtime: Runtime, definition: TaskDefinition, stored: TaskState | None, now: int
) -> TaskState:
    """Like `state_for`, and adds the hash of a ping token, which may mean reading a secret."""
    return with_token_hash(Task(definition, state_for(runtime, definition, stored, now)), runtime.host)


def runs_alike(stored: TaskDefinition, wanted: TaskDefinition) -> bool:
    """True if an edit changes only how a task is shown or linked, so that its state can stay as it is."""
    return replace(stored, **{name: getattr(wanted, name) for name in _NO_BEARING_ON_RUNS}) == wanted


def stopped(state: TaskState) -> TaskState:
    """Takes a task that has a problem off the schedule. It keeps its history and its incident."""
    return replace(state, standing="faulty", removed_at=None, due_at=None)


def removed(state: TaskState, now: int) -> TaskState:
    """Takes a task off the schedule because it is not in the checklist.

    Its incident stays open. The file may only have been read half-saved, and when the task returns its
    alert must not be told again, nor its recovery be missed.
    """
    return replace(state, standing="removed", removed_at=now, due_at=None, lease=None)


def faulty_names(checklist: Checklist, stored: Iterable[str]) -> set[str]:
    """Names the tasks that a problem stops. These are kept, not removed."""
    names = {problem.name for problem in checklist.problems if problem.stops == "task"}
    if "" in names:  # a task has lost its heading, and could be any that is no longer found
        names.update(stored)
    return names - {definition.name for definition in checklist.tasks}


def summarized(loaded: LoadedChecklist, checklist: Checklist) -> LoadedChecklist:
    """Copies the checklist's settings, task count and worst problems into the stored record."""
    problems = tuple(each for each in checklist.problems if not each.shown_in_result)
    if len(problems) > MAX_STORED_PROBLEMS:
        worst = sorted(problems, key=lambda problem: problem.stops is None)[:MAX_STORED_PROBLEMS]
        rest = f"{len(problems) - len(worst)} more problems. See them all with `ivy-heartbeat validate`"
        problems = (*sorted(worst, key=lambda problem: problem.line), Problem(name="", line=0, message=rest))
    return replace(
        loaded,
        settings=checklist.settings,
        task_count=len(checklist.tasks),
        why_empty=checklist.why_empty,
        layout=checklist.layout,
        problems=problems,
        failure="",
    )


def told_problems(loaded: LoadedChecklist, now: int) -> tuple[Problem, ...]:
    """Gives the problems that need no new notice."""
    is_recent = now - (loaded.loaded_at or 0) < _RETURNS_WITHIN
    return loaded.problems + (loaded.absent_problems if is_recent else ())


def absent_problems(told: Iterable[Problem], checklist: Checklist) -> tuple[Problem, ...]:
    """Gives the problems already told whose tasks are not in this checklist.

    If the file was only read half-saved, those tasks return at the next tick and must not be told again.
    """
    present = {"", *(task.name for task in checklist.tasks), *(each.name for each in checklist.problems)}
    return tuple(each for each in told if each.stops and each.name not in present)[:MAX_STORED_PROBLEMS]
