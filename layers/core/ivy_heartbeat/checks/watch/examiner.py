"""What the two ways of examining items share: as a whole, or by the lines that were added."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Literal

from ivy_heartbeat.checks.base import CheckContext
from ivy_heartbeat.checks.watch.asking import Asker
from ivy_heartbeat.checks.watch.config import WatchConfig
from ivy_heartbeat.checks.watch.evidence import Evidence, TextRules
from ivy_heartbeat.checks.watch.items import Item, Listing
from ivy_heartbeat.checks.watch.state import Seen, SeenItems
from ivy_heartbeat.checks.watch.tally import Tally
from ivy_heartbeat.model.structs import replace

MAX_REMEMBERED_LINES = 5000  # of one item
_LINES_IN_ALL = 10_000
_MAX_ITEMS_WITH_LINES = 500

Change = Literal["baseline", "new", "changed", "due again", "unchanged"]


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

    def remembered(self, item: Item) -> Seen:
        return self.seen.get(item.key) if item.key in self.seen else Seen(alias=item.alias)

    def postpone(self, item: Item, title: str = "") -> None:
        """Leaves an item for a later look."""
        waiting = replace(self.remembered(item), waits=1)
        if self.reserve_room(item, waiting):
            self.tally.wait(title)
            if item.key in self.seen or not self.is_baseline:
                self.seen.put(item.key, waiting)

    def reserve_room(self, item: Item, seen: Seen, more_bytes: int = 0) -> bool:
        """True if the state can hold this. If not the item waits, since it would be told at every look."""
        if self.seen.has_room(item.key, seen, more_bytes):
            return True
        self.tally.without_room += 1
        self.tally.wait()
        return False
