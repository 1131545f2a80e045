"""Finds the knowledge and taught memories that bear on a text, best first. It writes nothing."""

import math
from collections import Counter
from functools import partial

from ivy_heartbeat.blackboard.board import Blackboard
from ivy_heartbeat.blackboard.paging import every_record
from ivy_heartbeat.brain.query_terms import QueryTerms
from ivy_heartbeat.model.brain import Knowledge, Memory

# How much a long entry is marked down: it holds more words by chance.
_LENGTH_PENALTY = 0.3


def recall(
    board: Blackboard, query: str, limit: int = 5, *, with_primary: bool = False
) -> list[Knowledge | Memory]:
    """Gives the entries that share the rarest words with the query, weighed by confidence or importance.

    It reads every entry. It leaves out routine memories, knowledge with a confidence of 0 and, unless
    `with_primary` is set, the PRIMARY entries. Among equals, the newest comes first.
    """
    terms = QueryTerms(query)
    if terms.is_empty:
        return []
    knowledge = every_record(board.knowledge.page)
    entries: list[Knowledge | Memory] = [
        *(entry for entry in knowledge if entry.confidence and (with_primary or not entry.primary)),
        *every_record(partial(board.memories.page, routine=False)),
    ]
    matches = [(entry, found) for entry in entries if (found := terms.found_in(_text(entry)))]
    if not matches:
        return []
    entries_with = Counter(term for _, found in matches for term in found)
    usual_length = sum(len(entry.content) for entry in entries) / len(entries) or 1
    now = board.clock()

    def rank(entry: Knowledge | Memory, found: dict[str, float]) -> tuple[float, int]:
        rarity = math.fsum(
            strength * math.log(1 + len(entries) / entries_with[term]) for term, strength in found.items()
        )
        length = max(1.0, len(entry.content) / usual_length)
        return _weight(entry, now) * rarity / (1 + _LENGTH_PENALTY * math.log(length)), entry.created_at

    return [entry for entry, _ in sorted(matches, key=lambda match: rank(*match), reverse=True)[:limit]]


def _weight(entry: Knowledge | Memory, now: int) -> float:
    return entry.confidence if isinstance(entry, Knowledge) else (1 + entry.importance_at(now)) / 2


def _text(entry: Knowledge | Memory) -> str:
    return f"{entry.topic}\n{entry.content}" if isinstance(entry, Knowledge) else entry.content
