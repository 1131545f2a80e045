"""Merges calendars and finds the overlaps. Pure, and never quadratic in the number of events."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator

from ivy_heartbeat.checks.calendar.model import CalendarData, CalendarEvent
from ivy_heartbeat.checks.calendar.placeholders import is_placeholder
from ivy_heartbeat.model.text import caseless


def merge(calendars: list[CalendarData]) -> list[CalendarEvent]:
    """Gives the events in order of start, without duplicates and cancelled ones.

    Where two copies of an event differ, the one with the higher SEQUENCE is used.
    """
    copies = [(source, event) for source, calendar in enumerate(calendars) for event in calendar.events]
    copies.sort(key=lambda copy: (-copy[1].sequence, not copy[1].busy))
    seen: set[tuple[str, int | None]] = set()
    current = []
    for source, event in copies:
        if not event.uid or (event.uid, event.occurrence) not in seen:
            seen.add((event.uid, event.occurrence))
            if not event.cancelled:
                current.append((source, event))
    return sorted(
        _without_copies_across_calendars(current), key=lambda event: (event.start, event.end, event.title)
    )


def _without_copies_across_calendars(copies: list[tuple[int, CalendarEvent]]) -> Iterator[CalendarEvent]:
    """Drops events that have the same title and times as one in another calendar.

    Two such events in the same calendar are both kept, and so conflict. So are two with a title like "Busy",
    which is no sign that they are the same.
    """
    in_source: Counter[object] = Counter()
    kept: Counter[object] = Counter()
    for source, event in sorted(copies, key=lambda copy: not copy[1].busy):
        only_in = source if is_placeholder(event.title) else None
        identity = (caseless(event.title), event.start, event.end, only_in)
        in_source[source, identity] += 1
        if in_source[source, identity] > kept[identity]:
            kept[identity] += 1
            yield event


class Conflicts:
    def __init__(self, events: list[CalendarEvent]) -> None:
        """Finds the overlaps among `events`, which must be in order of start."""
        self._busy = [event for event in events if event.busy]
        starts = [event.start for event in self._busy]
        # For each event, the index of the first later event that it does not overlap.
        self._overlap_ends = [bisect_left(starts, event.end) for event in self._busy]
        self.count = sum(overlap_end - index - 1 for index, overlap_end in enumerate(self._overlap_ends))

    def pairs(self) -> Iterator[tuple[CalendarEvent, CalendarEvent]]:
        for index, overlap_end in enumerate(self._overlap_ends):
            for other in range(index + 1, overlap_end):
                yield self._busy[index], self._busy[other]

    def causes(self) -> dict[str, tuple[CalendarEvent, CalendarEvent]]:
        """Gives a cause for each event that clashes, mapped to one pair that the event is in.

        Causes are for events, not pairs, because there are far fewer events and every new pair has a new or
        moved event. They leave out the UID, which some feeds change with each download.
        """
        causes = {}
        repeats: Counter[str] = Counter()
        ends_last = 0  # an index, among the events seen so far
        for index, event in enumerate(self._busy):
            if ends_last < index < self._overlap_ends[ends_last]:
                pair = (self._busy[ends_last], event)
            elif index + 1 < self._overlap_ends[index]:
                pair = (event, self._busy[index + 1])
            else:
                pair = None
            if pair:
                repeats[identity := f"{event.start} {event.end} {event.title.casefold()}"] += 1
                causes[f"{repeats[identity]} {identity}"] = pair
            if event.end > self._busy[ends_last].end:
                ends_last = index
        return causes
