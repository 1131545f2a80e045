"""Splits a query into terms, and finds which of them a text holds. Pure."""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import islice
from os.path import commonprefix

from ivy_heartbeat.model.search import plain_words

MAX_TERMS = 200
_OTHER_FORM = 0.6  # how much "peanut" counts for "peanuts"
_ONE_CHARACTER = 0.3  # how much one Chinese character counts, out of several that stand together

_CHINESE = "\u3400-\u9fff\U00020000-\U0003134f"
# Thai, Lao, Burmese, Khmer and Japanese have no spaces between words either. Korean joins particles to them.
_UNSPACED = f"\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\uac00-\ud7a3{_CHINESE}"
_UNSPACED_RUN = re.compile(f"[{_UNSPACED}]+")
# Letters and digits, with the vowel signs and accents that `\w` leaves out. Or else one emoji.
_WORD = re.compile(r"(?:[^\W_]|[\u0300-\u1fff])+[+#]*|[\u2600-\u27bf\U0001f300-\U0001faff]")
_CHINESE_CHARACTER = re.compile(f"[{_CHINESE}]")
_ENDINGS = ("s", "es", "ed", "ing")
_STOP_WORDS = frozenset(
    plain_words(
        "about all am an and any are as at be been but by can could did do does don for from had has have he "
        "her him his how if in is it its ll me my no not of on or our re she should so that the their them "
        "then there they this to up us ve was we were what when where which who why will with would you your"
    )
)


class QueryTerms:
    """The first `MAX_TERMS` terms of a query.

    A term is a word or, in a script without spaces, a few characters that stand together.
    """

    def __init__(self, query: str) -> None:
        plain = " ".join(plain_words(query))
        self._pieces = dict(islice(_pieces(plain), MAX_TERMS))
        words = list(dict.fromkeys(_words(plain)))
        if len(words) > 1 or self._pieces:  # a word that is asked for alone is meant, like the name Will
            words = [word for word in words if word not in _STOP_WORDS and (word[1:] or not word.isalpha())]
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
        for word in set(_words(plain)):
            for term in self._words_by_start.get(word[:3], ()):
                if word == term:
                    found[term] = 1
                elif _are_forms_of_one_word(word, term):
                    found.setdefault(term, _OTHER_FORM)
        return found


def _words(plain: str) -> list[str]:
    return _WORD.findall(plain if plain.isascii() else _UNSPACED_RUN.sub(" ", plain))


def _pieces(plain: str) -> Iterator[tuple[str, float]]:
    """Gives the overlapping pieces of the text that has no spaces, each with how much it counts."""
    for run in _UNSPACED_RUN.findall(plain):
        # Where a character is one letter and not a syllable, two of them say too little.
        size = 4 if run[0] < "\u3040" else 2
        for start in range(max(1, len(run) - size + 1)):
            yield run[start : start + size], 1
        if len(run) > 1:
            yield from ((character, _ONE_CHARACTER) for character in _CHINESE_CHARACTER.findall(run))


def _are_forms_of_one_word(one: str, other: str) -> bool:
    """True if two words differ only by a short ending, like "allergy" and "allergic", in any language."""
    shorter, longer = sorted((one, other), key=len)
    stem = commonprefix([one, other])  # noqa: RUF071 (these are words, not paths)
    ending = longer[len(stem) :]
    if stem[-1:].isdigit() or any(map(str.isdigit, ending)):
        return False
    if stem == shorter and ending in _ENDINGS:
        return True
    return len(stem) >= (4 if stem == shorter else 5) and len(ending) <= 3
