"""What the two ways of examining items share: as a whole, or by the lines that were added."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from enum import Enum
from typing import Literal

from msgspec import Struct, field

from ivy_heartbeat.checks.base import CheckContext
from ivy_heartbeat.model.job import Finding
from ivy_heartbeat.model.record import replace
from ivy_heartbeat.watches.config import WatchConfig
from ivy_heartbeat.watches.evidence import Evidence, TextRules, with_remark
from ivy_heartbeat.watches.items import Item, Listing
from ivy_heartbeat.watches.judge import Asker
from ivy_heartbeat.watches.state import IN_BACKLOG, Seen, SeenItems

MAX_FINDINGS = 50  # of one look, since each notice holds them all
_NAMED = 5  # waiting items, in `status`
MAX_REMEMBERED_LINES = 5000  # of one item
_LINES_IN_ALL = 10_000
_MAX_ITEMS_WITH_LINES = 500

# If at least so many entries or lines have all been replaced, others may have come and gone between them.
MIN_TURNOVER = 5
NO_OVERLAP = "has nothing in common with the last look"

Change = Literal["baseline", "new", "changed", "due again", "unchanged"]


class Doubt(Enum):
    """Why an item will never be judged. Each value completes "What could not be judged ..."."""

    MODEL = "was refused by the model, or got neither yes nor no from it"
    LEFT = "has left the source before its turn came"
    UNREAD = "could not be read in full"


class Tally(Struct):
    """What one look has found so far."""

    items: int = 0
    judged: int = 0  # answers, by `contains` or by the model
    findings: list[Finding] = field(default_factory=list)
    warnings: int = 0  # how many of the findings are not what the watch looks for
    doubts: set[Doubt] = field(default_factory=set)
    waiting: int = 0
    waiting_titles: list[str] = field(default_factory=list)  # of the first few
    backlog_grew: bool = False
    baseline: int = 0  # items that were only remembered
    binary: int = 0  # items that got an answer although they are not text
    without_room: int = 0
    unreadable: list[str] = field(default_factory=list)  # why the source, or an item, could not be read
    gaps: list[str] = field(default_factory=list)  # why items may have come and gone since the last look
    remarks: list[str] = field(default_factory=list)

    @property
    def is_full(self) -> bool:
        return len(self.findings) >= MAX_FINDINGS

    def tell(self, finding: Finding) -> None:
        self.findings.append(finding)

    def warn(self, finding: Finding) -> None:
        self.tell(finding)
        self.warnings += 1

    def give_up(self, finding: Finding, doubt: Doubt) -> None:
        self.warn(replace(finding, title=with_remark(finding.title, "could not be judged")))
        self.doubts.add(doubt)

    def wait(self, title: str = "", count: int = 1) -> None:
        self.waiting += count
        if title and len(self.waiting_titles) < _NAMED:
            self.waiting_titles.append(title)


@dataclass
class Examiner(ABC):
    """Decides what each item means, and enters that in `seen` and `tally`."""

    config: WatchConfig
    context: CheckContext
    rules: TextRules
    asker: Asker
    seen: SeenItems
    tally: Tally
    listing: Listing
    is_baseline: bool  # items that are not remembered yet are neither judged nor told
    last_read_at: int

    @abstractmethod
    def change(self, item: Item) -> Change:
        """Says whether the item needs attention. It calls no model."""

    @abstractmethod
    def examine(self, item: Item) -> None:
        """Deals with an item that is not unchanged, or leaves it waiting."""

    @abstractmethod
    def sample(self, item: Item, change: Change) -> Evidence:
        """Gives the item for a preview: with only its new lines, if it has changed and they are known."""

    @property
    def line_limit(self) -> int:
        """How many lines an item may have for them to be remembered one by one."""
        count = len(self.listing.items)
        return min(MAX_REMEMBERED_LINES, _LINES_IN_ALL // count) if count <= _MAX_ITEMS_WITH_LINES else 0

    def joins_baseline(self, item: Item) -> bool:
        return self.is_baseline and item.key not in self.seen and not item.is_news

    def remembered(self, item: Item) -> Seen:
        return self.seen.get(item.key) if item.key in self.seen else Seen(alias=item.alias)

    def postpone(self, item: Item, title: str = "") -> None:
        """Leaves an item for a later look."""
        seen = self.remembered(item)
        waiting = replace(seen, waits=IN_BACKLOG if seen.waits == IN_BACKLOG else 1)
        if self.reserve_room(item, waiting):
            self.tally.wait(title)
            if not self.joins_baseline(item):
                self.seen.put(item.key, waiting)

    def reserve_room(self, item: Item, seen: Seen, more_bytes: int = 0) -> bool:
        """True if the state can hold this. If not the item waits, since it would be told at every look."""
        if self.seen.has_room(item.key, seen, more_bytes):
            return True
        self.tally.without_room += 1
        self.tally.wait()
        return False
