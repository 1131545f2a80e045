"""Makes text from outside safe to store and to print."""

import json
import re
import unicodedata
from collections.abc import Iterable

_TERMINAL_ESCAPE = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b]*(?:\x07|\x1b\\)?|[ -/]*[0-~])")
# Control characters, overrides of the writing direction, and lone surrogates, which UTF-8 cannot hold.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_RISKY_IN_PROMPT = re.compile("[<`\x85\u2028\u2029]")  # JSON itself escapes the other line breaks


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
