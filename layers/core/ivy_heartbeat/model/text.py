"""Text from outside: makes it safe to store and to print, searches it, and finds it in JSON values."""

import json
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from typing import Any

_TERMINAL_ESCAPE = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b]*(?:\x07|\x1b\\)?|[ -/]*[0-~])")
# Control characters, overrides of the writing direction, and lone surrogates, which UTF-8 cannot hold.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_RISKY_IN_PROMPT = re.compile("[<`\x85\u2028\u2029]")  # JSON itself escapes the other line breaks

# The accents of Latin, Greek and Cyrillic, and the vowel points of Hebrew and Arabic. In other scripts a
# combining mark makes another letter.
_ACCENTS = re.compile("[\u0300-\u036f\u1ab0-\u1aff\u1dc0-\u1dff\u05b0-\u05bd\u05c1\u05c2\u064b-\u0652]")
# Unicode does not take these apart.
_PLAIN = str.maketrans(
    {"ø": "o", "ł": "l", "đ": "d", "ħ": "h", "\u0131": "i", "æ": "ae", "œ": "oe", "’": "'"}
)
_PART_OF_A_WORD = "%#@&_"  # Unicode counts these as punctuation
_JOINING = ".:/-'"


def printable(text: str) -> str:
    """Removes the characters that could disturb a terminal or a page. Line breaks and tabs stay."""
    if text.isprintable():
        return text
    return _UNPRINTABLE.sub("", _TERMINAL_ESCAPE.sub("", text))


def caseless(text: str) -> str:
    """Gives a form for comparing names, in which letter case and how an accent is encoded do not matter."""
    return unicodedata.normalize("NFC", unicodedata.normalize("NFD", text).casefold())


def shorten(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"


def one_line(text: str, limit: int = 300) -> str:
    return shorten(" ".join(printable(text.replace("\r", " ")).split()), limit)


def quoted(text: str, limit: int) -> str:
    """Quotes text for a prompt, as one line that cannot close its quotes or open a tag or a code fence."""
    return quoted_json(one_line(text, limit))


def quoted_json(value: object, indent: int | None = None) -> str:
    """Writes JSON for a prompt. No text in it can close its quotes, start a line, or open a tag or fence."""
    literal = json.dumps(value, ensure_ascii=False, indent=indent)
    return _RISKY_IN_PROMPT.sub(lambda found: f"\\u{ord(found[0]):04x}", literal)


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}" if count == 1 else f"{count} {noun}s"


def nearest(typed: str, names: Iterable[str]) -> str | None:
    """Gives the name that is closest to a mistyped one, in any letter case, or None if none is close."""
    from difflib import get_close_matches  # only mistakes need it

    by_lower = {name.lower(): name for name in names}
    return next((by_lower[each] for each in get_close_matches(typed[:200].lower(), by_lower, n=1)), None)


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


def map_texts(value: Any, change: Callable[[str], object]) -> Any:
    """Gives the same shape with `change` applied to each text. Keys stay as they are."""
    if isinstance(value, str):
        return change(value)
    if isinstance(value, dict):
        return {key: map_texts(inner, change) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return [map_texts(inner, change) for inner in value]
    return value


def walk(value: Any) -> Iterator[tuple[int, Any]]:
    """Gives the value and everything inside it, each with the number of lists and objects around it.

    It does not recurse, so it is safe on input of any depth.
    """
    level, depth = [value], 0
    while level:
        inside: list[Any] = []
        for each in level:
            yield depth, each
            if isinstance(each, dict):
                inside += each.values()
            elif isinstance(each, list | tuple):
                inside += each
        level, depth = inside, depth + 1


def texts(value: Any, *, keys: bool = False) -> list[str]:
    """Gives each text in the value, and with `keys` also the keys of its objects. It does not recurse."""
    found, values = [], [value]
    for each in values:  # the list grows as it is read
        if isinstance(each, str):
            found.append(each)
        elif isinstance(each, dict):
            values += [*each, *each.values()] if keys else each.values()
        elif isinstance(each, (list, tuple)):
            values += each
    return found


def is_nested_past(value: Any, limit: int) -> bool:
    """True if lists and objects are nested more than `limit` deep."""
    return any(depth >= limit and isinstance(each, dict | list | tuple) for depth, each in walk(value))
