"""Readers of single values. Each takes what was typed, and raises `ValueError` with advice."""

import json
import re
from collections.abc import Callable, Collection
from typing import Any

from ivy_heartbeat.checklist.problems import shown, shown_key, suggestion
from ivy_heartbeat.model.clock import SECOND, format_duration, parse_duration
from ivy_heartbeat.model.references import REFERENCE
from ivy_heartbeat.model.task import RECENT_RESULTS
from ivy_heartbeat.model.text import printable
from ivy_heartbeat.net.url import port_mistake, valid_proxy

MAX_SETTING_BYTES = 4000
MAX_INSTRUCTION_BYTES = 8000  # it is stored with each notice

_FLAGS = dict.fromkeys(("true", "yes", "y", "on", "1"), True) | dict.fromkeys(
    ("false", "no", "n", "off", "0"), False
)
_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_FRAMING_HEADERS = ("content-length", "transfer-encoding")
_NUMBER = re.compile(r"[+-]?(?:[0-9]{1,15}(?:_[0-9]{3}){0,4}(?:\.[0-9]{1,9})?|\.[0-9]{1,9})")
_SOME_OF = re.compile(r"([0-9]{1,9}) ?(?:/|(?:out )?of|in) ?([0-9]{1,9})")
_NEARLY_A_REFERENCE = re.compile(
    r"(?:\$[{(]{1,2}|\{\{?\$?) *(?:env|file|ssm|secrets?) *(?::(?![-=?+\d])|\.\w)", re.I
)
_OTHER_PLACEHOLDER = re.compile(r"\$\{(?:[A-Za-z]\w*:|[A-Z][A-Z0-9_]*\})|\$env:")


def word(value: Any) -> str:
    """Gives the value trimmed and in lower case, or an empty string if it is not text."""
    return value.strip().lower() if isinstance(value, str) else ""


def text(value: Any) -> str:
    if not isinstance(value, str):
        raise ValueError("expected text, and found a list or keys. Put the value in quotes")
    return value


def flag(value: Any) -> bool:
    if word(value) not in _FLAGS:
        raise ValueError(f"{shown(value)} is neither true nor false. Give one of them")
    return _FLAGS[word(value)]


def choice_name(value: Any) -> str:
    """Gives a choice as it is spelt in the code: `System-Health` is `system_health`."""
    return re.sub(r"[ -]", "_", word(value))


def one_of(choices: Collection[str], noun: str, plural: str) -> Callable[[Any], str]:
    def read(value: Any) -> str:
        choice = choice_name(value)
        if choice not in choices:
            raise ValueError(f"{shown(value)} is not a known {noun}. {suggestion(value, choices, plural)}")
        return choice

    return read


def count(least: int, most: int) -> Callable[[Any], int]:
    def read(value: Any) -> int:
        number = float(value) if _NUMBER.fullmatch(word(value)) else None
        if number is None or not number.is_integer() or not least <= number <= most:
            raise ValueError(f"{shown(value)} will not do. Give a whole number from {least} to {most:,}")
        return int(number)

    return read


def failures(value: Any) -> tuple[int, int | None]:
    """Reads `3` or `3 of 5`. Gives the failures, and the runs that they must lie in, or None for in a row."""
    found = _SOME_OF.fullmatch(" ".join(word(value).split()))
    if not found:
        try:
            return count(1, 10_000)(value), None
        except ValueError as error:
            raise ValueError(f"{error}, or failures of the latest runs, like 3 of 5") from None
    failed, runs = int(found[1]), int(found[2])
    if not 1 <= failed <= runs <= RECENT_RESULTS:
        raise ValueError(
            f"'{failed} of {runs}' will not do. Give the failures first, then at most {RECENT_RESULTS} runs, "
            "like 3 of 5"
        )
    return failed, None if failed == runs else runs


def duration(least: int, most: int, unit: int | None = None) -> Callable[[Any], int]:
    """Reads a duration. A bare number counts in `unit`, and is refused if the key implies none."""

    def read(value: Any) -> int:
        typed = word(value)
        if not _NUMBER.fullmatch(typed):
            millis = _duration(value, "a number" if unit else "a duration")
        elif unit:
            millis = round(float(typed) * unit)
        else:
            raise ValueError(f"{shown(value)} has no unit. Write it like 30s, 5m, 1h30m or 1d")
        if not least <= millis <= most:
            limits = f"at least {format_duration(least)} and at most {format_duration(most)}"
            raise ValueError(f"{shown(value)} is out of range. It must come to {limits}")
        return millis

    return read


