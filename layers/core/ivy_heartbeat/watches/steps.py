"""The values that pass between the steps of a look."""

from enum import Enum
from typing import Literal

from msgspec import Struct, field

from ivy_heartbeat.checks.base import CheckContext
from ivy_heartbeat.model.job import Finding
from ivy_heartbeat.model.record import Frozen, replace
from ivy_heartbeat.watches.config import WatchConfig
from ivy_heartbeat.watches.decide import Ask
from ivy_heartbeat.watches.evidence import TextRules, with_remark
from ivy_heartbeat.watches.items import Item, Listing
from ivy_heartbeat.watches.state import Seen

Change = Literal["baseline", "new", "changed", "due again", "unchanged"]


class Reading(Frozen):
    """What a look has read, and what stays the same for all its items."""

    config: WatchConfig
    context: CheckContext
    rules: TextRules
    listing: Listing
    last_read_at: int


class NoRoom(Exception):
    """The state cannot hold an item. It has to wait, since it would otherwise be told at every look."""


class Turn(Frozen):
    """An item that needs attention, and what may be spent on it."""

    item: Item
    seen: Seen
    is_baseline: bool  # so it is only remembered
    room: int  # the most bytes that may be remembered of it
    max_findings: int
    ask: Ask

    def fitting(self, seen: Seen, more_parts: int = 0, more_bytes: int = 0) -> Seen:
        """Gives `seen`, or raises `NoRoom` if the state cannot hold it and this much more."""
        if seen.size(more_parts, more_bytes) > self.room:
            raise NoRoom
        return seen


class Doubt(Enum):
    """Why an item will never be judged. Each value completes "What could not be judged ..."."""

    MODEL = "was refused by the model, or got neither yes nor no from it"
    LEFT = "has left the source before its turn came"
    UNREAD = "could not be read in full"


class Tally(Struct):
    """What came of one item. The look adds them up."""

    items: int = 0
    judged: int = 0  # answers, by `contains` or by the model
    findings: list[Finding] = field(default_factory=list)
    warnings: int = 0  # how many of the findings are not what the watch looks for
    doubts: list[Doubt] = field(default_factory=list)
    waiting: int = 0
    waiting_titles: list[str] = field(default_factory=list)
    without_room: int = 0  # of those that wait
    baseline: int = 0  # items that were only remembered
    binary: int = 0  # items that got an answer although they are not text
    unreadable: list[str] = field(default_factory=list)  # why the source, or an item, could not be read
    gaps: list[str] = field(default_factory=list)  # why items may have come and gone since the last look
    remarks: list[str] = field(default_factory=list)

    def add(self, other: "Tally") -> None:
        for name in self.__struct_fields__:
            total = getattr(self, name)
            total += getattr(other, name)  # in place, so that a long list is not copied for each item
            setattr(self, name, total)

    def give_up(self, finding: Finding, doubt: Doubt) -> None:
        self.findings.append(replace(finding, title=with_remark(finding.title, "could not be judged")))
        self.warnings += 1
        self.doubts.append(doubt)
