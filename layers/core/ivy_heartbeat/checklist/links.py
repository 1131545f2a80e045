"""Checks the names by which a task refers to others, and links each task to its parents and dependents.

A mistake here stops no task. The link is left out, so the task runs and alerts as if it had none.
"""

import json
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple

from ivy_heartbeat.checklist import values
from ivy_heartbeat.checklist.outline import clean_name
from ivy_heartbeat.checklist.problems import Problems
from ivy_heartbeat.model.record import replace
from ivy_heartbeat.model.task import MAX_NAME_LENGTH, TaskDefinition
from ivy_heartbeat.model.text import nearest

MAX_PARENTS = 20
MAX_DEPENDENTS_BYTES = 250_000  # their names are stored with the parent, in one record
_MAX_COMPARISONS = 20_000  # for suggestions, each of which compares a name with all the others


class DependsOn(NamedTuple):
    """One `depends_on` key as it was typed."""

    names: tuple[str, ...]
    line: int
    task: str  # empty if it stands in `defaults`


def parent_names(value: Any) -> tuple[str, ...]:
    if values.word(value) == "none":
        return ()
    listed = value if isinstance(value, list) else [value]
    names = tuple(dict.fromkeys(clean_name(values.text(item or "")) for item in listed))
    if not all(0 < len(name) <= MAX_NAME_LENGTH for name in names):
        raise ValueError("expected the name of a task, or a list of names")
    if len(names) > MAX_PARENTS:
        raise ValueError(f"over the limit of {MAX_PARENTS} tasks. Name fewer")
    return names


def linked(
    tasks: Sequence[TaskDefinition],
    typed: Mapping[str, Sequence[DependsOn]],
    all_names: Collection[str],
    problems: Problems,
) -> tuple[TaskDefinition, ...]:
    """Gives the tasks with `depends_on` and `dependents` filled in.

    `typed` has the keys that bear on each task: its own first, then those of `defaults` from the inside out.
    `all_names` includes the tasks that a problem stops. These are not run, so they are nobody's parent.
    """
    if not typed:
        return tuple(tasks)
    names, running = _Names(all_names), {task.name for task in tasks}
    named = cache(lambda key: _tasks_named(key, names, problems))  # so a default's mistake is reported once
    keys = {}
    for name in (task.name for task in tasks):
        # The innermost key holds, but a default that names only this task gives way to the one around it.
        if key := next((key for key in typed.get(name, ()) if key.task or named(key) != [name]), None):
            keys[name] = key
    parents = {name: [each for each in named(key) if each in running] for name, key in keys.items()}
    # A default skips the tasks that its parents depend on. Only a cycle that was typed out is a mistake.
    _cut_cycles(parents, [name for name, key in keys.items() if not key.task])
    for name, parent in _cut_cycles(parents, list(parents)).items():
        way = "names this task itself" if parent == name else f"makes a cycle, since '{parent}' depends on it"
        problems.add(name, keys[name].line, f"depends_on: {way}. Remove a link; until then it is ignored")
    dependents = _dependents(parents, keys, problems)
    return tuple(
        replace(task, depends_on=tuple(parents.get(task.name, ())), dependents=tuple(dependents[task.name]))
        if task.name in parents or task.name in dependents
        else task
        for task in tasks
    )


class _Names:
    """The names that a key may hold, in any letter case."""

    def __init__(self, names: Iterable[str]) -> None:
        self._exact = dict.fromkeys(names)
        self._by_lower: dict[str, list[str]] = defaultdict(list)
        for name in self._exact:
            self._by_lower[name.lower()].append(name)
        self._comparisons_left = _MAX_COMPARISONS

    def matching(self, typed: str) -> list[str]:
        """Gives the name that is spelt exactly so, or else those that differ only in letter case."""
        return [typed] if typed in self._exact else self._by_lower.get(typed.lower(), [])

    def advice(self, typed: str, otherwise: str) -> str:
        if "," in typed and all(self.matching(part.strip()) for part in typed.split(",")):
            return f"Write several as a list: [{typed}]"
        if self._comparisons_left > 0:
            self._comparisons_left -= len(self._by_lower)
            if close := nearest(typed, self._by_lower):
                return f"Did you mean '{self._by_lower[close][0]}'?"
        return otherwise