def _duration(value: Any, expected: str) -> int:
    try:
        return parse_duration(word(value) if len(word(value)) < 100 else "")
    except ValueError:
        example = "5" if expected == "a number" else "30s, 5m, 1h30m or 1d"
        raise ValueError(f"{shown(value)} is not {expected}. Write it like {example}") from None


def seconds(most: int) -> Callable[[Any], int]:
    return duration(SECOND // 10, most, SECOND)


def or_nothing(reader: Callable[[Any], Any], off_word: str) -> Callable[[Any], Any]:
    """Wraps a reader so that `none` or `off_word` gives None. A task can then switch off a default."""
    return lambda value: None if value is None or word(value) in ("none", off_word) else reader(value)


def setting_text(value: Any) -> str:
    """Reads text in the settings, which may be secret and may hold references."""
    typed = text(value).strip()
    if len(json.dumps(typed)) > MAX_SETTING_BYTES:
        raise ValueError(f"over the limit of {MAX_SETTING_BYTES:,} bytes. Shorten it, or use a reference")
    check_references(typed)
    return typed


def headers(value: Any) -> dict[str, str]:
    """Reads the extra headers of a channel or of the model."""
    if not isinstance(value, dict):
        raise ValueError('expected names and values, like {Authorization: "Bearer ${env:TOKEN}"}')
    found: dict[str, str] = {}
    for name, typed in value.items():
        if not _HEADER_NAME.fullmatch(name):
            raise ValueError(f"{shown_key(name)} is not a header's name. Write `Name: value`, with a space")
        if name.lower() in _FRAMING_HEADERS:
            raise ValueError(f"{shown_key(name)} is set for each request. Remove it")
        if name.lower() in map(str.lower, found):
            raise ValueError(f"{shown_key(name)} is given twice. Keep one")
        if not isinstance(typed, str):
            raise ValueError(f"{shown_key(name)} needs text as its value. Put it in quotes")
        found[name] = line = setting_text(typed)
        if "\n" in line or line != printable(line):
            raise ValueError(f"{shown_key(name)} holds a line break or control character. Remove it")
    return found


def proxy(value: Any) -> str:
    """Reads a proxy's URL, or `none`."""
    typed = setting_text(value)
    return typed if REFERENCE.search(typed) else valid_proxy(typed)


def address(pattern: str, expected: str) -> Callable[[Any], str]:
    def read(value: Any) -> str:
        typed = setting_text(value)
        if not REFERENCE.search(typed) and not re.match(pattern, typed, re.I):
            raise ValueError(f"expected {expected}, or a reference like ${{env:NAME}}")
        return typed

    return read


def web_address(value: Any) -> str:
    typed = address(r"https?://[^\s/]\S*$", "a URL that starts with http:// or https://")(value)
    if mistake := port_mistake(typed):
        raise ValueError(mistake)
    return typed


def link_base(value: Any) -> str:
    """Reads the address that links in notices start with. Every channel sees it, so it holds no secret."""
    typed = setting_text(value)
    if REFERENCE.search(typed) or not re.fullmatch(r"https?://[^\s/?#@]+(/[^\s?#]*)?", typed, re.I):
        raise ValueError(
            "expected an address like https://ivy.example.org, with no login, query or reference"
        )
    return web_address(typed).rstrip("/")


def instruction(value: Any) -> str:
    """Reads the user's words for an agent. They are never cut, since that could change their meaning."""
    typed = printable(text(value)).strip()
    if len(typed.encode()) > MAX_INSTRUCTION_BYTES:
        raise ValueError(
            f"over the limit of {MAX_INSTRUCTION_BYTES:,} bytes. Shorten it, or point the agent to a file"
        )
    if REFERENCE.search(typed):
        raise ValueError("may not hold a ${...} reference, since secrets stay out of prompts. Remove it")
    return typed


def check_references(typed: str, *, has_own_placeholders: bool = False) -> None:
    """Raises `ValueError` for a mistyped ${...} reference, which would otherwise be sent as it is.

    With `has_own_placeholders`, as in a shell line or a prompt, `${NAME}` is allowed.
    """
    if "{" not in typed and "$" not in typed:
        return
    rest = REFERENCE.sub(lambda found: "" if found[2].strip() else found[0], typed)
    found = _NEARLY_A_REFERENCE.search(rest)
    if has_own_placeholders:
        found = found if found and found[0].startswith("${") else None
    if found or (not has_own_placeholders and _OTHER_PLACEHOLDER.search(rest)):
        raise ValueError("holds a mistyped reference. Write ${env:NAME}, ${file:PATH} or ${ssm:NAME}")
