"""Merges calendars and finds the overlaps. Pure, and never quadratic in the number of events."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator

from ivy_heartbeat.checks.calendar.model import CalendarData, CalendarEvent


def merge(readings: list[CalendarData]) -> list[CalendarEvent]:
    """Each event once, by start, without the cancelled. Of two copies the later revision counts."""
    copies = [(source, event) for source, reading in enumerate(readings) for event in reading.events]
    copies.sort(key=lambda copy: (-copy[1].sequence, not copy[1].busy))
    seen: set[tuple[str, int | None]] = set()
    current = []
    for source, event in copies:
        if not event.uid or (event.uid, event.occurrence) not in seen:
            seen.add((event.uid, event.occurrence))
            if not event.cancelled:
                current.append((source, event))
    return sorted(_without_lookalikes(current), key=lambda event: (event.start, event.end, event.title))


def _without_lookalikes(copies: list[tuple[int, CalendarEvent]]) -> Iterator[CalendarEvent]:
    """Events that look alike are copies if they come from different sources, and a clash if from one."""
    in_source: Counter[object] = Counter()
    kept: Counter[object] = Counter()
    for source, event in sorted(copies, key=lambda copy: not copy[1].busy):
        look = (event.title.casefold(), event.start, event.end)
        in_source[source, look] += 1
        if in_source[source, look] > kept[look]:
            kept[look] += 1
            yield event


class Conflicts:
    def __init__(self, events: list[CalendarEvent]) -> None:
        """`events` are in order of start."""
        self._busy = [event for event in events if event.busy]
        starts = [event.start for event in self._busy]
        # An event overlaps all that come after it, up to this index.
        self._reach = [bisect_left(starts, event.end) for event in self._busy]
        self.count = sum(reach - index - 1 for index, reach in enumerate(self._reach))

    def pairs(self) -> Iterator[tuple[CalendarEvent, CalendarEvent]]:
        for index, reach in enumerate(self._reach):
            for other in range(index + 1, reach):
                yield self._busy[index], self._busy[other]

    def causes(self) -> dict[str, tuple[CalendarEvent, CalendarEvent]]:
        """One for each event that clashes, with a pair that it is in.

        A new pair needs a new or moved event, so these tell news as well as the pairs would, and are far
        fewer. They leave out the UID, which some feeds make up afresh for each download.
        """
        causes = {}
        repeats: Counter[str] = Counter()
        longest = 0  # of the events so far, the one that ends last
        for index, event in enumerate(self._busy):
            if longest < index < self._reach[longest]:
                pair = (self._busy[longest], event)
            elif index + 1 < self._reach[index]:
                pair = (event, self._busy[index + 1])
            else:
                pair = None
            if pair:
                repeats[look := f"{event.start} {event.end} {event.title.casefold()}"] += 1
                causes[f"{repeats[look]} {look}"] = pair
            if event.end > self._busy[longest].end:
                longest = index
        return causes
