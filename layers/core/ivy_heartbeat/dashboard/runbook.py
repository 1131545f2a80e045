"""Renders a task's notes. They are Markdown, in which HTML stays text and no image is loaded."""

import functools
from typing import TYPE_CHECKING

from markupsafe import Markup

from ivy_heartbeat.model.lazy import load

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

_LINKS = ("http://", "https://", "mailto:")


def runbook_html(notes: str) -> Markup:
    parser = _parser()
    tokens = parser.parse(notes)
    for token in tokens:
        token.attrs.pop("style", None)  # a table's alignment, which the content security policy would block
        if token.type in ("heading_open", "heading_close"):
            token.tag = "h3"  # below the heading of its card
    return Markup(parser.renderer.render(tokens, parser.options, {}))


@functools.cache
def _parser() -> "MarkdownIt":
    parser: MarkdownIt = load("markdown_it:MarkdownIt")("commonmark", {"html": False})
    parser.validateLink = lambda url: url.lower().startswith(_LINKS)  # type: ignore[method-assign]
    return parser.enable(["table", "strikethrough"]).disable("image")
