"""Compares lines with an earlier look's, and splits a long text for the model. Pure."""

from collections import Counter
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher

from ivy_heartbeat.checks.watch.items import digest

LINE_DIGEST_LENGTH = 6


class MaskedLine(str):
    """A line in which more is masked than the task's own secrets.

    What else counts as a secret changes with the checklist and with releases, and that must not look like a
    change in the source. So digests are made from `compared`, which is never matched, judged or shown.
    """

    compared: str


def compared(line: str) -> str:
    return line.compared if isinstance(line, MaskedLine) else line


def text_digest(lines: Sequence[str], *, ignore_order: bool = False) -> str:
    """Line breaks count as spacing, so a text that is only wrapped differently has the same digest."""
    texts = map(compared, lines)
    return digest(" ".join(sorted(texts) if ignore_order else texts))


def line_digests(lines: Sequence[str], limit: int) -> str:
    """Gives the form in which lines are remembered, or nothing if there are more than `limit`."""
    return "".join(map(_line_digest, lines)) if len(lines) <= limit else ""


def added_lines(remembered: str, lines: Sequence[str], *, ignore_order: bool = False) -> list[int]:
    """Gives the indexes of the lines that were added to those `remembered` by `line_digests`.

    Lines are compared by position, so one that repeats an earlier line counts as added.
    """
    old = [remembered[at : at + LINE_DIGEST_LENGTH] for at in range(0, len(remembered), LINE_DIGEST_LENGTH)]
    new = list(map(_line_digest, lines))
    if ignore_order:
        return list(_beyond_counts(Counter(old), new))
    start = _common_start(old, new)
    end = _common_start(old[start:][::-1], new[start:][::-1])
    edits = SequenceMatcher(None, old[start : len(old) - end], new[start : len(new) - end]).get_opcodes()
    return [
        start + index for tag, _, _, first, after in edits if tag != "equal" for index in range(first, after)
    ]


def split_text(lines: Sequence[str], limit: int) -> list[str]:
    """Joins the lines into texts of at most `limit` characters.

    Where a text ends depends on the lines there, not on their distance from the start. So an edit changes
    the text that holds it, and seldom the others, whose verdicts then still stand.
    """
    if sum(len(line) + 1 for line in lines) <= limit + 1:
        return ["\n".join(lines)]
    return list(_grouped([piece for line in lines for piece in wrapped(line, limit // 4)], "\n", limit))


def wrapped(line: str, limit: int) -> list[str]:
    """Breaks a line into pieces of at most `limit` characters, between words where it can."""
    if len(line) <= limit:
        return [line]
    words = [word[at : at + limit] for word in line.split(" ") for at in range(0, len(word), limit)]
    return list(_grouped(words, " ", limit))


def _grouped(units: list[str], separator: str, limit: int) -> Iterator[str]:
    """Joins the units in groups. Each ends at the unit with the lowest digest in its second half."""
    start = 0
    while start < len(units):
        size, end, ends = -1, start, []
        while end < len(units) and (size := size + len(units[end]) + 1) <= limit:
            end += 1
            if size >= limit // 2:
                ends.append((digest(units[end - 1]), -end))
        if end < len(units) and ends:
            end = -min(ends)[1]
        yield separator.join(units[start:end])
        start = end


def _line_digest(line: str) -> str:
    return digest(compared(line))[:LINE_DIGEST_LENGTH]


def _common_start(old: list[str], new: list[str]) -> int:
    differences = (index for index, (a, b) in enumerate(zip(old, new, strict=False)) if a != b)
    return next(differences, min(len(old), len(new)))


def _beyond_counts(counts: Counter[str], new: list[str]) -> Iterator[int]:
    for index, line in enumerate(new):
        counts[line] -= 1
        if counts[line] < 0:
            yield index
