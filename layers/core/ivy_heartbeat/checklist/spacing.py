"""Replaces the unusual spaces in text that was pasted from a web page or a word processor."""

import re

# Text pasted from a web page has these where Markdown and YAML need a plain space, or nothing.
_WIDE_SPACES = "\u00a0\u2002\u2003\u2007\u2009\u202f\u3000"
_INVISIBLE = "\u200b\u2060\ufeff"
_PLAIN_SPACING = str.maketrans(_WIDE_SPACES, " " * len(_WIDE_SPACES), _INVISIBLE)
_ODD = _WIDE_SPACES + _INVISIBLE
_LINE_START = re.compile(rf"[ \t#`~{_ODD}-]*(?:[\w{_INVISIBLE}-]+:[ {_ODD}]*)?")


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
