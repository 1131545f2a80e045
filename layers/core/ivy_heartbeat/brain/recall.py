"""Finds the knowledge and taught memories that bear on a text, best first. It writes nothing."""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from typing import TypeVar

from ivy_heartbeat.blackboard.board import Blackboard
from ivy_heartbeat.blackboard.records import MAX_EXAMINED, Page
from ivy_heartbeat.model.brain import Knowledge, Memory
from ivy_heartbeat.model.search import fold

T = TypeVar("T")

_MAX_WORDS = 200  # how much of a query is used
# Chinese and Japanese have no spaces, so each two characters count as a word.
_WORD = re.compile(r"(?=([\u3040-\u30ff\u3400-\u9fff]{2}))|([^\W\u3040-\u30ff\u3400-\u9fff]{3,})")
_STOP_WORDS = frozenset(
    re.findall(
        r"\w+",
        "about all and any are been but can did for from had has have her his how its not our she that the "
        "their them then there they this was were what when where which who why will with would you your",
    )
)


def recall(board: Blackboard, query: str, limit: int = 5) -> list[Knowledge | Memory]:
    """Gives the entries that share the rarest words with the query, weighed by confidence or importance.

    It leaves out the PRIMARY entries, which are about the assistant, and routine memories.
    """
    wanted = set(_words(query)[:_MAX_WORDS])
    if not wanted:
        return []
    now = board.clock()
    entries: list[Knowledge | Memory] = [
        *(entry for entry in _every(board.knowledge.page) if entry.confidence and not entry.primary),
        *_every(partial(board.memories.page, routine=False)),
    ]
    shared = [(entry, words) for entry in entries if (words := wanted.intersection(_words(_text(entry))))]
    entries_with = Counter(word for _, words in shared for word in words)

    def relevance(entry: Knowledge | Memory, words: set[str]) -> float:
        weight = entry.confidence if isinstance(entry, Knowledge) else (1 + entry.importance_at(now)) / 2
        return weight * sum(math.log(1 + len(entries) / entries_with[word]) for word in sorted(words))

    return [entry for entry, _ in sorted(shared, key=lambda pair: relevance(*pair), reverse=True)[:limit]]


def _every(read: Callable[[int, str | None], Page[T]]) -> Iterator[T]:
    page = read(MAX_EXAMINED, None)
    yield from page.items
    while page.cursor:
        page = read(MAX_EXAMINED, page.cursor)
        yield from page.items


def _text(entry: Knowledge | Memory) -> str:
    return f"{entry.topic} {entry.content}" if isinstance(entry, Knowledge) else entry.content


def _words(text: str) -> list[str]:
    found = dict.fromkeys(pair or word for pair, word in _WORD.findall(fold(text)))
    return [word for word in found if word not in _STOP_WORDS]
