"""Parses YAML into a tree that keeps line numbers, and keeps every scalar as the text that was typed.

The tree is built from the C parser's events. PyYAML's usual loader would turn 012345 and 15:00 into numbers
and `on` into true, and has no limit on nesting.
"""

import json
import re
from collections.abc import Callable
from functools import lru_cache
from typing import Any, NamedTuple, TypeAlias

import yaml
from yaml import AliasEvent, MappingEndEvent, MappingStartEvent, ScalarEvent, SequenceEndEvent

from ivy_heartbeat.checklist.problems import ParseError, shown_key
from ivy_heartbeat.model.checklist import REFERENCE

MAX_DEPTH = 20
MAX_ALIAS_BYTES = 64_000  # that one alias stands for
MAX_ALIASED_BYTES = 5_000_000  # that all of a checklist's aliases stand for

# An error in one value is stored in that value's place, so that it stops only the task that holds it.
Value: TypeAlias = "str | list[Value] | KeyMap | ParseError | None"


class Located(NamedTuple):
    line: int
    value: Value


KeyMap: TypeAlias = dict[str, Located]

_TOO_DEEP = f"YAML is nested past the limit of {MAX_DEPTH} levels. Flatten it"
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

# Text pasted from a web page has these where Markdown and YAML need a plain space, or nothing.
_WIDE_SPACES = "\u00a0\u2002\u2003\u2007\u2009\u202f\u3000"
_INVISIBLE = "\u200b\u2060\ufeff"
_PLAIN_SPACING = str.maketrans(_WIDE_SPACES, " " * len(_WIDE_SPACES), _INVISIBLE)
_ODD = _WIDE_SPACES + _INVISIBLE
_LINE_START = re.compile(rf"[ \t#`~{_ODD}-]*(?:[\w{_INVISIBLE}-]+:[ {_ODD}]*)?")

