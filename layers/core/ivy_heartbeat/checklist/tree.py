"""Parses YAML into a tree that keeps line numbers, and keeps every scalar as the text that was typed.

The tree is built from the C parser's events. PyYAML's usual loader would turn 012345 and 15:00 into numbers
and `on` into true, and has no limit on nesting.
"""

import re
from collections.abc import Callable
from functools import lru_cache
from typing import Any, NamedTuple, TypeAlias

import yaml
from yaml import AliasEvent, MappingEndEvent, MappingStartEvent, ScalarEvent, SequenceEndEvent

from ivy_heartbeat.checklist.problems import ParseError, shown_key
from ivy_heartbeat.checklist.syntax import MAX_DEPTH, TOO_DEEP, explain_syntax

MAX_ALIAS_BYTES = 64_000  # that one alias stands for
MAX_ALIASED_BYTES = 5_000_000  # that all of a checklist's aliases stand for

# An error in one value is stored in that value's place, so that it stops only the task that holds it.
Value: TypeAlias = "str | list[Value] | KeyMap | ParseError | None"


class Located(NamedTuple):
    line: int
    value: Value


KeyMap: TypeAlias = dict[str, Located]

_NULLS = frozenset(("", "~", "null", "Null", "NULL"))
_ALLOWED_TAGS = frozenset((None, *(f"tag:yaml.org,2002:{kind}" for kind in ("str", "int", "float", "bool"))))
_PROSE_KEYS = frozenset(("description", "prompt", "name", "title"))
_CURLY_QUOTES = tuple("\u201c\u201d\u201e\u2018\u2019")
_ANY_QUOTE = (*_CURLY_QUOTES, '"', "'")
_NODE_BYTES = 4
# YAML drops what follows " #". For these keys, the shortened value could give a wrong result.
# It is taken for a real comment only if a space follows the # and it holds no && or ||.
_UNSAFE_TO_CUT = frozenset(("command", "expecttext", "rejecttext", "expectregex", "rejectregex"))
_LOOKS_CUT = re.compile(r"[ \t]+#(?:[^\s#]|.*(?:&&|\|\|))")
# YAML reads the pattern [0-9] as a list that holds "0-9". For each key that takes patterns, these are the
# lists that may be meant as a character class. For `ignore`, a list of one bare word is too usual to refuse.
_NO_QUOTES_OR_SPACED_COMMA = re.compile(r"""\[(?:(?!, )[^'"])+\]""")
_LOOKS_LIKE_CLASS = {
    "expectregex": _NO_QUOTES_OR_SPACED_COMMA,
    "rejectregex": _NO_QUOTES_OR_SPACED_COMMA,
    "ignore": re.compile(r"""\[\W?(?:\w-\w[ ,._-]?)+\]"""),
}


class _Anchored(NamedTuple):
    """The value of an &anchor, with its size in bytes and how deep it is nested."""

    value: Value
    size: int
    height: int


