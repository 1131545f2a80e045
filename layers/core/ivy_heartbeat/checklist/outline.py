"""The structure of a checklist before its values are validated. Both file forms are turned into this."""

import json
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from msgspec import Struct, field

from ivy_heartbeat.checklist import values
from ivy_heartbeat.checklist.problems import ParseError, Problems
from ivy_heartbeat.checklist.tree import KeyMap, Located, Value
from ivy_heartbeat.model.checklist import Layout
from ivy_heartbeat.model.record import replace
from ivy_heartbeat.model.task import MAX_NAME_LENGTH, TaskDefinition
from ivy_heartbeat.model.text import nearest, printable, shorten

MAX_NOTES_LENGTH = 2000

# Comments that open inside a paragraph, and HTML's code blocks. One that is not closed hides the rest.
_HIDDEN = re.compile(r"<!--.*?(?:-->|\Z)|%%.*?(?:%%|\Z)|<pre\b.*?(?:</pre>|\Z)", re.S | re.I)
_FOLDING = re.compile(r"<summary>[^<]*</summary>|</?details(?: open)?>", re.I)  # shows nothing in a notice
_BLANK_LINES = re.compile(r"\n{3,}")


def notes_from(lines: Sequence[str], spans: Iterable[range]) -> str:
    """Joins the lines with these numbers, as they were typed. Whatever stood between them is a blank line."""
    kept: list[str] = []
    follows = 0
    for span in filter(None, spans):
        if span.start != follows:
            kept.append("")
        kept += lines[span.start - 1 : span.stop - 1]
        follows = span.stop
    return clean_notes("\n".join(kept)) if kept else ""


def clean_notes(text: str) -> str:
    shown = printable(_FOLDING.sub("", _HIDDEN.sub("", text))).replace("\u00a0", " ")
    lines = (line.rstrip() for line in shown.split("\n"))
    return shorten(_BLANK_LINES.sub("\n\n", "\n".join(lines)).strip(), MAX_NOTES_LENGTH)


MAX_TASKS = 10_000


class RawGroup(Struct, eq=False):
    """A group and its `defaults`, as they were typed."""

    name: str
    line: int
    outer: "RawGroup | None"
    defaults: Located | None = None
    error: ParseError | None = None  # why its defaults cannot be known
    has_task: bool = False


class RawTask(Struct):
    """A task's name, first line and keys, as they were typed."""

    name: str
    line: int
    body: Value
    group: RawGroup | None = None  # the innermost around it
    notes: str = ""


class Outline(Struct):
    settings: KeyMap = field(default_factory=dict)  # keys are in their standard spelling
    raw_tasks: list[RawTask] = field(default_factory=list)
    raw_groups: list[RawGroup] = field(default_factory=list)
    # These two are explained in `Checklist`.
    cut_task: str | None = None
    ends_in_open_block: bool = False
    why_empty: str = ""  # shown if the file has no task
    layout: Layout = "markdown"

    def add(self, name: str, line: int, body: Value, group: RawGroup | None = None) -> RawTask:
        if len(self.raw_tasks) >= MAX_TASKS:
            raise ParseError(line, f"the checklist is over the limit of {MAX_TASKS:,} tasks. Split it in two")
        self.raw_tasks.append(RawTask(clean_name(name), line, body, group))
        while group and not group.has_task:
            group.has_task, group = True, group.outer
        return self.raw_tasks[-1]

    def add_group(self, name: str, line: int, defaults: Located | None, outer: RawGroup | None) -> RawGroup:
        if len(self.raw_groups) >= MAX_TASKS:
            raise ParseError(line, f"the checklist is over the limit of {MAX_TASKS:,} groups. Use fewer")
        name = clean_name(name)
        group = RawGroup(shorten(name, MAX_NAME_LENGTH), line, outer, defaults)
        if not 0 < len(name) <= MAX_NAME_LENGTH:
            group.error = ParseError(line, f"give it a name of 1 to {MAX_NAME_LENGTH} characters")
        self.raw_groups.append(group)
        return group


def group_name(value: Any) -> str:
    name = clean_name(values.text(value))
    if len(name) > MAX_NAME_LENGTH:
        raise ValueError(f"the name is over the limit of {MAX_NAME_LENGTH} characters. Shorten it")
    return name


def clean_name(typed: str) -> str:
    """Removes invisible differences from a task's name, so that such an edit does not lose its state."""
    visible = re.sub("[\u200b\u2060\ufeff]", "", printable(typed))
    return unicodedata.normalize("NFC", " ".join(visible.split()))


