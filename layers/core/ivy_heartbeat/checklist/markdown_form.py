"""Finds the tasks of a Markdown checklist. A task is a heading and the yaml block below it.

A heading whose block holds only `defaults` is a group, for the deeper headings below it.

Text that looks like a task but is not written as one becomes a problem, so that no check is silently dropped.
"""

import re
from collections.abc import Collection

from msgspec import Struct, field

from ivy_heartbeat.checklist.keys import Keys, report_unknown
from ivy_heartbeat.checklist.markdown_blocks import Block, blocks
from ivy_heartbeat.checklist.outline import Outline, RawGroup, RawTask, clean_name, clean_notes
from ivy_heartbeat.checklist.problems import ParseError, Problems, shown_key
from ivy_heartbeat.checklist.settings import SettingKeys
from ivy_heartbeat.checklist.tree import KeyMap, TreeReader, Value
from ivy_heartbeat.model.task import MAX_NAME_LENGTH
from ivy_heartbeat.model.text import shorten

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

_EXAMPLE = "## Website\n```yaml\ntype: http\nurl: https://example.org\ninterval: 5m\n```"
_SEE_GUIDE = "`ivy-heartbeat guide` shows how to turn a list into tasks"
_BULLET = re.compile(r"^[ \t]*(?:[-*+•]|\d{1,9}[.)])[ \t]", re.M)
_TYPE = re.compile(r"""^[ \t{-]*["']?type["']?[ \t]*[:=][ \t"']*([\w-]*+)(?! +\w)""", re.I | re.M)
_TASK_KEY = re.compile(r"""^[ {]*["']?(?:type|interval\w*|cron|severity|url|command)["']? *:""", re.I | re.M)
_SETTING = re.compile(
    r"^(?:(?:timezone|quiet_hours|tick|interval) *[:=] *\S+(?: +#.*)?|defaults:|channels:) *$", re.M
)
_DEFAULTS = re.compile(r"""^[ {]*["']?defaults["']? *:""", re.I | re.M)
_UNINDENTED_TYPE = re.compile(r"""^["']?type["']? *:""", re.I | re.M)
_GROUP_KEYS = Keys(("defaults", "type"))
_NOT_IN_A_NAME = re.compile(r"<!--[^<]*-->|\\([!-/:-@\[-`{-~])")
_EXAMPLE_LABELS = ("text", "txt", "markdown", "md")


def outline_markdown(text: str, type_names: Collection[str], problems: Problems) -> Outline:
    trees = TreeReader()
    settings, body = _split_front_matter(text, trees, problems)
    outline = Outline(settings, layout="markdown" if body == text else "front_matter")
    section = _Section(Block("heading", 0), None, outline, trees, problems)
    sections = [section]
    follows_open_fence = False
    for block in blocks(body):
        tasks_before = len(outline.raw_tasks)
        if block.kind == "heading":
            section.close(block.line)
            section = _Section(block, section.around(block), outline, trees, problems)
            sections.append(section)
        else:
            section.add(block, type_names)
        # Each block overwrites these, so what remains describes the last one.
        outline.ends_in_open_block = follows_open_fence
        outline.cut_task = None
        if follows_open_fence:
            outline.cut_task = section.cut_task(made_a_task=len(outline.raw_tasks) > tasks_before)
        follows_open_fence = block.kind == "unclosed fence"
    lines = body.split("\n")
    section.close(len(lines) + 1)
    for each in sections:
        if each.task:
            each.task.notes = _notes(lines, each.note_lines)
    if not outline.raw_tasks:
        how = f"A task is a heading with a yaml block below it:\n\n{_EXAMPLE}"
        outline.why_empty = f"{_what_it_holds(body)}. {how}\n\n{_SEE_GUIDE}"
    return outline


