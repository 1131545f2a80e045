"""Finds the front matter of a Markdown checklist: the settings between two lines of ---."""

import re

from ivy_heartbeat.checklist.keys import Keys, report_unknown
from ivy_heartbeat.checklist.problems import ParseError, Problems
from ivy_heartbeat.checklist.settings import SETTING_KEYS
from ivy_heartbeat.checklist.tree import KeyMap, TreeReader

# What Obsidian, its plugins and site generators keep in a note's front matter.
_NOTE_KEYS = Keys(
    {"tags", "tag", "aliases", "alias", "cssclasses", "cssclass", "publish", "permalink", "draft", "layout"}
    | {"title", "description", "summary", "author", "categories", "id", "uid", "image", "cover"}
    | {"date", "created", "updated", "modified", "date created", "date modified"}
)
_OPENING = re.compile(r"^ {0,3}-{3,}[ \t]*\n", re.M)
_CLOSING = re.compile(r"^(?:-{3,}|\.\.\.)[ \t]*$", re.M)
_FENCE = re.compile(r"^(?:```|~~~)", re.M)
_KEY = re.compile(r"^ *([\w-]+) *:", re.M)


def split_front_matter(text: str, trees: TreeReader, problems: Problems) -> tuple[KeyMap, str]:
    """Gives the settings, and the text with them blanked out so that line numbers stay the same."""
    fence = _FENCE.search(text)
    limit = fence.start() if fence else len(text)
    opening = _OPENING.search(text, 0, limit)
    if opening is None:
        return {}, text
    above = text[: opening.start()]
    closing = _CLOSING.search(text, opening.end(), limit)
    inside = text[opening.end() : closing.start() if closing else limit]
    keys = _KEY.findall(inside)
    has_settings = any(key in SETTING_KEYS for key in keys)
    # Below a title, or with nothing to close it, --- may be just a horizontal rule.
    is_on_top = not above.strip()
    is_commented_out = above.rfind("<!--") > above.rfind("-->")
    if is_commented_out or not (has_settings or (is_on_top and closing and keys)):
        return {}, text
    if not is_on_top and not _starts_with_key(inside):
        return {}, text
    line = above.count("\n") + 1
    if closing is None:
        raise ParseError(
            line, "the front matter that starts here is not closed. Put a line of --- below the settings"
        )
    table = trees.read(inside, line + 1)
    if not isinstance(table, dict):
        raise ParseError(line + 1, "the front matter must hold settings. Write each as `key: value`")
    settings, others = SETTING_KEYS.split(table)
    report_unknown(_NOTE_KEYS.split(others)[1], SETTING_KEYS.names, problems)
    return settings, above + "\n" * text.count("\n", opening.start(), closing.end()) + text[closing.end() :]


def _starts_with_key(inside: str) -> bool:
    lines = (line for line in inside.split("\n") if line.strip() and not line.lstrip().startswith("#"))
    key = _KEY.match(next(lines, ""))
    return key is not None and (key[1] in SETTING_KEYS or key[1] in _NOTE_KEYS or key[1].islower())
