"""One look at a watch's source: read its items, compare them with the last look, and deal with changes."""

import logging
from collections.abc import Callable
from contextlib import suppress

from ivy_heartbeat.checks.base import CheckContext
from ivy_heartbeat.model.clock import MINUTE
from ivy_heartbeat.model.errors import IvyError, raise_if_out_of_resources
from ivy_heartbeat.model.job import Finding
from ivy_heartbeat.model.record import Frozen, replace
from ivy_heartbeat.model.text import counted
from ivy_heartbeat.watches.added_lines import AddedLines
from ivy_heartbeat.watches.config import WatchConfig
from ivy_heartbeat.watches.edits import state_under
from ivy_heartbeat.watches.evidence import TextRules
from ivy_heartbeat.watches.items import Gone, Hints, Item, Listing, Unreadable
from ivy_heartbeat.watches.judge import Asker, Shortage, seconds_left
from ivy_heartbeat.watches.sources import open_source
from ivy_heartbeat.watches.state import AFTER_EDIT, IN_BACKLOG, NO, TOLD, YES, Seen, SeenItems, WatchState
from ivy_heartbeat.watches.steps import MIN_TURNOVER, NO_OVERLAP, Change, Doubt, Examiner, Tally
from ivy_heartbeat.watches.whole_items import WholeItems

Observer = Callable[[Examiner, Item, Change], object]

logger = logging.getLogger(__name__)


