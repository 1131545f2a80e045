"""Turns a source's text into the lines that are compared, matched, judged and quoted."""

import re
import unicodedata
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from difflib import SequenceMatcher
from itertools import accumulate, zip_longest

from ivy_heartbeat.checks.http import compiled
from ivy_heartbeat.model.job import Finding
from ivy_heartbeat.model.record import Frozen
from ivy_heartbeat.model.text import printable, shorten
from ivy_heartbeat.system.secrets import MASK, Secrets
from ivy_heartbeat.watches.config import WatchConfig
from ivy_heartbeat.watches.items import LINE_DIGEST_LENGTH, Content, digest

MAX_TITLE_LENGTH = 200
MAX_EXCERPT_LENGTH = 400
MAX_LINK_BYTES = 1000
# Lines are remembered one by one up to these limits.
_LINES_OF_AN_ITEM, _LINES_IN_ALL, _ITEMS_WITH_LINES = 5000, 10_000, 500

_INVISIBLE = re.compile("[\u00ad\u034f\u200b\u2060\ufeff]")  # like the soft hyphen; they would split a word
_LINK = re.compile(r"(https?://)(?:[^/?#\s]*@)?([^/?#\s@]+(?:[/?#]\S*)?)", re.IGNORECASE)
_BEFORE_MATCH = 100  # characters that an excerpt keeps in front of a match in a long line


class _MaskedLine(str):
    """A line in which more is masked than the task's own secrets.

    What else counts as a secret changes with the checklist and with releases, and that must not look like a
    change in the source. So digests are made from `compared`, which is never matched, judged or shown.
    """

    compared: str


def compared(line: str) -> str:
    return line.compared if isinstance(line, _MaskedLine) else line


def text_digest(lines: Iterable[str]) -> str:
    """Line breaks count as spacing, so a text that is only wrapped differently has the same digest."""
    return digest(" ".join(map(compared, lines)))


class Evidence(Frozen):
    """An item with no secrets, control characters, spare spacing or ignored lines."""

    title: str
    link: str
    lines: list[str]
    modified_at: int | None = None
    remark: str = ""
    prices: tuple[str, ...] = ()  # these two are a page's schema.org data
    in_stock: bool | None = None

    def finding(self, excerpt: str) -> Finding:
        return Finding(title=with_remark(self.title, self.remark), link=self.link, excerpt=excerpt)


def with_remark(title: str, remark: str) -> str:
    return f"{shorten(title, MAX_TITLE_LENGTH - len(remark) - 3)} ({remark})" if remark else title


class TextRules:
    """Applies a watch's `ignore`, `ignore_order` and `contains`."""

    def __init__(self, config: WatchConfig, secrets: Secrets, item_count: int) -> None:
        share = _LINES_IN_ALL // item_count if 0 < item_count <= _ITEMS_WITH_LINES else 0
        self.line_limit = min(_LINES_OF_AN_ITEM, share)
        self._secrets = secrets
        self._ignored = [compiled(each) for each in config.ignore]
        self._ignore_order = config.ignore_order
        self._phrases = [phrase for each in config.contains if (phrase := _folded(_tidy(each)))]

    def evidence(self, content: Content) -> Evidence:
        title, link, lines = self.title(content.title), self._link(content.link), self.lines(content.text)
        return Evidence(title, link, lines, content.modified_at, content.remark)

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
        return text_digest(sorted(lines, key=compared) if self._ignore_order else lines)

    def line_digests(self, lines: Sequence[str]) -> tuple[str, ...]:
        """Gives the form in which lines are remembered, or nothing if there are too many."""
        return tuple(map(_line_digest, lines)) if len(lines) <= self.line_limit else ()

    def added(self, old: Sequence[str], lines: Sequence[str]) -> list[int]:
        """Gives the indexes of the lines that were added to those with the `old` digests.

        Lines are compared by position, so one that repeats an earlier line counts as added.
        """
        new = list(map(_line_digest, lines))
        if self._ignore_order:
            return list(_beyond_counts(Counter(old), new))
        start = _common_start(old, new)
        end = _common_start(old[start:][::-1], new[start:][::-1])
        edits = SequenceMatcher(None, old[start : len(old) - end], new[start : len(new) - end]).get_opcodes()
        return [
            start + at for tag, _, _, first, after in edits if tag != "equal" for at in range(first, after)
        ]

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
    line = _MaskedLine(masked)
    line.compared = own
    return line


def _line_digest(line: str) -> str:
    return digest(compared(line))[:LINE_DIGEST_LENGTH]


def _common_start(old: Sequence[str], new: Sequence[str]) -> int:
    differences = (index for index, (a, b) in enumerate(zip(old, new, strict=False)) if a != b)
    return next(differences, min(len(old), len(new)))


def _beyond_counts(counts: Counter[str], new: list[str]) -> Iterator[int]:
    for index, line in enumerate(new):
        counts[line] -= 1
        if counts[line] < 0:
            yield index


def _tidy_lines(text: str) -> str:
    return "\n".join(filter(None, map(_tidy, text.splitlines())))


def _tidy(line: str) -> str:
    if not (line.isascii() and line.isprintable()):
        line = unicodedata.normalize("NFC", _INVISIBLE.sub("", printable(line)))
    return " ".join(line.split())


def _folded(text: str) -> str:
    """Gives the form in which texts are matched: any letter case, and either kind of apostrophe."""
    return unicodedata.normalize("NFKC", text).casefold().replace("’", "'")
