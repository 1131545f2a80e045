"""A task's notes: the Markdown under its heading, which notices quote as its runbook."""

import re
from collections.abc import Iterable, Sequence

from ivy_heartbeat.model.text import printable, shorten

MAX_NOTES_LENGTH = 2000

# Comments that open inside a paragraph, and HTML's code blocks. One that is not closed hides the rest.
_HIDDEN = re.compile(r"<!--.*?(?:-->|\Z)|%%.*?(?:%%|\Z)|<pre\b.*?(?:</pre>|\Z)", re.S | re.I)
_FOLDING = re.compile(r"<summary>[^<]*</summary>|</?details(?: open)?>", re.I)  # shows nothing in a notice
_BLANK_LINES = re.compile(r"\n{3,}")


def notes_from(lines: Sequence[str], spans: Iterable[range]) -> str:
    """Joins the lines with these numbers, as they were typed. Whatever stood between them is a blank line."""
    kept: list[str] = []
    follows = 0
    for span in filter(None, spans):
        if span.start != follows:
            kept.append("")
        kept += lines[span.start - 1 : span.stop - 1]
        follows = span.stop
    return clean_notes("\n".join(kept)) if kept else ""


def clean_notes(text: str) -> str:
    shown = printable(_FOLDING.sub("", _HIDDEN.sub("", text))).replace("\u00a0", " ")
    lines = (line.rstrip() for line in shown.split("\n"))
    return shorten(_BLANK_LINES.sub("\n\n", "\n".join(lines)).strip(), MAX_NOTES_LENGTH)
