"""One look at a watch's source: read its items, compare them with the last look, and settle the changes.

`WholeItems` or `AddedLines` compares and settles one item at a time, and only gives values back. This module
puts the items in order, and alone keeps what is remembered. `report.py` makes a result of the `Look`.
"""

import logging
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial

from ivy_heartbeat.checks.base import CheckContext
from ivy_heartbeat.model.clock import MINUTE
from ivy_heartbeat.model.errors import IvyError, raise_if_out_of_resources
from ivy_heartbeat.model.job import Finding
from ivy_heartbeat.model.record import Frozen, replace
from ivy_heartbeat.model.text import counted
from ivy_heartbeat.watches.added_lines import AddedLines, follow_rotations
from ivy_heartbeat.watches.config import WatchConfig
from ivy_heartbeat.watches.edits import starting_state
from ivy_heartbeat.watches.evidence import Evidence, TextRules
from ivy_heartbeat.watches.items import MIN_TURNOVER, NO_OVERLAP, Gone, Hints, Item, Unreadable
from ivy_heartbeat.watches.judge import Calls, Judge, Shortage, seconds_left
from ivy_heartbeat.watches.sources import list_items
from ivy_heartbeat.watches.state import Answer, Seen, SeenItems, Wait, WatchState
from ivy_heartbeat.watches.steps import Change, Doubt, NoRoom, Reading, Tally, Turn
from ivy_heartbeat.watches.whole_items import WholeItems

MAX_FINDINGS = 50  # of one look, since each notice holds them all
_NEW, _WAITED, _RECHECK = range(3)  # the ranks of the queue

# A preview is shown how each item has changed, with a function that reads it.
Observer = Callable[[Change, Callable[[], Evidence]], object]

logger = logging.getLogger(__name__)


class Look(Frozen):
    """What a look has found. Nothing is stored yet: `state` goes into the commit of the result."""

    state: WatchState
    tally: Tally
    calls: Calls
    last_read_at: int
    backlog_grew: bool
    failure: IvyError | None  # why the source could not be read

    @property
    def waiting_for(self) -> Shortage:
        if self.tally.without_room and self.tally.without_room == self.tally.waiting:
            return Shortage.ROOM
        return self.calls.stopped_by or Shortage.TIME


def take_look(config: WatchConfig, context: CheckContext, judge: Judge, show: Observer | None = None) -> Look:
    """Whatever was settled before a source fails is kept, and the rest stays as it was."""
    state, items = starting_state(config, context.task, WatchState.decode(context.state))
    seen, read_at = SeenItems(items), last_read_at(state, context)
    labels = {key: each.label for key, each in seen.waiting().items()}
    is_baseline = config.starts_silently and not state.started
    steps_class = AddedLines if config.follows_lines else WholeItems
    tally, backlog_grew, failure = Tally(items=state.item_count), False, None
    try:
        with ExitStack() as connections:
            hints = Hints(seen, labels, read_at, state.behind_since or read_at, bool(show), connections)
            listing = list_items(config, context, hints)
            rules = TextRules(config, context.secrets, len(listing.items))
            steps = steps_class(config, context, rules, listing, read_at)
            tally = _match_listing(steps, state, seen)
            state.destination = listing.destination
            walk = _Walk(steps, judge, seen, tally, is_baseline)
            queue, backlog_grew = _in_order(walk.compare(show), config)
            logger.debug("%d items of %r need attention", len(queue), context.task.name)
            for place in queue:
                walk.settle(place.item, in_backlog=place.in_backlog)
            state.started |= not is_baseline or tally.waiting == tally.without_room
    except IvyError as error:
        raise_if_out_of_resources(error)
        failure, tally.waiting = error, len(seen.waiting())
        tally.unreadable.insert(0, str(error))
    state.items, state.labels = seen.encode()
    return Look(state, tally, judge.calls, read_at, backlog_grew, failure)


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


