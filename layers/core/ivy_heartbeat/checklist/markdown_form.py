"""Finds the tasks of a Markdown checklist. A task is a heading and the yaml block below it.

A heading whose block holds only `defaults` is a group, for the deeper headings below it.

Text that looks like a task but is not written as one becomes a problem, so that no check is silently dropped.
"""

import re
from collections.abc import Collection, Iterator
from functools import cache
from typing import Literal, NamedTuple

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock, blockquote, html_block
from markdown_it.token import Token

from ivy_heartbeat.checklist.keys import Keys, report_unknown
from ivy_heartbeat.checklist.outline import Outline, RawGroup, RawTask, clean_name, notes_from
from ivy_heartbeat.checklist.problems import ParseError, Problems, shown_key
from ivy_heartbeat.checklist.settings import SETTING_KEYS
from ivy_heartbeat.checklist.tree import KeyMap, TreeReader, Value
from ivy_heartbeat.model.task import MAX_NAME_LENGTH
from ivy_heartbeat.model.text import shorten

MAX_NESTING = 50

_YAML_LABEL = re.compile(r"[ \t{.]*ya?ml\b", re.I)
_HEADING = re.compile(r"^#{2,6}[ \t]", re.M)
_YAML_FENCE = re.compile(r"^(?:`{3,}|~{3,})[ \t]*ya?ml\b", re.I | re.M)
_OBSIDIAN_COMMENT = re.compile(r"%%[^%]*(?:%[^%]+)*%%[ \t]*$", re.M)
_UNSPACED_HEADING = re.compile(r"^(#{2,6})([^#\s].*)\Z", re.M)


class Block(NamedTuple):
    """One piece of the file.

    `code` is an indented block, or a fenced one that is not yaml. `list` marks the start of a list, whose
    text follows as `prose`. An `unclosed fence` comes just before the block that was left open.
    """

    kind: Literal["heading", "yaml", "code", "prose", "list", "unclosed fence", "unclosed comment"]
    line: int
    text: str = ""
    level: int = 0  # of a heading
    label: str = ""  # of a fence


class _Tokens(list[Token]):
    """Keeps only the tokens that `blocks` reads. In a long list, the rest would be most of the memory."""

    def append(self, token: Token) -> None:
        # At its limit the parser would silently skip the rest of the file.
        if token.level >= MAX_NESTING:
            raise ParseError(
                0, f"lists or quotes are nested past the limit of {MAX_NESTING // 2} levels. Flatten them"
            )
        if token.nesting == 0 or token.type == "heading_open" or _starts_a_list(token):
            super().append(token)


def _starts_a_list(token: Token) -> bool:
    return token.level == 0 and token.type in ("bullet_list_open", "ordered_list_open")


