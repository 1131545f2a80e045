"""Matches typed keys to known ones, and reads their values."""

from collections.abc import Callable, Collection, Iterable, Mapping
from typing import Any, TypeVar

from ivy_heartbeat.checklist.problems import ParseError, Problems, shown_key, suggestion
from ivy_heartbeat.checklist.tree import KeyMap, Located, given_twice, match_form, plain
from ivy_heartbeat.model.checklist import REFERENCE

T = TypeVar("T")
Reader = Callable[[Any], Any]


class Keys:
    """A set of known keys. Letter case and separators do not matter: `Interval-Minutes` matches too."""

    def __init__(self, names: Iterable[str]) -> None:
        self.names = tuple(names)
        self._by_match_form = {match_form(name): name for name in self.names}

    def __contains__(self, typed: object) -> bool:
        return isinstance(typed, str) and match_form(typed) in self._by_match_form

    def standard_spelling(self, typed: str) -> str | None:
        return self._by_match_form.get(match_form(typed))

    def split(self, *tables: KeyMap) -> tuple[KeyMap, KeyMap]:
        """Gives the known entries under their standard spelling, and the other entries as typed."""
        known: KeyMap = {}
        others: KeyMap = {}
        for table in tables:
            for typed, entry in table.items():
                key = self._by_match_form.get(match_form(typed))
                if key is None:
                    others[typed] = entry
                else:
                    known[key] = given_twice(key, known[key], entry) if key in known else entry
        return known, others


def read(key: str, entry: Located, reader: Callable[[Any], T]) -> T:
    """Turns the reader's `ValueError` into a `ParseError` that names the key and its line."""
    value = plain(entry.value)
    try:
        return reader(value)
    except ValueError as error:
        needs_its_value = isinstance(value, str) and REFERENCE.fullmatch(value)
        advice = "may not hold a ${...} reference. Type the value" if needs_its_value else error
        raise ParseError(entry.line, f"{key}: {advice}") from None


def read_each(
    table: KeyMap, readers: Mapping[str, Reader], problems: Problems, within: str = ""
) -> dict[str, Any]:
    """Reads the known keys of settings. A bad value is reported and left out; an empty one is skipped."""
    values = {}
    for key, entry in table.items():
        if key in readers and entry.value is not None:
            try:
                values[key] = read(key, entry, readers[key])
            except ParseError as error:
                problems.add("", error.line, f"{within}{error}")
    return values


def as_key_map(key: str, entry: Located | None, example: str) -> KeyMap:
    """Gives the keys nested under an entry. Raises `ParseError` if it holds text or a list instead."""
    if entry is None or entry.value is None:
        return {}
    if isinstance(entry.value, dict):
        return entry.value
    plain(entry.value)
    raise ParseError(entry.line, f"{key}: expected indented keys below it, like `{example}`")


def report_unknown(
    table: KeyMap, known: Collection[str], problems: Problems, name: str = "", within: str = ""
) -> None:
    for key, entry in table.items():
        if isinstance(entry.value, ParseError) and key in ("", "<<"):
            problems.add(name, entry.value.line, f"{within}{entry.value}")
        else:
            advice = "" if problems.full else suggestion(key, known, "keys")
            problems.add(
                name, entry.line, f"{within}unknown key {shown_key(key)}. {advice}", is_told=bool(name)
            )
