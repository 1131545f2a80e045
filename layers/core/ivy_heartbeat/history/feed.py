"""What has happened since a reader last asked: the steps of incidents, and the findings of watches."""

import heapq
import re
import zlib
from collections.abc import Callable, Iterator, Sequence

from ivy_heartbeat.blackboard.board import Blackboard
from ivy_heartbeat.blackboard.history import RETENTION
from ivy_heartbeat.model.clock import DAY, MINUTE, SECOND
from ivy_heartbeat.model.errors import InvalidInput
from ivy_heartbeat.model.finding import Findings
from ivy_heartbeat.model.history import IncidentEntry
from ivy_heartbeat.model.record import time_key, time_of_id
from ivy_heartbeat.model.structs import Frozen

# A record can be committed, or reach an index, after one with a later id. So each call looks this far back
# again, and the cursor has a mark for each record of that time which the reader already has.
_OVERLAP = 5 * MINUTE
_READ_AT_ONCE = 100
_ID_END = 7  # this many characters at the end of an id are random
_MAX_OFFSET = 0xFFF
_CURSOR = re.compile(r"(\d{13}(?:-[0-9a-f]{14})?)((?:\.[0-9a-f]{10})*)_([0-9a-f]{4})", re.ASCII)

Change = IncidentEntry | Findings
_Mark = tuple[int, str]  # the second of a record's id, and the end of that id


class Feed(Frozen):
    items: list[Change]  # oldest first
    cursor: str
    has_more: bool


def changes_since(board: Blackboard, cursor: str | None, limit: int = 100) -> Feed:
    """Gives each change once to a reader who passes the cursor on. With none, it starts a day ago.

    Each finding counts towards `limit`, but the findings of one look are never split.
    """
    now = board.clock()
    start, seen = _read_cursor(cursor) if cursor else (time_key(now - DAY), set())
    end = time_key(now + 1)
    start = min(max(start, time_key(max(0, now - RETENTION))), end)  # its clock may have been ahead
    next_start = max(start, time_key(now - _OVERLAP))
    sources = (
        _in_order(board.incident_entries.between, start, end),
        _in_order(board.findings.between, start, end),
    )
    items: list[Change] = []
    size = 0
    for change in heapq.merge(*sources, key=lambda change: change.id):
        if _mark(change.id) in seen:
            continue
        if size >= limit:
            return Feed(items, _write_cursor(min(next_start, change.id), seen), has_more=True)
        items.append(change)
        seen.add(_mark(change.id))
        size += len(change.items) if isinstance(change, Findings) else 1
    return Feed(items, _write_cursor(next_start, seen), has_more=False)


def _in_order(between: Callable[[str, str, int], Sequence[Change]], start: str, end: str) -> Iterator[Change]:
    # Only an empty page is the last: a short one may have had a damaged record left out.
    while page := between(start, end, _READ_AT_ONCE):
        yield from page
        start = page[-1].id + "~"


def _mark(id: str) -> _Mark:
    return time_of_id(id) // SECOND, id[-_ID_END:]


def _write_cursor(start: str, seen: set[_Mark]) -> str:
    """Writes where the next call starts, the marks from then on, and a check sum."""
    first = time_of_id(start) // SECOND
    marks = [
        f"{second - first:03x}{id_end}"
        for second, id_end in sorted(seen)
        if 0 <= second - first <= _MAX_OFFSET
    ]
    text = ".".join([start, *marks])
    return f"{text}_{_check_sum(text)}"


def _read_cursor(cursor: str) -> tuple[str, set[_Mark]]:
    found = _CURSOR.fullmatch(cursor.strip())
    if not found or found[3] != _check_sum(found[1] + found[2]):
        raise InvalidInput("this is not a cursor that was given out. Pass it on unchanged, or leave it out")
    first = time_of_id(found[1]) // SECOND
    return found[1], {(first + int(mark[:3], 16), mark[3:]) for mark in found[2].split(".")[1:]}


def _check_sum(text: str) -> str:
    """A model copies the cursor, and a slip in that must not lose changes unnoticed."""
    return f"{zlib.crc32(text.encode()) % 0x10000:04x}"
