"""Guards against a checklist that is read while an editor is still writing it.

A block that is cut short can still be valid: `command: a; b` read as `command: a`. So when a text ends as a
half-saved file would, its last task is not taken from it until a second tick reads the same text. If the cut
may have hit the settings, nothing is.
"""

from collections.abc import Iterable

from ivy_heartbeat.blackboard.checklist import LoadedChecklist
from ivy_heartbeat.model.checklist import Checklist
from ivy_heartbeat.model.structs import replace
from ivy_heartbeat.model.task import TaskDefinition


def needs_second_read(checklist: Checklist, digest: str, loaded: LoadedChecklist) -> bool:
    if digest in (loaded.digest, loaded.cut_digest):
        return False
    if _may_end_in_settings(checklist, loaded):
        return True
    if checklist.cut_task is None:
        return False
    # Some editors never end the last line, so that is a sign only if the previous text did end it.
    return checklist.ends_in_open_block or loaded.ends_with_newline


def _may_end_in_settings(checklist: Checklist, loaded: LoadedChecklist) -> bool:
    """True if the text has other settings than those stored, and may have been cut among them.

    That is if it ends before its first task, or is YAML, whose settings may come last, and ends in mid-line.
    """
    if not loaded.task_count or checklist.settings == loaded.settings:
        return False
    has_no_task = not checklist.tasks and not any(each.stops == "task" for each in checklist.problems)
    ends_in_mid_line = checklist.layout == "yaml" and checklist.cut_task is not None
    return has_no_task or (ends_in_mid_line and loaded.ends_with_newline)


def with_stored_ending(
    checklist: Checklist, loaded: LoadedChecklist, stored: Iterable[TaskDefinition]
) -> Checklist:
    """Gives the checklist with its last task, and any that may have been cut off, as they are stored.

    `stored` holds the tasks that are not stopped. Those that are stopped stay so, by their stored problems.
    """
    if _may_end_in_settings(checklist, loaded):
        return Checklist(
            settings=loaded.settings, tasks=tuple(stored), problems=loaded.problems, layout=loaded.layout
        )
    doubtful = {checklist.cut_task, ""}  # a block without a heading has no name
    stored_by_name = {task.name: task for task in stored}
    tasks = [
        _with_links_of(stored_by_name.get(task.name, task), task)
        for task in checklist.tasks
        if task.name not in doubtful
    ]
    problems = [each for each in checklist.problems if not (each.stops and each.name in doubtful)]
    complete = {task.name for task in tasks} | {each.name for each in problems if each.stops == "task"}
    tasks += [task for task in stored_by_name.values() if task.name not in complete]
    problems += [each for each in loaded.problems if each.stops and each.name not in complete]
    why_empty = "" if tasks else "it may be half-saved. It is used if the next tick reads the same text"
    return replace(checklist, tasks=tuple(tasks), problems=tuple(problems), why_empty=why_empty)


def _with_links_of(stored: TaskDefinition, task: TaskDefinition) -> TaskDefinition:
    """Keeps a task's stored parents and dependents, since they may be in the part that is cut off."""
    return replace(task, depends_on=stored.depends_on, dependents=stored.dependents)