class _Turn(Frozen):
    """An item's place in the queue of a look."""

    item: Item
    rank: int  # 0 if it is new or has changed, 1 if it has waited, 2 if it is only to be judged again
    judged_minute: int
    in_backlog: bool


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
        self.last_read_at = last_read_at(self.state, context)
        self.failure: IvyError | None = None  # why the source could not be read
        self._seen = SeenItems(self.state.items, self.state.labels)
        self._rules = TextRules(config, context.secrets)
        self._observer = observer  # of a preview; it is shown each item before it is dealt with

    def run(self) -> None:
        """Whatever was dealt with before a source fails is kept, and the rest stays as it was."""
        hints = Hints(
            remembered=self._seen,
            waiting={key: seen.label for key, seen in self._seen.waiting().items()},
            last_read_at=self.last_read_at,
            behind_since=self.state.behind_since or self.last_read_at,
            is_preview=self._observer is not None,
        )
        try:
            with open_source(self.config, self.context, hints) as listing:
                self._go_through(listing)
        except IvyError as error:
            raise_if_out_of_resources(error)
            for phrase in getattr(error, "own_words", ()):
                self.context.secrets.own_words(phrase)
            self.failure = error
            self.tally.unreadable.insert(0, str(error))
            self.tally.waiting = len(self._seen.waiting())
        self.state.items, self.state.labels = self._seen.encode()

    @property
    def waiting_for(self) -> Shortage:
        if self.tally.without_room and self.tally.without_room == self.tally.waiting:
            return Shortage.ROOM
        return self.asker.stopped_by or Shortage.TIME

    def _go_through(self, listing: Listing) -> None:
        self.tally.items = len(listing.items)
        self.tally.unreadable += listing.problems
        self.tally.remarks += listing.remarks
        self._note_destination(listing)
        displaced = self._seen.recognise(listing.items)
        if self.config.feed and self._is_all_new(listing.items):
            self.tally.gaps.append(f"The feed {NO_OVERLAP}")
        examiner = (AddedLines if self.config.follows_lines else WholeItems)(
            self.config,
            self.context,
            self._rules,
            self.asker,
            self._seen,
            self.tally,
            listing,
            is_baseline=self.config.starts_silently and not self.state.started,
            last_read_at=self.last_read_at,
        )
        if isinstance(examiner, AddedLines):
            examiner.follow_rotations()
        if not listing.problems:
            self._note_departures(listing, displaced if listing.may_return else [])
        queue = self._in_order(self._compare(examiner, listing.items))
        logger.debug("%d items of %r need attention", len(queue), self.context.task.name)
        for turn in queue:
            self._deal_with(examiner, turn)
        self.state.started |= not examiner.is_baseline or self.tally.waiting == self.tally.without_room

    def _is_all_new(self, items: list[Item]) -> bool:
        is_as_full = self.state.started and MIN_TURNOVER <= self.state.item_count <= len(items)
        return is_as_full and not any(item.key in self._seen for item in items)

    def _note_destination(self, listing: Listing) -> None:
        """Tells that a page has started to lead elsewhere. Where it leads at first is taken as intended."""
        if listing.redirect and self.state.destination not in ("", listing.destination):
            self.tally.warn(self._rules.finding(listing.redirect))
        self.state.destination = listing.destination

    def _note_departures(self, listing: Listing, displaced: list[Seen]) -> None:
        """Names the items that have left before their turn came. Those that cannot be named are counted."""
        present = {item.key for item in listing.items}
        left = {
            key: seen for key, seen in self._seen.all().items() if key not in present and not seen.left_minute
        }
        unnamed = 0
        for key, seen in [*(("", seen) for seen in displaced), *left.items()]:
            if self._is_owed(seen) and key not in listing.read_by_user:
                if seen.label and not self.tally.is_full:
                    title, link = seen.label
                    self.tally.give_up(Finding(title=title, link=link), Doubt.LEFT)
                elif seen.label and key and seen.waits != IN_BACKLOG:
                    self.tally.wait()  # for room in the next look's notice
                    continue
                else:
                    unnamed += 1
            if key and listing.may_return and seen.digest:
                self._seen.put(key, replace(seen, left_minute=self.context.now // MINUTE, label=None))
            else:
                self._seen.forget(key)
        if unnamed:
            self.tally.give_up(Finding(title=counted(unnamed, "item")), Doubt.LEFT)

    def _is_owed(self, seen: Seen) -> bool:
        """True if the item waits, and a verdict on it could still be a finding."""
        has_waited = seen.waits not in (0, AFTER_EDIT)
        return has_waited and (self.config.tells_each_change or seen.answer not in (YES, TOLD))

    def _compare(self, examiner: Examiner, items: list[Item]) -> list[_Turn]:
        """Gives a turn to each item that needs attention."""
        turns = []

        def compare(item: Item) -> None:
            change = examiner.change(item)
            if self._observer:
                self._observer(examiner, item, change)
            seen = self._seen.get(item.key)
            if seen.left_minute:  # it is back. With another text, it is taken to be another item
                answer = NO if change == "changed" and seen.answer == YES else seen.answer
                self._seen.put(item.key, replace(seen, left_minute=0, answer=answer))
            if change != "unchanged":
                rank = 2 if change == "due again" else bool(seen.waits)
                turns.append(_Turn(item, rank, seen.judged_minute, seen.waits == IN_BACKLOG))

        # If time runs out, the items that were not reached come first at the next look.
        for item in sorted(items, key=lambda item: not self._seen.get(item.key).waits):
            if self._is_out_of_time:
                examiner.postpone(item)
            else:
                self._attempt(compare, item)
        return turns

    def _in_order(self, turns: list[_Turn]) -> list[_Turn]:
        """Puts what is new first, and a backlog last. Within a rank, the longest unjudged item comes first.

        A rank joins the backlog if a day's calls would not reach its end. So a flood holds up no later item.
        """
        ranks = sorted(turn.rank for turn in turns if not turn.in_backlog)
        flooded = ranks[self.config.daily_calls :] if self.config.ask else []
        self.tally.backlog_grew = bool(flooded)
        if not flooded and not any(turn.in_backlog for turn in turns):
            return sorted(turns, key=lambda turn: (turn.rank, turn.judged_minute))
        first_rank = min(flooded, default=2)  # what has had a verdict must not starve what has had none
        turns = [replace(turn, in_backlog=turn.in_backlog or turn.rank >= first_rank) for turn in turns]
        newest_first = turns[::-1] if self.config.mail else turns
        return sorted(newest_first, key=lambda turn: (turn.in_backlog, turn.rank, turn.judged_minute))

    def _deal_with(self, examiner: Examiner, turn: _Turn) -> None:
        item = turn.item
        self.asker.is_on_backlog = turn.in_backlog
        if self.tally.is_full or self._is_out_of_time:
            examiner.postpone(item)
        else:
            self._attempt(examiner.examine, item)
        seen = self._seen.get(item.key)
        if seen.waits:
            seen = replace(seen, waits=IN_BACKLOG if turn.in_backlog else 1)
            with suppress(Gone, Unreadable):
                seen = replace(seen, label=seen.label or self._label(item))
            self._seen.put(item.key, seen)

    def _label(self, item: Item) -> tuple[str, str]:
        if item.title:
            return self._rules.title(item.title), ""
        finding = self._rules.finding(item.read())
        return finding.title, finding.link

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


def last_read_at(state: WatchState, context: CheckContext) -> int:
    """Gives the time from which this look must cover the source. For a first look that is the present.

    The time is not stored at each look, since that would cost a write. A run that failed may not have reached
    the source. Then the time of the state's last write serves, as the looks since then have found no change.
    """
    if not state.started or state.resting_under or not context.stored_state:
        return context.now
    last_run = context.task.state
    passed_at = last_run.last_run_at if last_run.last_status == "ok" else None
    return min(context.now, state.read_until or max(context.stored_state.written_at, passed_at or 0))
