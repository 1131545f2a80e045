"""The structure of a checklist before its values are validated. Both file forms are turned into this."""

import re
import unicodedata
from typing import Any

from msgspec import Struct, field

from ivy_heartbeat.checklist import values
from ivy_heartbeat.checklist.problems import ParseError
from ivy_heartbeat.checklist.tree import KeyMap, Located, Value
from ivy_heartbeat.model.checklist import Layout
from ivy_heartbeat.model.task import MAX_NAME_LENGTH
from ivy_heartbeat.model.text import printable, shorten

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
