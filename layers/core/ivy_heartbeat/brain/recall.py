"""Finds the knowledge and taught memories that bear on a text, best first. It writes nothing."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import partial
from itertools import islice
from os.path import commonprefix

from ivy_heartbeat.blackboard.board import Blackboard
from ivy_heartbeat.blackboard.records import every_record
from ivy_heartbeat.model.brain import Knowledge, Memory
from ivy_heartbeat.model.text import plain_words

MAX_TERMS = 200
_OTHER_FORM = 0.6  # how much "peanut" counts for "peanuts"
_ONE_CHARACTER = 0.3  # how much one Chinese character counts, out of several that stand together
_LENGTH_PENALTY = 0.3  # how much a long entry is marked down: it holds more words by chance

_CHINESE = "\u3400-\u9fff\U00020000-\U0003134f"
# Thai, Lao, Burmese, Khmer and Japanese have no spaces between words either. Korean joins particles to them.
_UNSPACED = f"\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\uac00-\ud7a3{_CHINESE}"
_UNSPACED_RUN = re.compile(f"[{_UNSPACED}]+")
# Letters and digits, with the vowel signs and accents that `\w` leaves out. Or else one emoji.
_WORD = re.compile(r"(?:[^\W_]|[\u0300-\u1fff])+[+#]*|[\u2600-\u27bf\U0001f300-\U0001faff]")
_CHINESE_CHARACTER = re.compile(f"[{_CHINESE}]")
STOP_WORDS = frozenset(
    plain_words(
        "about all am an and any are as at be been but by can could did do does don for from had has have he "
        "her him his how if in is it its ll me my no not of on or our re she should so that the their them "
        "than then there these they this those to up us ve was we were what when where which who why will "
        "with would you your"
    )
)


class QueryTerms:
    """The first `MAX_TERMS` terms of a query.

    A term is a word or, in a script without spaces, a few characters that stand together.
    """

    def __init__(self, query: str) -> None:
        plain = " ".join(plain_words(query))
        self._pieces = dict(islice(pieces_of(plain), MAX_TERMS))
        words = list(dict.fromkeys(words_of(plain)))
        if len(words) > 1 or self._pieces:  # a word that is asked for alone is meant, like the name Will
            words = [word for word in words if word not in STOP_WORDS and (word[1:] or not word.isalpha())]
        self._words_by_start: dict[str, list[str]] = defaultdict(list)
        for word in words[:MAX_TERMS]:
            self._words_by_start[word[:3]].append(word)

    @property
    def is_empty(self) -> bool:
        return not (self._pieces or self._words_by_start)

    def found_in(self, text: str) -> dict[str, float]:
        """Gives the terms that the text holds, each with how well it matches: 1 if exactly."""
        plain = " ".join(plain_words(text))
        found = {piece: strength for piece, strength in self._pieces.items() if piece in plain}
        for word in set(words_of(plain)):
            for term in self._words_by_start.get(word[:3], ()):
                if word == term:
                    found[term] = 1
                elif _are_forms_of_one_word(word, term):
                    found.setdefault(term, _OTHER_FORM)
        return found


def words_of(plain: str) -> list[str]:
    return _WORD.findall(plain if plain.isascii() else _UNSPACED_RUN.sub(" ", plain))


def pieces_of(plain: str) -> Iterator[tuple[str, float]]:
    """Gives the overlapping pieces of the text that has no spaces, each with how much it counts."""
    for run in _UNSPACED_RUN.findall(plain):
        # Where a character is one letter and not a syllable, two of them say too little.
        size = 4 if run[0] < "\u3040" else 2
        for start in range(max(1, len(run) - size + 1)):
            yield run[start : start + size], 1
        if len(run) > 1:
            yield from ((character, _ONE_CHARACTER) for character in _CHINESE_CHARACTER.findall(run))


def stem(word: str) -> str:
    """Takes off an English ending, so that "runs" and "running" are the same as "run"."""
    return re.sub(r"(?<=\w{3})(?:ing|ed|es|s|e)$", "", re.sub(r"(\w{2}(\w))\2(?=ing$|ed$)", r"\1", word))


def _are_forms_of_one_word(one: str, other: str) -> bool:
    """True if two words differ only by a short ending, like "allergy" and "allergic", in any language."""
    shorter, longer = sorted((one, other), key=len)
    shared = commonprefix([one, other])  # noqa: RUF071 (these are words, not paths)
    ending = longer[len(shared) :]
    if shared[-1:].isdigit() or any(map(str.isdigit, ending)):
        return False
    if stem(one) == stem(other):
        return shorter not in STOP_WORDS  # "not" is no form of "notes"
    return len(shared) >= (4 if shared == shorter else 5) and len(ending) <= 3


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
