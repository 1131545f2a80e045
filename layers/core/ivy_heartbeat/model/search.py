"""Compares text the way people search it: without letter case, accents or punctuation."""

import re
import unicodedata
from collections.abc import Callable
from functools import lru_cache

# The accents of Latin, Greek and Cyrillic, and the vowel points of Hebrew and Arabic. In other scripts a
# combining mark makes another letter.
_ACCENTS = re.compile("[\u0300-\u036f\u1ab0-\u1aff\u1dc0-\u1dff\u05b0-\u05bd\u05c1\u05c2\u064b-\u0652]")
# Unicode does not take these apart.
_PLAIN = str.maketrans(
    {"ø": "o", "ł": "l", "đ": "d", "ħ": "h", "\u0131": "i", "æ": "ae", "œ": "oe", "’": "'"}
)
_PART_OF_A_WORD = "%#@&_"  # Unicode counts these as punctuation
_JOINING = ".:/-'"


def fold(text: str) -> str:
    if text.isascii():
        return text.lower()
    bare = _ACCENTS.sub("", unicodedata.normalize("NFKD", text).casefold())
    return unicodedata.normalize("NFC", bare.translate(_PLAIN))


class _Punctuation(dict[int, str]):
    """A table for `str.translate` that replaces punctuation, and drops invisible characters."""

    def __init__(self, replacement: Callable[[str], str]) -> None:
        self._replacement = replacement

    def __missing__(self, code: int) -> str:
        character = chr(code)
        category = unicodedata.category(character)
        if category == "Cf":
            self[code] = ""
        elif (category.startswith("P") or character in "`<>|") and character not in _PART_OF_A_WORD:
            self[code] = self._replacement(character)
        else:
            self[code] = character
        return self[code]


_TO_SPACES = _Punctuation(lambda mark: " ")
_BETWEEN_TERMS = _Punctuation(lambda mark: mark if mark in _JOINING else " ")


def plain_words(text: str) -> list[str]:
    """Splits text at spaces and punctuation, and folds it."""
    return fold(text).translate(_TO_SPACES).split()


def holds_every_word(search: str, *texts: str) -> bool:
    """True if the texts hold each word of the search, whole or in part, whatever the punctuation."""
    if not search.strip():
        return True
    if not (terms := _terms(search)):  # a search for punctuation alone means that punctuation
        return all(mark in fold("\n".join(texts)) for mark in fold(search).split())
    plain = "\n".join(" ".join(plain_words(text)) for text in texts)
    return all(term in plain for term in terms)


@lru_cache(maxsize=16)
def _terms(search: str) -> tuple[str, ...]:
    """Splits a search into terms. The parts of `10.0.0.1` or `gluten-free` stay one term, in their order."""
    terms = (" ".join(plain_words(typed)) for typed in fold(search).translate(_BETWEEN_TERMS).split())
    return tuple(filter(None, terms))