def _match_listing(reading: Reading, last: WatchState, seen: SeenItems) -> Tally:
    """Matches the listed items with those remembered, and says what was missed since the last look."""
    listing, items = reading.listing, reading.listing.items
    tally = Tally(items=len(items), unreadable=[*listing.problems], remarks=[*listing.remarks])
    # Where a page leads at the first look is taken as intended.
    if listing.redirect and last.destination not in ("", listing.destination):
        redirect = reading.rules.evidence(listing.redirect)
        tally.add(Tally(findings=[redirect.finding(reading.rules.excerpt(redirect.lines))], warnings=1))
    displaced = seen.recognise(items)
    is_as_full = last.started and MIN_TURNOVER <= last.item_count <= len(items)
    if reading.config.feed and is_as_full and not any(item.key in seen for item in items):
        tally.gaps.append(f"The feed {NO_OVERLAP}")
    if reading.config.follows_lines:
        follow_rotations(items, seen)
    if not listing.problems:
        _note_departures(reading, displaced if listing.may_return else [], seen, tally)
    return tally


def _note_departures(reading: Reading, displaced: list[Seen], remembered: SeenItems, tally: Tally) -> None:
    """Names the items that have left before their turn came. Those that cannot be named are counted."""
    listing, unnamed = reading.listing, 0
    listed = {item.key for item in listing.items}
    left = [(key, seen) for key, seen in remembered.present().items() if key not in listed]
    for key, seen in [*(("", seen) for seen in displaced), *left]:
        has_waited = seen.waits in (Wait.IN_QUEUE, Wait.IN_BACKLOG)
        could_be_news = reading.config.tells_each_change or seen.answer not in (Answer.YES, Answer.TOLD)
        if has_waited and could_be_news and key not in listing.read_by_user:
            if seen.label and len(tally.findings) < MAX_FINDINGS:
                tally.give_up(Finding(title=seen.label[0], link=seen.label[1]), Doubt.LEFT)
            elif seen.label and key and seen.waits != Wait.IN_BACKLOG:
                tally.waiting += 1  # for room in the next look's notice
                continue
            else:
                unnamed += 1
        if key and listing.may_return and seen.digest:
            remembered.put(key, replace(seen, left_minute=reading.context.now // MINUTE, label=None))
        else:
            remembered.forget(key)
    if unnamed:
        tally.give_up(Finding(title=counted(unnamed, "item")), Doubt.LEFT)


class _Place(Frozen):
    """An item's place in the queue of a look."""

    item: Item
    rank: int
    judged_minute: int
    in_backlog: bool


def _in_order(queue: list[_Place], config: WatchConfig) -> tuple[list[_Place], bool]:
    """Sorts by rank, then the longest unjudged first, with a backlog last. Also says if the backlog grew.

    New items rank first, then those that have waited, then rechecks. If a day's calls would not get through a
    rank, all of it becomes backlog, so that a flood does not hold up the items that come after it.
    """
    ranks = sorted(place.rank for place in queue if not place.in_backlog)
    flooded = ranks[config.daily_calls :] if config.ask else []
    if flooded or any(place.in_backlog for place in queue):
        first_rank = min(flooded, default=_RECHECK)  # rechecks must not go before a backlog
        queue = [replace(place, in_backlog=place.in_backlog or place.rank >= first_rank) for place in queue]
        queue = queue[::-1] if config.mail else queue  # the newest mail first
    return sorted(queue, key=lambda place: (place.in_backlog, place.rank, place.judged_minute)), bool(flooded)


class _Walk(Frozen):
    """Takes the listed items through the steps, and enters what comes of them in `seen` and `tally`."""

    steps: WholeItems | AddedLines
    judge: Judge
    seen: SeenItems
    tally: Tally
    is_baseline: bool  # items that are not remembered yet are neither judged nor told

    def compare(self, show: Observer | None) -> list[_Place]:
        """Gives a place in the queue to each item that needs attention."""
        queue = []
        # If time runs out, the items that were not reached come first at the next look.
        for item in sorted(self.steps.listing.items, key=lambda item: not self.seen.get(item.key).waits):
            try:
                if self._is_out_of_time:
                    self._postpone(item)
                elif place := self._compare(item, show):
                    queue.append(place)
            except (Gone, Unreadable, NoRoom) as error:
                self._set_aside(error)
        return queue

    def _compare(self, item: Item, show: Observer | None) -> _Place | None:
        change: Change = "baseline" if self._joins_baseline(item) else "new"
        seen = before = self.seen.get(item.key)
        if item.key in self.seen:
            change, seen = self.steps.compare(item, before)
        if show:
            show(change, partial(self.steps.sample, item, seen if change == "changed" else None))
        if seen.left_minute:  # it is back. With another text, it is taken to be another item
            answer = Answer.NO if change == "changed" and seen.answer == Answer.YES else seen.answer
            self.seen.put(item.key, replace(seen, left_minute=0, answer=answer))
        elif seen is not before and seen.size() <= self.seen.room_for(item.key):
            self.seen.put(item.key, seen)
        if change == "unchanged":
            return None
        rank = _RECHECK if change == "due again" else _WAITED if seen.waits else _NEW
        return _Place(item, rank, seen.judged_minute, seen.waits == Wait.IN_BACKLOG)

    def settle(self, item: Item, *, in_backlog: bool) -> None:
        """Deals with an item that needs attention, or leaves it waiting."""
        seen, is_baseline = self.seen.get(item.key, item.alias), self._joins_baseline(item)
        max_findings = MAX_FINDINGS - len(self.tally.findings)
        # Reading a mail is costly, and needless if it could then only wait for the model.
        needs_model = self.steps.listing.never_change and (seen.waits or not self.steps.config.contains)
        would_wait = needs_model and self.judge.calls.stopped_by and not is_baseline
        try:
            if max_findings <= 0 or self._is_out_of_time or would_wait:
                self._postpone(item)
            else:
                ask, room = partial(self.judge.ask, in_backlog=in_backlog), self.seen.room_for(item.key)
                seen, tally = self.steps.settle(Turn(item, seen, is_baseline, room, max_findings, ask))
                self.seen.put(item.key, seen)
                self.tally.add(tally)
        except (Gone, Unreadable, NoRoom) as error:
            self._set_aside(error)
        if (seen := self.seen.get(item.key)).waits:
            waits = Wait.IN_BACKLOG if in_backlog else Wait.IN_QUEUE
            self.seen.put(item.key, replace(seen, waits=waits, label=seen.label or self._label(item)))

    def _postpone(self, item: Item) -> None:
        seen = self.seen.get(item.key, item.alias)
        seen = seen if seen.waits == Wait.IN_BACKLOG else replace(seen, waits=Wait.IN_QUEUE)
        if seen.size() > self.seen.room_for(item.key):
            raise NoRoom
        self.tally.waiting += 1
        if not self._joins_baseline(item):
            self.seen.put(item.key, seen)

    def _set_aside(self, error: Exception) -> None:
        """Counts an item that cannot be dealt with, so that it holds up no other."""
        if isinstance(error, Gone):
            self.tally.items -= 1
        elif isinstance(error, NoRoom):
            self.tally.add(Tally(waiting=1, without_room=1))
        else:
            self.tally.unreadable.append(str(error))

    def _label(self, item: Item) -> tuple[str, str] | None:
        if item.title:
            return self.steps.rules.title(item.title), ""
        try:
            finding = self.steps.rules.evidence(replace(item.read(), text="")).finding("")
        except (Gone, Unreadable):
            return None
        return finding.title, finding.link

    def _joins_baseline(self, item: Item) -> bool:
        return self.is_baseline and item.key not in self.seen and not item.is_news

    @property
    def _is_out_of_time(self) -> bool:
        return self.judge.calls.stopped_by is Shortage.TIME or seconds_left(self.steps.context.deadline) <= 0