# Keys whose values may be quoted in advice. The YAML did not parse, so there is no check type to ask.
_PUBLIC_KEYS = frozenset(
    {"cron", "senders", "from_filter", "me", "ignore_titles", "expect_text", "expect_json", "description"}
    | {"active_hours", "quiet_hours", "days", "name", "prompt", "folder", "calendar_name"}
)
_KEY_AND_VALUE = re.compile(r"(?:- +)?([\w-]{1,40}): +(.+)|- +(.+)")
_LIST_ITEM = re.compile(r"""(?:"[^"]*"|'[^']*'|[^,])+""")
_DOMAIN = re.compile(r"@[\w-]+(?:\.[\w-]+)+")
_LONGEST_EXAMINED = 2000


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
                    raise self._error(event, "a second YAML document starts here. Remove the --- above")
                root = root if value is None else value
        except yaml.YAMLError as error:
            index, message = _explain_syntax(error, text)
            raise ParseError(first_line + index, message) from None
        if isinstance(root, ParseError):
            raise root
        return root

    def _line(self, event: Any) -> int:
        return self._first_line + int(event.start_mark.line)

    def _error(self, event: Any, message: str) -> ParseError:
        return ParseError(self._line(event), message)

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
            return self._error(event, "YAML takes a leading & for an anchor. Put the value in quotes")
        return value

    def _content(self, event: Any, depth: int, key: str) -> Value:
        self._size += _NODE_BYTES
        if type(event) is ScalarEvent:
            value = self._scalar(event, key)
        elif depth >= MAX_DEPTH:
            raise self._error(event, _TOO_DEEP)
        else:
            self._deepest = max(self._deepest, depth + 1)
            is_table = type(event) is MappingStartEvent
            value = self._table(depth + 1) if is_table else self._list(event, depth + 1, key)
        if event.tag not in _ALLOWED_TAGS:
            return self._error(event, "YAML tags are not allowed. Put a value that starts with ! in quotes")
        return value

    def _scalar(self, event: Any, key: str) -> Value:
        text: str = event.value
        self._size += len(text)
        if event.style:
            return text
        if text in _NULLS and event.tag is None:
            return None
        if text.startswith(_CURLY_QUOTES) and text.endswith(_ANY_QUOTE) and key.lower() not in _PROSE_KEYS:
            return self._error(event, 'curly quotes are not quotes to YAML. Use straight ones, like "this"')
        if match_form(key) in _UNSAFE_TO_CUT and self._looks_cut(event):
            return self._error(event, f"{key}: YAML cuts the value off at the #. Put all of it in quotes")
        return text

    def _looks_cut(self, event: Any) -> bool:
        end = event.end_mark
        return end.line < len(self._lines) and bool(_LOOKS_CUT.match(self._lines[end.line], end.column))

    def _list(self, opening: Any, depth: int, key: str) -> Value:
        items = []
        while type(event := self._next()) is not SequenceEndEvent:
            items.append(self._node(event, depth, key))
        if self._looks_like_class(key, opening.start_mark, event.end_mark):
            advice = "Put each pattern in quotes: '[0-9]', or ['a', 'b']"
            return self._error(opening, f"{key}: YAML reads [...] as a list. {advice}")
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
                # The error goes under the empty key, so that the task's name can still be read.
                self._node(self._next(), depth, "")
                advice = "a key must be plain text. If this is all one value, put it in quotes"
                table[""] = Located(line, key if isinstance(key, ParseError) else ParseError(line, advice))
                continue
            entry = Located(line, self._node(self._next(), depth, key))
            table[key] = given_twice(key, table[key], entry) if key in table else entry
        return _merged(table) if "<<" in table else table

    def _alias(self, event: Any, depth: int) -> Value:
        anchored = self._anchors.get(event.anchor)
        if anchored is None:
            return self._error(event, "YAML takes a leading * for an alias. Put the value in quotes")
        if depth + anchored.height > MAX_DEPTH:
            raise self._error(event, _TOO_DEEP)
        if anchored.size > MAX_ALIAS_BYTES or self._aliased + anchored.size > MAX_ALIASED_BYTES:
            return self._error(
                event,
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


def as_tree(value: Any) -> Any:
    """The reverse of `plain`, for values that have no line."""
    if isinstance(value, dict):
        return {key: Located(0, as_tree(each)) for key, each in value.items()}
    if isinstance(value, list):
        return [as_tree(item) for item in value]
    return None if value is None else str(value)


def normalize_spacing(text: str) -> str:
    if "\t" not in text and text.isascii():
        return text
    return "\n".join(map(_normalize_line, text.split("\n")))


def _normalize_line(line: str) -> str:
    """Normalizes the indentation and the space after a key. The inside of a value stays as typed."""
    if not line.strip():
        return ""
    if line.isascii():
        return line
    start = _LINE_START.match(line)
    end = start.end() if start else 0
    return line[:end].translate(_PLAIN_SPACING) + line[end:].rstrip(" \t" + _ODD)


def _explain_syntax(error: yaml.YAMLError, text: str) -> tuple[int, str]:
    """Gives the index of the line that is wrong, and what to do about it."""
    if not isinstance(error, yaml.MarkedYAMLError) or error.problem_mark is None:
        before = text.encode()[: getattr(error, "position", 0)]
        return before.count(b"\n"), "this line holds a control character, which YAML forbids. Type it again"
    lines = text.rstrip("\n").split("\n")
    stopped_at = error.problem_mark.line
    if "nesting depth" in (error.problem or ""):  # the scanner reads ahead, and may meet its own limit first
        return stopped_at, _TOO_DEEP
    began_at = error.context_mark.line if error.context_mark else stopped_at
    # The parser often notices a line late.
    for index in (stopped_at, began_at, stopped_at - 1):
        if 0 <= index < len(lines) and (advice := _advice(lines[index][:_LONGEST_EXAMINED])):
            return index, f"not valid YAML: {advice}"
    index = began_at if "simple key" in (error.context or "") else stopped_at
    # The C parser's phrases are fixed, and never quote the input.
    return min(index, len(lines) - 1), (
        f"not valid YAML ({error.problem}). Write each line as `key: value`, indented like its neighbours"
    )


def _advice(line: str) -> str:
    if line.lstrip(" ").startswith("\t"):
        return "the line is indented with a tab. Use spaces"
    line = line.strip()
    if line.startswith(("```", "~~~")):
        return "this is a Markdown fence. Remove it, or give a Markdown checklist a name that ends in .md"
    if re.match(r"[A-Za-z_]+:(?!//)\S", line):
        return "a space must follow the colon, as in `key: value`"
    found = _KEY_AND_VALUE.fullmatch(line)
    if not found or _is_yaml(line):
        return ""
    key, value = found[1] or "", (found[2] or found[3]).split(" #")[0].strip()
    if value.startswith("{") and "${" in value:
        return 'inside { }, put each value that holds a reference in quotes, like {key: "${env:NAME}"}'
    if value.startswith(("[", "{")) and not re.search(r"[\]}]", value):
        return "a bracket is not closed, or an item after it needs quotes"
    if value.startswith(('"', "'")):
        return (
            "its quotes do not pair up, or a backslash stands between double quotes."
            " Put the whole value in single quotes, and double any single quote inside it"
        )
    return f"this needs quotes. Write {f'{key}:' if key else '-'} {_with_quotes(key.lower(), value)}"


def _with_quotes(key: str, value: str) -> str:
    if value.startswith("[") and value.endswith("]"):
        items = (item.strip().strip("\"'") for item in _LIST_ITEM.findall(value[1:-1]))
        return f"[{', '.join(_quoted(key, item) for item in items)}]"
    return _quoted(key, value)


def _quoted(key: str, value: str) -> str:
    """Puts a value in quotes, or gives a placeholder if the value could be a secret."""
    public = key in _PUBLIC_KEYS or REFERENCE.fullmatch(value) or (not key and _DOMAIN.fullmatch(value))
    if public and "://" not in value:
        return json.dumps(value, ensure_ascii=False)
    return "'…'" if '"' in value or "\\" in value else '"…"'


def _is_yaml(line: str) -> bool:
    try:
        list(yaml.parse(line, yaml.CBaseLoader))
    except yaml.YAMLError:
        return False
    return True
