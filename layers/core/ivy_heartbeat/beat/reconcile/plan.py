"""What a checklist means for the tasks that are stored."""

from collections.abc import Iterable
from dataclasses import replace

from ivy_heartbeat.beat.pings import with_token_hash
from ivy_heartbeat.beat.runtime import Runtime
from ivy_heartbeat.blackboard.checklist import LoadedChecklist
from ivy_heartbeat.checks.registry import UnavailableType
from ivy_heartbeat.model.checklist import Checklist, Problem
from ivy_heartbeat.model.config import Mark
from ivy_heartbeat.model.task import Task, TaskDefinition, TaskState
from ivy_heartbeat.schedule.due import rescheduled_after_edit

MAX_STORED_PROBLEMS = 100


def state_for(runtime: Runtime, definition: TaskDefinition, stored: TaskState | None, now: int) -> TaskState:
    """The state of a task that is new, changed, mended or back in the checklist."""
    state = stored or TaskState(name=definition.name, first_seen_at=now)
    overrides = state.overrides
    # A type that cannot be loaded cannot say which keys are editable, so its overrides are all kept.
    if overrides.config and not isinstance(check := runtime.checks[definition.type], UnavailableType):
        editable = check.config.keys_marked(Mark.EDITABLE)
        kept = {key: value for key, value in overrides.config.items() if key in editable}
        overrides = replace(overrides, config=kept)
    state = replace(state, standing="scheduled", removed_at=None, overrides=overrides)
    return rescheduled_after_edit(Task(definition, state), now)


def stored_state_for(
    runtime: Runtime, definition: TaskDefinition, stored: TaskState | None, now: int
) -> TaskState:
    return with_token_hash(Task(definition, state_for(runtime, definition, stored, now)), runtime.host)


def stopped(state: TaskState) -> TaskState:
    """A typo takes a task off the schedule and forgets nothing."""
    return replace(state, standing="faulty", removed_at=None, due_at=None)


def removed(state: TaskState, now: int) -> TaskState:
    """Takes a task off the schedule because it is not in the checklist.

    Its incident stays open. The file may only have been read half-saved, and when the task returns its
    alert must not be told again, nor its recovery be missed.
    """
    return replace(state, standing="removed", removed_at=now, due_at=None, lease=None)


def faulty_names(checklist: Checklist, stored: Iterable[str]) -> set[str]:
    names = {problem.name for problem in checklist.problems if problem.stops == "task"}
    if "" in names:  # a task has lost its heading, and could be any that is no longer found
        names.update(stored)
    return names - {definition.name for definition in checklist.tasks}


def summarized(loaded: LoadedChecklist, checklist: Checklist) -> LoadedChecklist:
    """The record with what it keeps of a checklist beside the tasks."""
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
        problems=problems,
        failure="",
    )


def absent_problems(loaded: LoadedChecklist, checklist: Checklist) -> tuple[Problem, ...]:
    """Gives the problems already told whose tasks are not in this checklist.

    If the file was only read half-saved, those tasks return at the next tick and must not be told again.
    """
    present = {"", *(task.name for task in checklist.tasks), *(each.name for each in checklist.problems)}
    told = (*loaded.problems, *loaded.absent_problems)
    return tuple(each for each in told if each.stops and each.name not in present)[:MAX_STORED_PROBLEMS]
