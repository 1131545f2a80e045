"""Checks the config keys that name other tasks or groups, like a briefing's `include`."""

from collections.abc import Callable, Mapping, Sequence

from ivy_heartbeat.checklist.problems import Problems
from ivy_heartbeat.model.task import TaskDefinition
from ivy_heartbeat.model.text import nearest

_MAX_SUGGESTIONS = 10  # each compares a name with all the others


def report_unknown_names(
    tasks: Sequence[TaskDefinition],
    lines: Mapping[str, int],
    keys_of: Callable[[str], Sequence[str]],
    problems: Problems,
) -> None:
    """Reports each name that is no task's or group's. It stops no task.

    `lines` has the line of every task, also of those that a problem stops. `keys_of` is given a check type.
    """
    named = [
        (task.name, key, name)
        for task in tasks
        for key in keys_of(task.type)
        for name in task.config.get(key) or ()
    ]
    if not named:
        return
    known = {name.lower(): name for name in (*lines, *(group for task in tasks for group in task.groups))}
    unknown = [(task, key, name) for task, key, name in named if name.strip().lower() not in known]
    for count, (task, key, name) in enumerate(unknown):
        close = nearest(name, known.values()) if count < _MAX_SUGGESTIONS else None
        advice = f"Did you mean '{close}'?" if close else "Correct it, or take it out"
        if "," in name and all(part.strip().lower() in known for part in name.split(",")):
            advice = f"Write several as a list: [{name}]"
        shown = "this value" if "://" in name else f"'{name}'"  # an address may hold a secret
        problems.add(task, lines[task], f"{key}: {shown} is not the name of a task or group. {advice}")