def _shown(name: str) -> str:
    return "this value" if "://" in name else f"'{name}'"  # an address may hold a secret


def _tasks_named(key: DependsOn, names: _Names, problems: Problems) -> list[str]:
    found = []
    for name in key.names:
        if len(matches := names.matching(name)) == 1:
            found += matches
        else:
            advice = names.advice(name, "Give the name of a task in this checklist")
            message = f"depends_on: {_shown(name)} is not the name of a task, and is ignored. {advice}"
            problems.add(key.task, key.line, message if key.task else f"defaults: {message}")
    return list(dict.fromkeys(found))


def _cut_cycles(parents: dict[str, list[str]], tasks: Iterable[str]) -> dict[str, str]:
    """Removes those links of these tasks that lie on a cycle. Gives one such parent for each task."""
    component = _components(parents)
    cut = {}
    for name in tasks:
        if on_cycle := [each for each in parents[name] if component[each] == component[name]]:
            cut[name] = on_cycle[0]
            parents[name] = [each for each in parents[name] if each not in on_cycle]
    return cut


def _components(parents: Mapping[str, Sequence[str]]) -> dict[str, str]:
    """Labels the tasks so that two share a label if each depends on the other, by Kosaraju's algorithm.

    It uses no recursion, since a chain may be as long as the checklist.
    """
    finished: list[str] = []
    seen: set[str] = set()
    stack = [(name, False) for name in parents]
    children = defaultdict(list)
    while stack:
        name, is_finished = stack.pop()
        if is_finished:
            finished.append(name)
        elif name not in seen:
            seen.add(name)
            stack.append((name, True))
            for parent in parents.get(name, ()):
                children[parent].append(name)
                stack.append((parent, False))
    labels: dict[str, str] = {}
    for label in reversed(finished):
        waiting = [label]
        while waiting:
            if (name := waiting.pop()) not in labels:
                labels[name] = label
                waiting += children[name]
    return labels


def _dependents(
    parents: dict[str, list[str]], keys: Mapping[str, DependsOn], problems: Problems
) -> dict[str, list[str]]:
    """Lists each parent's dependents. A link that would make its record too large is removed."""
    dependents: dict[str, list[str]] = defaultdict(list)
    sizes: dict[str, int] = defaultdict(int)
    for name, own_parents in parents.items():
        for parent in list(own_parents):
            was_full = sizes[parent] > MAX_DEPENDENTS_BYTES
            sizes[parent] += len(json.dumps(name)) + 1
            if sizes[parent] <= MAX_DEPENDENTS_BYTES:
                dependents[parent].append(name)
                continue
            own_parents.remove(parent)
            if not was_full:
                message = (
                    f"depends_on: the names of the tasks that depend on '{parent}' are over the limit of "
                    f"{MAX_DEPENDENTS_BYTES:,} bytes, so from this task on the link is ignored. Shorten them"
                )
                problems.add(name, keys[name].line, message)
    return dependents


def report_unknown_names(
    tasks: Sequence[TaskDefinition],
    lines: Mapping[str, int],
    keys_of: Callable[[str], Sequence[str]],
    problems: Problems,
) -> None:
    """Reports each name in a task's config that should be a task's or a group's, and is not.

    `lines` has the line of every task, also of those that a problem stops. `keys_of` is given a check type.
    """
    if not (naming := [(task, key) for task in tasks for key in keys_of(task.type)]):
        return
    names = _Names((*lines, *(group for task in tasks for group in task.groups)))
    for task, key in naming:
        for name in task.config.get(key) or ():
            if not names.matching(name.strip()):
                advice = names.advice(name, "Correct it, or take it out")
                message = f"{key}: {_shown(name)} is not the name of a task or group. {advice}"
                problems.add(task.name, lines[task.name], message)
