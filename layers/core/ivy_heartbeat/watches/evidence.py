"""Turns a source's text into the lines that are compared, matched, judged and quoted."""

import re
import unicodedata
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate, zip_longest

from ivy_heartbeat.checks.http import compiled
from ivy_heartbeat.model.job import Finding
from ivy_heartbeat.model.record import Frozen
from ivy_heartbeat.model.text import printable, shorten
from ivy_heartbeat.system.secrets import MASK, Secrets
from ivy_heartbeat.watches.config import WatchConfig
from ivy_heartbeat.watches.items import Content, MaskedLine, compared, text_digest

MAX_TITLE_LENGTH = 200
MAX_EXCERPT_LENGTH = 400
MAX_LINK_BYTES = 1000

_INVISIBLE = re.compile("[\u00ad\u034f\u200b\u2060\ufeff]")  # like the soft hyphen; they would split a word
_LINK = re.compile(r"(https?://)(?:[^/?#\s]*@)?([^/?#\s@]+(?:[/?#]\S*)?)", re.IGNORECASE)
_BEFORE_MATCH = 100  # characters that an excerpt keeps in front of a match in a long line


class Evidence(Frozen):
    """An item with no secrets, control characters, spare spacing or ignored lines."""

    title: str
    link: str
    lines: list[str]
    digest: str
    modified_at: int | None = None
    remark: str = ""

    def finding(self, excerpt: str) -> Finding:
        return Finding(title=with_remark(self.title, self.remark), link=self.link, excerpt=excerpt)


def with_remark(title: str, remark: str) -> str:
    return f"{shorten(title, MAX_TITLE_LENGTH - len(remark) - 3)} ({remark})" if remark else title


class TextRules:
    """Applies a watch's `ignore`, `ignore_order` and `contains`."""

    def __init__(self, config: WatchConfig, secrets: Secrets) -> None:
        self._secrets = secrets
        self._ignored = [compiled(each) for each in config.ignore]
        self._ignore_order = config.ignore_order
        self._phrases = [phrase for each in config.contains if (phrase := _folded(_tidy(each)))]

    def evidence(self, content: Content) -> Evidence:
        lines = self.lines(content.text)
        return Evidence(
            self.title(content.title),
            self._link(content.link),
            lines,
            self.digest(lines),
            content.modified_at,
            content.remark,
        )

    def finding(self, content: Content) -> Finding:
        evidence = self.evidence(content)
        return evidence.finding(self.excerpt(evidence.lines))

    def lines(self, text: str) -> list[str]:
        # Scrubbed twice, because tidying can both break up a secret and join its halves.
        scrub, scrub_own = self._secrets.scrub, self._secrets.scrub_own
        text = scrub_own(text)
        own, masked = scrub_own(_tidy_lines(text)), scrub(text)
        if masked != text or own != text.strip():
            masked = scrub(own if masked == text else _tidy_lines(masked))
            lines = [
                _line(*pair) for pair in zip_longest(masked.splitlines(), own.splitlines(), fillvalue="")
            ]
        else:
            lines = own.splitlines()
        for pattern in self._ignored:
            lines = [line for line in lines if not pattern.search(compared(line).encode())]
        return lines

    def title(self, text: str) -> str:
        return self._secrets.excerpt(text, MAX_TITLE_LENGTH) or "(no title)"

    def digest(self, lines: Sequence[str]) -> str:
        return text_digest(lines, ignore_order=self._ignore_order)

    def has_phrase(self, line: str) -> bool:
        folded = _folded(line)
        return any(phrase in folded for phrase in self._phrases)

    def matching(self, lines: Sequence[str]) -> list[int]:
        """Gives the indexes of the lines that hold a phrase of `contains`. A phrase may span lines."""
        folded = [_folded(line) for line in lines]
        starts = list(accumulate((len(line) + 1 for line in folded), initial=0))
        text = " ".join(folded)
        indexes: set[int] = set()
        for phrase in self._phrases:
            at = text.find(phrase)
            while at >= 0:
                first, after = bisect_right(starts, at) - 1, bisect_right(starts, at + len(phrase) - 1)
                indexes.update(range(first, after))
                at = text.find(phrase, max(starts[first + 1], at + 1))
        return sorted(indexes)

    def excerpt(self, lines: Sequence[str]) -> str:
        """Quotes the start of these lines. A long line is quoted from just before its first match."""
        return shorten("\n".join(self._quoted(lines[:MAX_EXCERPT_LENGTH])), MAX_EXCERPT_LENGTH)

    def _quoted(self, lines: Sequence[str]) -> Iterator[str]:
        for line in lines:
            folded = _folded(line) if len(line) > MAX_EXCERPT_LENGTH else ""
            at = min((folded.find(phrase) for phrase in self._phrases if phrase in folded), default=0)
            start = max(0, at * len(line) // max(1, len(folded)) - _BEFORE_MATCH)  # folding changes lengths
            yield "…" * bool(start) + line[start : start + MAX_EXCERPT_LENGTH + 1]

    def _link(self, typed: str) -> str:
        """Gives a web address without its login, or nothing if it is none, is too long or holds a secret."""
        found = _LINK.fullmatch(printable(typed).strip().replace(" ", "%20"))
        link = found[1] + found[2] if found else ""
        is_safe = len(link.encode()) <= MAX_LINK_BYTES and MASK not in self._secrets.scrub(link)
        return link if is_safe else ""


def _line(masked: str, own: str) -> str:
    if masked == own:
        return own
    line = MaskedLine(masked)
    line.compared = own
    return line


def _tidy_lines(text: str) -> str:
    return "\n".join(filter(None, map(_tidy, text.splitlines())))


def _tidy(line: str) -> str:
    if not (line.isascii() and line.isprintable()):
        line = unicodedata.normalize("NFC", _INVISIBLE.sub("", printable(line)))
    return " ".join(line.split())


def _folded(text: str) -> str:
    """Gives the form in which texts are matched: any letter case, and either kind of apostrophe."""
    return unicodedata.normalize("NFKC", text).casefold().replace("’", "'")