def _split_front_matter(text: str, trees: TreeReader, problems: Problems) -> tuple[KeyMap, str]:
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
    has_settings = any(key in SettingKeys.known() for key in keys)
    # Below a title, or with nothing to close it, --- may be just a horizontal rule.
    is_on_top = not above.strip()
    is_commented_out = above.rfind("<!--") > above.rfind("-->")
    if is_commented_out or not (has_settings or (is_on_top and closing and keys)):
        return {}, text
    if not is_on_top and not _starts_with_key(inside):
        return {}, text
    line = above.count("\n") + 1
    if closing is None:
        advice = "Put a line of --- below the settings"
        raise ParseError(line, f"the front matter that starts here is not closed. {advice}")
    table = trees.read(inside, line + 1)
    if not isinstance(table, dict):
        raise ParseError(line + 1, "the front matter must hold settings. Write each as `key: value`")
    settings, others = SettingKeys.known().split(table)
    report_unknown(_NOTE_KEYS.split(others)[1], SettingKeys.known().names, problems)
    return settings, above + "\n" * text.count("\n", opening.start(), closing.end()) + text[closing.end() :]


def _starts_with_key(inside: str) -> bool:
    lines = (line for line in inside.split("\n") if line.strip() and not line.lstrip().startswith("#"))
    key = _KEY.match(next(lines, ""))
    return key is not None and (key[1] in SettingKeys.known() or key[1] in _NOTE_KEYS or key[1].islower())


def _notes(lines: list[str], spans: list[range]) -> str:
    """Joins the lines with these numbers, as they were typed. Whatever stood between them is a blank line."""
    kept: list[str] = []
    follows = 0
    for span in spans:
        if span.start != follows:
            kept.append("")
        kept += lines[span.start - 1 : span.stop - 1]
        follows = span.stop
    return clean_notes("\n".join(kept)) if kept else ""


def _what_it_holds(body: str) -> str:
    """Describes a file that has no task."""
    if not body.strip():
        return "it has only settings"
    return "it has only bullets and notes, which are not run" if _BULLET.search(body) else "it has only notes"