class Groups:
    """Names that differ only in letter case are one group, spelt as it first appears."""

    def __init__(self, raw_groups: Sequence[RawGroup], problems: Problems) -> None:
        self._by_lower: dict[str, RawGroup] = {}
        for group in raw_groups:
            first = self._by_lower.setdefault(group.name.lower(), group)
            if group.error:
                problems.add("", group.error.line, f"group '{group.name}': {group.error}")
            elif not group.has_task:
                message = f"no task is in the group '{group.name}', so its defaults are not used"
                problems.warn("", group.line, f"{message}. Its tasks go below it, one level deeper")
            elif first is not group:
                message = f"the group '{group.name}' is on line {first.line} too, and --group means both"
                problems.warn("", group.line, f"{message}. Rename one to tell them apart")
        self._spellings = {lower: group.name for lower, group in self._by_lower.items()}

    def fields(self, around: RawGroup | None, named: str | None) -> dict[str, object]:
        """Gives `group` and `outer_groups` of a task that stands in one group and may name another."""
        names = [each.name for each in _inward(around)]
        if named:
            names += [*(each.name for each in _inward(self._by_lower.get(named.lower()))), named]
        if not names:
            return {}
        *outer, group = (self._spellings.setdefault(name.lower(), name) for name in names)
        return {"group": group, "outer_groups": tuple(each for each in dict.fromkeys(outer) if each != group)}


def require_readable(group: RawGroup | None, task_line: int) -> None:
    """Raises `ParseError` if the block of a group around a task is broken.

    Without those defaults, the task might check something else or tell someone else.
    """
    for each in _inward(group):
        if each.error:
            message = f"its group '{each.name}' has a problem on line {each.error.line}. Correct that"
            raise ParseError(task_line, message)


def _inward(group: RawGroup | None) -> Iterator[RawGroup]:
    """Gives the groups around this one from the outside in, and then the group itself."""
    if group is not None:
        yield from _inward(group.outer)
        yield group


# Reads `depends_on`, and links each task to its parents (the tasks that it names) and its dependents. A
# mistake here stops no task. The link is left out, so the task runs and alerts as if it had none.


MAX_PARENTS = 20
MAX_DEPENDENTS_BYTES = 250_000  # their names are stored with the parent, in one record
_COMPARISONS_FOR_SUGGESTIONS = 20_000  # each suggestion compares a name with all the others

Graph = Mapping[str, Sequence[str]]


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
    names = _Names(all_names, problems)
    running = {task.name for task in tasks}
    keys = {
        task.name: key for task in tasks if (key := _in_effect(task.name, typed.get(task.name, ()), names))
    }
    parents = {name: [each for each in names.of(key) if each in running] for name, key in keys.items()}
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
    """Finds the tasks that a key names, in any letter case, and reports each unknown name once."""

    def __init__(self, known: Collection[str], problems: Problems) -> None:
        self._known = dict.fromkeys(known)
        self._by_lower: dict[str, list[str]] = defaultdict(list)
        for name in self._known:
            self._by_lower[name.lower()].append(name)
        self._problems = problems
        self._found: dict[DependsOn, list[str]] = {}
        self._comparisons_left = _COMPARISONS_FOR_SUGGESTIONS

    def of(self, key: DependsOn) -> list[str]:
        if key not in self._found:
            found = (self._task_named(name, key) for name in key.names)
            self._found[key] = list(dict.fromkeys(filter(None, found)))
        return self._found[key]

    def _task_named(self, name: str, key: DependsOn) -> str | None:
        matches = [name] if name in self._known else self._by_lower.get(name.lower(), [])
        if len(matches) == 1:
            return matches[0]
        shown = "this value" if "://" in name else f"'{name}'"  # an address may hold a secret
        message = f"depends_on: {shown} is not the name of a task, and is ignored. {self._advice(name)}"
        self._problems.add(key.task, key.line, message if key.task else f"defaults: {message}")
        return None

    def _advice(self, name: str) -> str:
        if "," in name and all(part.strip().lower() in self._by_lower for part in name.split(",")):
            return f"Write several as a list: [{name}]"
        if self._comparisons_left > 0:
            self._comparisons_left -= len(self._by_lower)
            if close := nearest(name, self._by_lower):
                return f"Did you mean '{self._by_lower[close][0]}'?"
        return "Give the name of a task in this checklist"


def _in_effect(task: str, keys: Iterable[DependsOn], names: _Names) -> DependsOn | None:
    """Picks the innermost key. A default that names only this task gives way to the one around it."""
    return next((key for key in keys if key.task or names.of(key) != [task]), None)


def _cut_cycles(parents: dict[str, list[str]], tasks: Iterable[str]) -> dict[str, str]:
    """Removes those links of these tasks that lie on a cycle. Gives one such parent for each task."""
    component = _components(parents)
    cut = {}
    for name in tasks:
        if on_cycle := [each for each in parents[name] if component[each] == component[name]]:
            cut[name] = on_cycle[0]
            parents[name] = [each for each in parents[name] if each not in on_cycle]
    return cut


def _components(parents: Graph) -> dict[str, str]:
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