class TreeReader:
    """Reads the YAML of one checklist. All its blocks share one limit on how far aliases may expand."""

    def __init__(self) -> None:
        self._aliased = 0
        self._size = 0
        self._deepest = 0
        self._first_line = 1
        self._lines: list[str] = []
        self._anchors: dict[str, _Anchored] = {}
        self._next: Callable[[], Any] = lambda: None

    def read(self, text: str, first_line: int = 1) -> Value:
        """Raises `ParseError` if the text is not YAML."""
        self._first_line, self._anchors = first_line, {}
        self._lines = text.split("\n")
        self._next = yaml.CBaseLoader(text).get_event
        root: Value = None
        try:
            while (event := self._next()) is not None:
                if not isinstance(event, yaml.NodeEvent):
                    continue
                value = self._node(event, 0, "")
                if root is not None and value is not None:
                    raise ParseError(
                        self._line(event), "a second YAML document starts here. Remove the --- above"
                    )
                root = root if value is None else value
        except yaml.YAMLError as error:
            index, message = explain_syntax(error, text)
            raise ParseError(first_line + index, message) from None
        if isinstance(root, ParseError):
            raise root
        return root

    def _line(self, event: Any) -> int:
        return self._first_line + int(event.start_mark.line)

    def _node(self, event: Any, depth: int, key: str) -> Value:
        if type(event) is AliasEvent:
            return self._alias(event, depth)
        if event.anchor is None:
            return self._content(event, depth, key)
        size_before, deepest_before, self._deepest = self._size, self._deepest, depth
        value = self._content(event, depth, key)
        self._anchors[event.anchor] = _Anchored(value, self._size - size_before, self._deepest - depth)
        self._deepest = max(self._deepest, deepest_before)
        if value is None:
            return ParseError(
                self._line(event), "YAML takes a leading & for an anchor. Put the value in quotes"
            )
        return value

    def _content(self, event: Any, depth: int, key: str) -> Value:
        self._size += _NODE_BYTES
        if type(event) is ScalarEvent:
            value = self._scalar(event, key)
        elif depth >= MAX_DEPTH:
            raise ParseError(self._line(event), TOO_DEEP)
        else:
            self._deepest = max(self._deepest, depth + 1)
            value = (
                self._table(depth + 1)
                if type(event) is MappingStartEvent
                else self._list(event, depth + 1, key)
            )
        if event.tag not in _ALLOWED_TAGS:
            return ParseError(
                self._line(event), "YAML tags are not allowed. Put a value that starts with ! in quotes"
            )
        return value

    def _scalar(self, event: Any, key: str) -> Value:
        text: str = event.value
        self._size += len(text)
        if event.style:
            return text
        if text in _NULLS and event.tag is None:
            return None
        if text.startswith(_CURLY_QUOTES) and text.endswith(_ANY_QUOTE) and key.lower() not in _PROSE_KEYS:
            return ParseError(
                self._line(event), 'curly quotes are not quotes to YAML. Use straight ones, like "this"'
            )
        if match_form(key) in _UNSAFE_TO_CUT and self._looks_cut(event):
            return ParseError(
                self._line(event), f"{key}: YAML cuts the value off at the #. Put all of it in quotes"
            )
        return text

    def _looks_cut(self, event: Any) -> bool:
        end = event.end_mark
        return end.line < len(self._lines) and bool(_LOOKS_CUT.match(self._lines[end.line], end.column))

    def _list(self, opening: Any, depth: int, key: str) -> Value:
        items = []
        while type(event := self._next()) is not SequenceEndEvent:
            items.append(self._node(event, depth, key))
        if self._looks_like_class(key, opening.start_mark, event.end_mark):
            return ParseError(
                self._line(opening),
                f"{key}: YAML reads [...] as a list. Put each pattern in quotes: '[0-9]', or ['a', 'b']",
            )
        return items

    def _looks_like_class(self, key: str, start: Any, end: Any) -> bool:
        pattern = _LOOKS_LIKE_CLASS.get(match_form(key))
        if pattern is None or not start.line == end.line < len(self._lines):
            return False
        return bool(pattern.fullmatch(self._lines[end.line], start.column, end.column))

    def _table(self, depth: int) -> Value:
        table: KeyMap = {}
        while type(event := self._next()) is not MappingEndEvent:
            line = self._line(event)
            key = self._node(event, depth, "")
            if not isinstance(key, str):
                # Kept under a key of its own, so that the task's name can still be read.
                self._node(self._next(), depth, "")
                error = ParseError(
                    line, "a key must be plain text. If this is all one value, put it in quotes"
                )
                table[""] = Located(line, key if isinstance(key, ParseError) else error)
                continue
            entry = Located(line, self._node(self._next(), depth, key))
            table[key] = given_twice(key, table[key], entry) if key in table else entry
        return _merged(table) if "<<" in table else table

    def _alias(self, event: Any, depth: int) -> Value:
        anchored = self._anchors.get(event.anchor)
        if anchored is None:
            return ParseError(
                self._line(event), "YAML takes a leading * for an alias. Put the value in quotes"
            )
        if depth + anchored.height > MAX_DEPTH:
            raise ParseError(self._line(event), TOO_DEEP)
        if anchored.size > MAX_ALIAS_BYTES or self._aliased + anchored.size > MAX_ALIASED_BYTES:
            return ParseError(
                self._line(event),
                f"aliases expand past the limit of {MAX_ALIAS_BYTES:,} bytes each and "
                f"{MAX_ALIASED_BYTES:,} in all. Use fewer, or put shared keys under 'defaults'",
            )
        self._aliased += anchored.size
        self._size += anchored.size
        self._deepest = max(self._deepest, depth + anchored.height)
        return anchored.value


@lru_cache(maxsize=1024)
def match_form(key: str) -> str:
    """Gives the same text for each spelling of a key, such as expect_text and Expect-Text."""
    return key.lower().replace("_", "").replace("-", "").replace(" ", "")


def _merged(table: KeyMap) -> KeyMap:
    """Applies YAML's `<<` merge key."""
    line, sources = table.pop("<<")
    for source in sources if isinstance(sources, list) else [sources]:
        if isinstance(source, dict):
            table |= {key: entry for key, entry in source.items() if key not in table}
        else:
            error = ParseError(line, "'<<' merges keys. Give it the *alias of a mapping")
            table["<<"] = Located(line, source if isinstance(source, ParseError) else error)
    return table


def given_twice(key: str, first: Located, second: Located) -> Located:
    """Gives the entry to keep for a repeated key: an error in place of either value."""
    message = f"{shown_key(key)} is given twice, here and earlier. Keep one"
    line = max(first.line, second.line)
    return Located(line, ParseError(line, message))


def plain(value: Value) -> Any:
    """Gives the value as ordinary dicts, lists and text. Raises the first `ParseError` that it holds."""
    if isinstance(value, dict):
        return {key: plain(entry.value) for key, entry in value.items()}
    if isinstance(value, list):
        return [plain(item) for item in value]
    if isinstance(value, ParseError):
        raise ParseError(value.line, str(value))  # a copy, since aliases share one
    return value
