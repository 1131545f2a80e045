"""The structure of a checklist before its values are validated. Both file forms are turned into this."""

import re
import unicodedata
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ivy_heartbeat.checklist import values
from ivy_heartbeat.checklist.problems import ParseError
from ivy_heartbeat.checklist.tree import KeyMap, Value
from ivy_heartbeat.model.task import MAX_NAME_LENGTH
from ivy_heartbeat.model.text import printable

MAX_TASKS = 10_000


class RawTask(NamedTuple):
    """A task's name, first line and keys, as they were typed."""

    name: str
    line: int
    body: Value


@dataclass
class Outline:
    settings: KeyMap = field(default_factory=dict)  # keys are in their standard spelling
    raw_tasks: list[RawTask] = field(default_factory=list)
    # These two are explained in `Checklist`.
    cut_task: str | None = None
    ends_in_open_block: bool = False
    why_empty: str = ""  # shown if the file has no task

    def add(self, name: str, line: int, body: Value) -> None:
        if len(self.raw_tasks) >= MAX_TASKS:
            raise ParseError(line, f"the checklist is over the limit of {MAX_TASKS:,} tasks. Split it in two")
        self.raw_tasks.append(RawTask(clean_name(name), line, body))


def group_name(value: Any) -> str:
    name = clean_name(values.text(value))
    if len(name) > MAX_NAME_LENGTH:
        raise ValueError(f"the name is over the limit of {MAX_NAME_LENGTH} characters. Shorten it")
    return name


def clean_name(typed: str) -> str:
    """Removes invisible differences from a task's name, so that such an edit does not lose its state."""
    visible = re.sub("[\u200b\u2060\ufeff]", "", printable(typed))
    return unicodedata.normalize("NFC", " ".join(visible.split()))