def _comment(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """A parser rule for HTML comments only. The standard rule would let <details> hide the task after it."""
    is_comment = state.src.startswith("<!--", state.bMarks[start] + state.tShift[start])
    return is_comment and html_block(state, start, end, silent)


def _obsidian_comment(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """A parser rule that skips Obsidian's %% comments %%."""
    found = None if state.level else _OBSIDIAN_COMMENT.match(state.src, state.bMarks[start])
    if found and not silent:
        state.line = start + found[0].count("\n") + 1
    return found is not None


def _quote(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """A parser rule that ends a quote at the first line without a >. The standard one is quadratic."""
    for line in range(start, min(start + 1, end) if silent else end):
        if not state.src.startswith(">", state.bMarks[line] + state.tShift[line]):
            end = line
            break
    return end > start and blockquote(state, start, end, silent)


@cache
def _parser() -> MarkdownIt:
    parser = MarkdownIt("commonmark", {"maxNesting": MAX_NESTING + 2}).disable("reference")
    parser.block.ruler.at("html_block", _comment, {"alt": ["paragraph", "blockquote"]})
    parser.block.ruler.after("html_block", "obsidian_comment", _obsidian_comment, {"alt": ["paragraph"]})
    parser.block.ruler.at("blockquote", _quote, {"alt": ["paragraph", "blockquote", "list"]})
    return parser


def blocks(text: str, first_line: int = 1, *, recover: bool = True) -> Iterator[Block]:
    """Gives the blocks in order. With `recover`, it also finds tasks inside a fence that was left open."""
    tokens = _Tokens()
    _parser().block.parse(text, _parser(), {}, tokens)
    level = 0
    for token in tokens:
        start, end = token.map or (0, 0)
        line = first_line + start
        if token.type == "heading_open":
            level = int(token.tag[1])
        elif token.type == "inline":
            yield from _text_blocks(token.content, line, level)
            level = 0
        elif token.type == "fence":
            yield from _fence_blocks(token, line, end - start, recover)
        elif _starts_a_list(token):
            yield Block("list", line)
        elif token.type == "code_block":
            yield Block("code", line, token.content)
        elif token.type == "html_block" and _is_left_open(token.content):
            yield Block("unclosed comment", line)


def _is_left_open(comment: str) -> bool:
    """True if a comment has no -->, or has run over some tasks to the --> of a later comment."""
    later = comment.find("<!--", comment.index("<!--") + 1)
    return "-->" not in comment or _YAML_FENCE.search(comment, 0, max(later, 0)) is not None


def _text_blocks(text: str, line: int, level: int) -> Iterator[Block]:
    """Gives a paragraph or heading. `##Name`, typed without the space, counts as a heading too."""
    yield Block("prose", line, text)
    if level:
        yield Block("heading", line, text, level)
    elif "##" in text and (found := _UNSPACED_HEADING.search(text)):
        yield Block("heading", line + text.count("\n"), found[2], len(found[1]))


def _fence_blocks(token: Token, line: int, height: int, recover: bool) -> Iterator[Block]:
    """Gives a fenced block, and any tasks that it swallowed.

    A fence that is left open runs on to the end of the next one, so the text in between is parsed again.
    """
    text, label = token.content, token.info.strip().lower()
    is_yaml = _YAML_LABEL.match(label) is not None
    reaches_the_end = text.count("\n") == height - 1
    # A fence that is meant to hold another is longer than it, or of the other character.
    inner = _YAML_FENCE.search(text)
    overran = inner is not None and (is_yaml or inner[0].startswith(token.markup))
    starts = []
    if reaches_the_end or overran:
        yield Block("unclosed fence", line)
        if inner and recover and label not in ("markdown", "md"):
            starts = [found.start() for found in _HEADING.finditer(text)]
            starts = starts if starts and starts[0] < inner.start() else [inner.start(), *starts]
    yield Block("yaml" if is_yaml else "code", line, text[: starts[0]] if starts else text, label=label)
    if not starts:
        return
    line += 1 + text.count("\n", 0, starts[0])
    text += "" if reaches_the_end else token.markup + "\n"
    for start, end in zip(starts, [*starts[1:], len(text)], strict=True):
        yield from blocks(text[start:end], line, recover=False)
        line += text.count("\n", start, end)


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
    settings, body = split_front_matter(text, trees, problems)
    outline = Outline(settings, layout="markdown" if body == text else "front_matter")
    section = _Section(Block("heading", 0), None, outline, trees, problems)
    noted: dict[_Section, list[range]] = {}  # the lines of each task's notes
    follows_open_fence = False
    for block in blocks(body):
        tasks_before = len(outline.raw_tasks)
        if block.kind == "heading":
            section.close(block.line, noted)
            section = _Section(block, section.around(block), outline, trees, problems)
        else:
            section.add(block, type_names)
        # Each block overwrites these, so what remains describes the last one.
        outline.ends_in_open_block = follows_open_fence
        outline.cut_task = None
        if follows_open_fence:
            outline.cut_task = section.cut_task(made_a_task=len(outline.raw_tasks) > tasks_before)
        follows_open_fence = block.kind == "unclosed fence"
    lines = body.split("\n")
    section.close(len(lines) + 1, noted)
    for owner, spans in noted.items():
        assert owner.task
        owner.task.notes = notes_from(lines, spans)
    if not outline.raw_tasks:
        outline.why_empty = (
            f"{_what_it_holds(body)}. A task is a heading with a yaml block below it:\n\n{_EXAMPLE}"
            f"\n\n{_SEE_GUIDE}"
        )
    return outline


def _what_it_holds(body: str) -> str:
    """Describes a file that has no task."""
    if not body.strip():
        return "it has only settings"
    return "it has only bullets and notes, which are not run" if _BULLET.search(body) else "it has only notes"


class _Section:
    """A heading and the blocks below it."""

    def __init__(
        self,
        heading: Block,
        outer: "_Section | None",
        outline: Outline,
        trees: TreeReader,
        problems: Problems,
    ) -> None:
        self._heading = heading
        self._outer = outer  # the section of the nearest heading above that is less deep
        self._group: RawGroup | None = outer._group if outer else None  # the innermost that it is in, or is
        self._is_group = False
        self.task: RawTask | None = None
        self._prose: list[range] = []  # line numbers
        self._name = _NOT_IN_A_NAME.sub(lambda found: found[1] or "", heading.text)
        self._outline = outline
        self._trees = trees
        self._problems = problems
        self._misplaced_task: ParseError | None = None  # text that looks like a task, outside a yaml block
        self._list_line = 0  # of the first list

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
            self._report(
                block.line, "this code block is not closed. End it with the marks that it starts with"
            )
        elif _names_a_type(block, type_names):
            message = "this looks like a task, but is not in a yaml block. Put ```yaml above it and ``` below"
            self._misplaced_task = self._misplaced_task or ParseError(
                block.line, f"{message}, not indented (```text for a note)"
            )
        elif block.kind == "prose" and (setting := _SETTING.search(block.text)):
            line = block.line + block.text.count("\n", 0, setting.start())
            message = (
                "this setting is not read here. Move it to the top of the file, between two lines of ---"
            )
            self._problems.add("", line, message)

    def close(self, end_line: int, noted: dict["_Section", list[range]]) -> None:
        """Adds the section's text to its task's notes, and reports what only the whole section can show."""
        if (owner := self._nearest_with_block()) and owner.task:
            # The text of a heading comes as prose of the section before it.
            spans = [range(each.start, min(each.stop, end_line)) for each in self._prose]
            if owner is not self:
                spans.insert(0, range(self._heading.line, self._heading.line + 1))
            noted.setdefault(owner, []).extend(filter(None, spans))
        if self._misplaced_task and self._has_block:
            self._report(self._misplaced_task.line, str(self._misplaced_task))
        elif self._misplaced_task:
            self._outline.add(
                self._name if self._heading.level > 1 else "",
                self._misplaced_task.line,
                self._misplaced_task,
                self._group,
            )
        elif self._list_line and not (owner and owner.task) and not self._is_group:
            message = "this list is a note, and nothing in it is run. A task is a heading with a yaml block"
            self._problems.warn(self._shown_name, self._list_line, f"{message}. {_SEE_GUIDE}")

    def cut_task(self, *, made_a_task: bool) -> str:
        """Names the task that may be incomplete if the file ends inside this section's latest block."""
        return "" if self._has_block and not made_a_task else clean_name(self._name)

    @property
    def _has_block(self) -> bool:
        return self._is_group or self.task is not None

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
        is_where_tasks_go = self._heading.level == 2 or (around and around._is_group)
        if not ((is_where_tasks_go and not self._has_block) or _TASK_KEY.search(block.text)):
            if around is None and (self._heading.level > 2 or body):
                advice = "A task needs a 'type', and 'defaults' a heading. Mark a note ```text"
                self._problems.warn(self._shown_name, block.line, f"this block is not read. {advice}")
        elif self._has_block or self._heading.level < 2:
            error = ParseError(
                block.line, "this task has no heading of its own. Put `## Its name` above the block"
            )
            self._outline.add("", block.line, error, self._group)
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
        self._group, self._is_group = group, True

    def _body(self, block: Block) -> Value:
        try:
            return self._trees.read(block.text, block.line + 1)
        except ParseError as error:
            return ParseError(
                error.line, str(error)
            )  # a copy, since its traceback keeps the parser in memory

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
    if block.label in _EXAMPLE_LABELS or (
        block.kind == "code" and re.search("```|~~~", block.text) and "## " in block.text
    ):
        return False
    return any(name.lower() in type_names for name in _TYPE.findall(block.text))