class _Section(Struct):
    """A heading and the blocks below it."""

    _heading: Block
    _outer: "_Section | None"  # the section of the nearest heading above that is less deep
    _outline: Outline
    _trees: TreeReader
    _problems: Problems
    task: RawTask | None = None
    note_lines: list[range] = field(default_factory=list)  # of its task, with those of deeper sections
    _own_group: RawGroup | None = None
    _prose: list[range] = field(default_factory=list)  # line numbers
    _misplaced_task: ParseError | None = None  # text that looks like a task, outside a yaml block
    _list_line: int = 0  # of the first list
    _name: str = ""

    def __post_init__(self) -> None:
        self._name = _NOT_IN_A_NAME.sub(lambda found: found[1] or "", self._heading.text)

    @property
    def _group(self) -> RawGroup | None:
        """The innermost group that it is, or is in."""
        return self._own_group or (self._outer._group if self._outer else None)

    def around(self, heading: Block) -> "_Section | None":
        """Gives the section that a heading after this section stands in."""
        if self._heading.level < heading.level:
            return self
        return self._outer.around(heading) if self._outer else None

    def add(self, block: Block, type_names: Collection[str]) -> None:
        if block.kind == "prose":
            self._prose.append(range(block.line, block.line + block.text.count("\n") + 1))
        if block.kind == "yaml":
            self._add_yaml(block)
        elif block.kind == "list":
            self._list_line = self._list_line or block.line
        elif block.kind == "unclosed comment":
            # Read as written, it would remove every task below it.
            raise ParseError(block.line, "the comment that starts here is never closed. End it with -->")
        elif block.kind == "unclosed fence":
            advice = "End it with the marks that it starts with"
            self._report(block.line, f"this code block is not closed. {advice}")
        elif _names_a_type(block, type_names):
            advice = "Put ```yaml above it and ``` below, not indented (```text for a note)"
            error = ParseError(block.line, f"this looks like a task, but is not in a yaml block. {advice}")
            self._misplaced_task = self._misplaced_task or error
        elif block.kind == "prose" and (setting := _SETTING.search(block.text)):
            line = block.line + block.text.count("\n", 0, setting.start())
            advice = "Move it to the top of the file, between two lines of ---"
            self._problems.add("", line, f"this setting is not read here. {advice}")

    def close(self, end_line: int) -> None:
        """Adds the section's text to its task's notes, and reports what only the whole section can show."""
        if (owner := self._nearest_with_block()) and owner.task:
            # The text of a heading comes as prose of the section before it.
            spans = [range(each.start, min(each.stop, end_line)) for each in self._prose]
            if owner is not self:
                spans.insert(0, range(self._heading.line, self._heading.line + 1))
            owner.note_lines.extend(filter(None, spans))
        if self._misplaced_task and self._has_block:
            self._report(self._misplaced_task.line, str(self._misplaced_task))
        elif self._misplaced_task:
            name = self._name if self._heading.level > 1 else ""
            self._outline.add(name, self._misplaced_task.line, self._misplaced_task, self._group)
        elif self._list_line and not (owner and owner.task) and not self._own_group:
            message = "this list is a note, and nothing in it is run. A task is a heading with a yaml block"
            self._problems.warn(self._shown_name, self._list_line, f"{message}. {_SEE_GUIDE}")

    def cut_task(self, *, made_a_task: bool) -> str:
        """Names the task that may be incomplete if the file ends inside this section's latest block."""
        return "" if self._has_block and not made_a_task else clean_name(self._name)

    @property
    def _has_block(self) -> bool:
        return self._own_group is not None or self.task is not None

    def _nearest_with_block(self) -> "_Section | None":
        """Gives this section if it is a task or a group, or else the nearest such section around it."""
        return self if self._has_block else self._outer and self._outer._nearest_with_block()

    def _add_yaml(self, block: Block) -> None:
        if self._has_block and not _TYPE.search(block.text):
            advice = "Move its keys into the first, or mark it ```text if it is a note"
            self._report(block.line, f"a second yaml block under one heading is not read. {advice}")
            return
        body = self._body(block) if _DEFAULTS.search(block.text) and not self._has_block else None
        if self._heading.level and _is_group(body, block.text):
            self._add_group(body)
            return
        around = self._nearest_with_block()
        # Elsewhere a block may be a note, so it must have a task's key to count as a task.
        is_where_tasks_go = self._heading.level == 2 or (around and around._own_group)
        if not ((is_where_tasks_go and not self._has_block) or _TASK_KEY.search(block.text)):
            if around is None and (self._heading.level > 2 or body):
                advice = "A task needs a 'type', and 'defaults' a heading. Mark a note ```text"
                self._problems.warn(self._shown_name, block.line, f"this block is not read. {advice}")
        elif self._has_block or self._heading.level < 2:
            message = "this task has no heading of its own. Put `## Its name` above the block"
            self._outline.add("", block.line, ParseError(block.line, message), self._group)
        else:
            body = body or self._body(block)
            self.task = self._outline.add(self._name, self._heading.line, body, self._group)

    def _add_group(self, body: Value) -> None:
        known, others = _GROUP_KEYS.split(body if isinstance(body, dict) else {})
        group = self._outline.add_group(self._name, self._heading.line, known.get("defaults"), self._group)
        group.error = body if isinstance(body, ParseError) else group.error
        for key, entry in others.items():
            advice = "A group's block holds only 'defaults'. Indent the key under it"
            self._problems.add("", entry.line, f"group '{group.name}': {shown_key(key)} is ignored. {advice}")
        self._own_group = group

    def _body(self, block: Block) -> Value:
        try:
            return self._trees.read(block.text, block.line + 1)
        except ParseError as error:
            return ParseError(error.line, str(error))  # a copy, whose traceback does not hold the parser

    def _report(self, line: int, message: str) -> None:
        self._problems.add(self._shown_name, line, message)

    @property
    def _shown_name(self) -> str:
        name = clean_name(self._name[: 2 * MAX_NAME_LENGTH]) if self._heading.level > 1 else ""
        return shorten(name, MAX_NAME_LENGTH)


def _is_group(body: Value, text: str) -> bool:
    """True if a block has `defaults` and no `type` beside it. If it is not YAML, its text must tell."""
    if isinstance(body, ParseError):
        return not _UNINDENTED_TYPE.search(text)
    return isinstance(body, dict) and _GROUP_KEYS.split(body)[0].keys() == {"defaults"}


def _names_a_type(block: Block, type_names: Collection[str]) -> bool:
    """True if the block has a line like `type: http`, and is not marked or quoted as an example."""
    quotes_a_task = block.kind == "code" and re.search("```|~~~", block.text) and "## " in block.text
    if quotes_a_task or block.label in _EXAMPLE_LABELS:
        return False
    return any(name.lower() in type_names for name in _TYPE.findall(block.text))
