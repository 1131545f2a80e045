"""Splits Markdown into headings, fenced blocks and prose, and notices a fence or comment left open."""

import re
from collections.abc import Iterator
from functools import cache
from typing import Literal, NamedTuple

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock, blockquote, html_block
from markdown_it.token import Token

from ivy_heartbeat.checklist.problems import ParseError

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
            limit = f"{MAX_NESTING // 2} levels"
            raise ParseError(0, f"lists or quotes are nested past the limit of {limit}. Flatten them")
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
