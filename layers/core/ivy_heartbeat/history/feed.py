"""What has happened since a reader last asked: the steps of incidents, and the findings of watches."""

import re
from dataclasses import dataclass

from ivy_heartbeat.blackboard.board import Blackboard
from ivy_heartbeat.model.clock import DAY, MINUTE
from ivy_heartbeat.model.errors import InvalidInput
from ivy_heartbeat.model.finding import Findings
from ivy_heartbeat.model.history import IncidentEntry
from ivy_heartbeat.model.record import time_key

# A record can be committed, or reach an index, after one with a later id. So each call looks this far back
# again, and the cursor names the records of that time which the reader already has.
_OVERLAP = MINUTE
_MAX_SEEN = 40
_MARK_LENGTH = 8  # the end of an id is random
_CURSOR = re.compile(r"\d{13}(-[0-9a-f]+)?(\.[0-9a-f]{8})*")


@dataclass(frozen=True)
class Feed:
    items: list[IncidentEntry | Findings]  # oldest first
    cursor: str
    has_more: bool


def changes_since(board: Blackboard, cursor: str | None, limit: int = 100) -> Feed:
    """Gives each change once to a reader who passes the cursor on. With none, it starts a day ago."""
    now = board.clock()
    if cursor and not _CURSOR.fullmatch(cursor):
        raise InvalidInput("this is not a cursor that was given out. Pass it on unchanged, or leave it out")
    start, *seen = (cursor or time_key(now - DAY)).split(".")
    end, most = time_key(now + 1), limit + len(seen) + 1
    start = min(start, end)  # the cursor may be from a clock that was ahead
    found: list[IncidentEntry | Findings] = [
        *board.incident_entries.between(start, end, most),
        *board.findings.between(start, end, most),
    ]
    found.sort(key=lambda record: record.id)
    new = [record for record in found if record.id[-_MARK_LENGTH:] not in seen]
    has_more = len(new) > limit
    given = [record.id for record in found if not has_more or record.id < new[limit].id]
    start = max(start, min(time_key(now - _OVERLAP), new[limit].id if has_more else end))
    recent = [id for id in given if id >= start]
    if len(recent) > _MAX_SEEN:
        start, recent = recent[-_MAX_SEEN], recent[-_MAX_SEEN:]
    # Records past the end of this page may have been given before, and must stay marked.
    recent += [each.id for each in found[len(given) :] if each.id[-_MARK_LENGTH:] in seen]
    return Feed(new[:limit], ".".join([start, *(id[-_MARK_LENGTH:] for id in recent)]), has_more)
