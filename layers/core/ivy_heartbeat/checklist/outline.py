"""What the Markdown and the YAML form both come down to, before any value is read."""

import re
import unicodedata
from dataclasses import dataclass, field
from typing import NamedTuple

from ivy_heartbeat.checklist.problems import Fault
from ivy_heartbeat.checklist.tree import KeyMap, Value
from ivy_heartbeat.model.text import printable

MAX_TASKS = 10_000


class Draft(NamedTuple):
    name: str
    line: int
    body: Value


@dataclass
class Outline:
    settings: KeyMap = field(default_factory=dict)  # under their proper keys
    drafts: list[Draft] = field(default_factory=list)
    # These two are explained in `Checklist`.
    cut_task: str | None = None
    ends_in_open_block: bool = False
    why_empty: str = ""  # in case there are no drafts

    def add(self, name: str, line: int, body: Value) -> None:
        if len(self.drafts) >= MAX_TASKS:
            raise Fault(line, f"the checklist is over the limit of {MAX_TASKS:,} tasks. Split it in two")
        self.drafts.append(Draft(clean_name(name), line, body))


def clean_name(typed: str) -> str:
    """Names that look the same are the same, so that an invisible change does not lose a task's state."""
    visible = re.sub("[\u200b\u2060\ufeff]", "", printable(typed))
    return unicodedata.normalize("NFC", " ".join(visible.split()))
