"""One look at a watch's source: list its items, find those that changed, and deal with them."""

import logging
from collections.abc import Callable

from ivy_heartbeat.checks.base import CheckContext
from ivy_heartbeat.checks.watch.added_lines import AddedLines
from ivy_heartbeat.checks.watch.asking import Asker, Shortage, seconds_left
from ivy_heartbeat.checks.watch.config import WatchConfig
from ivy_heartbeat.checks.watch.edits import state_under
from ivy_heartbeat.checks.watch.evidence import TextRules
from ivy_heartbeat.checks.watch.examiner import Change, Examiner
from ivy_heartbeat.checks.watch.items import Gone, Hints, Item, Listing, Unreadable
from ivy_heartbeat.checks.watch.sources import open_source
from ivy_heartbeat.checks.watch.state import NO, YES, SeenItems, WatchState
from ivy_heartbeat.checks.watch.tally import Tally
from ivy_heartbeat.checks.watch.whole_items import WholeItems
from ivy_heartbeat.model.clock import MINUTE
from ivy_heartbeat.model.errors import IvyError, raise_if_out_of_resources
from ivy_heartbeat.model.structs import replace

Observer = Callable[[Examiner, Item, Change], object]

logger = logging.getLogger(__name__)


class Look:
    """Runs once. It stores nothing itself: `state` goes into the commit of the result and its notice."""

    def __init__(
        self, config: WatchConfig, context: CheckContext, asker: Asker, observer: Observer | None = None
    ) -> None:
        self.config = config
        self.context = context
        self.asker = asker
        self.state = state_under(config, context.task, WatchState.decode(context.state))
        self.tally = Tally(items=self.state.item_count)
        self._seen = SeenItems(self.state.items)
        self._observer = observer  # of a preview; it is shown each item before it is dealt with

    def run(self) -> None:
        """Whatever was dealt with before a source fails is kept, and the rest stays as it was."""
        hints = Hints(self._seen, self.state.behind_since, is_preview=self._observer is not None)
        try:
            with open_source(self.config, self.context, hints) as listing:
                self._go_through(listing)
        except IvyError as error:
            raise_if_out_of_resources(error)
            for phrase in getattr(error, "own_words", ()):
                self.context.secrets.own_words(phrase)
            self.tally.unreadable.insert(0, str(error))
            self.tally.waiting = sum(seen.waits for seen in self._seen.all().values() if not seen.left_minute)
        self.state.items = self._seen.encode()

    @property
    def waiting_for(self) -> Shortage:
        if self.tally.without_room and self.tally.without_room == self.tally.waiting:
            return Shortage.ROOM
        return self.asker.stopped_by or Shortage.TIME

    def _go_through(self, listing: Listing) -> None:
        self.tally.items = len(listing.items)
        self.tally.unreadable += listing.problems
        self._seen.recognise(listing.items)
        examiner = self._examiner(listing)
        if not listing.problems:
            self._note_departures(listing)

        to_examine = self._find_changes(examiner, listing.items)
        logger.debug("%d items of %r need attention", len(to_examine), self.context.task.name)
        for item in to_examine:
            if self.tally.is_full or self._is_out_of_time:
                examiner.postpone(item)
            else:
                self._attempt(examiner.examine, item)
        self.state.started |= not examiner.is_baseline or self.tally.waiting == self.tally.without_room

    def _examiner(self, listing: Listing) -> Examiner:
        config = self.config
        examiner = (AddedLines if config.follows_lines else WholeItems)(
            config,
            self.context,
            TextRules(config, self.context.secrets),
            self.asker,
            self._seen,
            self.tally,
            listing,
            is_baseline=config.starts_silently and not self.state.started,
        )
        if isinstance(examiner, AddedLines):
            examiner.follow_rotations()
        return examiner

    def _find_changes(self, examiner: Examiner, items: list[Item]) -> list[Item]:
        """Gives the items that need attention: changes before rechecks, and the longest unjudged first.

        In that order, a shortage of calls starves no item.
        """
        changes: list[tuple[bool, int, Item]] = []

        def note_change(item: Item) -> None:
            change = examiner.change(item)
            if self._observer:
                self._observer(examiner, item, change)
            seen = self._seen.get(item.key)
            if seen.left_minute:  # it is back. With another text, it is taken to be another item
                answer = NO if change == "changed" and seen.answer == YES else seen.answer
                self._seen.put(item.key, replace(seen, left_minute=0, answer=answer))
            if change != "unchanged":
                changes.append((change == "due again", seen.judged_minute, item))

        # If time runs out, the items that were not reached come first at the next look.
        for item in sorted(items, key=lambda item: not self._seen.get(item.key).waits):
            if self._is_out_of_time:
                examiner.postpone(item)
            else:
                self._attempt(note_change, item)
        return [item for *_, item in sorted(changes, key=lambda change: change[:2])]

    def _note_departures(self, listing: Listing) -> None:
        present = {item.key for item in listing.items}
        for key, seen in self._seen.all().items():
            if key in present or seen.left_minute:
                continue
            # A mail leaves because the user has read it, so nothing is lost.
            self.tally.lost += bool(seen.waits and not listing.never_change)
            if listing.may_return and seen.digest:
                self._seen.put(key, replace(seen, left_minute=self.context.now // MINUTE))
            else:
                self._seen.forget(key)

    def _attempt(self, step: Callable[[Item], object], item: Item) -> None:
        """An item that cannot be read holds up no other."""
        try:
            step(item)
        except Gone:
            self.tally.items -= 1
        except Unreadable as error:
            self.tally.unreadable.append(str(error))

    @property
    def _is_out_of_time(self) -> bool:
        return self.asker.stopped_by is Shortage.TIME or seconds_left(self.context.deadline) <= 0
