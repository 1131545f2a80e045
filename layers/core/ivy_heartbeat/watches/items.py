"""What a source gives to a watch, and the limits on it."""

import base64
import hashlib
from collections import Counter
from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from difflib import SequenceMatcher
from pathlib import Path

from msgspec import field

from ivy_heartbeat.model.errors import IvyError
from ivy_heartbeat.model.record import Frozen

MAX_ITEM_BYTES = 2_000_000  # of a file or a command's output
MAX_DOWNLOAD_BYTES = 10_000_000  # of a page or a feed, with its markup
DIGEST_LENGTH = 8
NOT_TEXT = "It is not text, so only its name, size and age were read."
# The causes for which a source may be readable again in a few minutes, with no one's help.
NO_CONNECTION = ("dns", "refused", "unreachable", "timeout", "proxy")
MAY_PASS = (*NO_CONNECTION, "broken", "tls", "status", "s3")
UTF16_MARKS = (b"\xff\xfe", b"\xfe\xff")


class Unreadable(IvyError):
    """A source, or one of its items, cannot be read."""

    def __init__(self, message: str, cause: str = "") -> None:
        super().__init__(message)
        self.cause = cause  # as in `net.errors`, or `status` for a server that says it cannot answer now


class Gone(Exception):
    """An item has left the source since it was listed."""


def over_the_limit(what: str, limit: int, advice: str) -> Unreadable:
    return Unreadable(f"{what} is over the limit of {limit // 1_000_000} MB. {advice}")


def digest(*values: str | bytes) -> str:
    """Gives the short form in which a text is remembered. It is part of the stored format."""
    data = b"\0".join(each if isinstance(each, bytes) else each.encode(errors="replace") for each in values)
    return base64.urlsafe_b64encode(hashlib.blake2b(data, digest_size=6).digest()).decode()


class Content(Frozen):
    """An item as its source has it. Nothing in it has been scrubbed or cleaned yet."""

    title: str
    text: str  # all that is compared, matched and judged
    link: str = ""
    modified_at: int | None = None
    is_binary: bool = False  # then `text` only describes it
    unread: str = ""  # says what was not read of it, if that could hold the answer
    remark: str = ""  # follows the title in a finding, like "already over"


class Item(Frozen):
    """One thing that a source holds. It is read on demand, so that only one is in memory at a time."""

    key: str  # a digest of what the source knows it by
    read: Callable[[], Content]  # raises `Unreadable` if only this item is at fault
    alias: str = ""  # a second digest, by which it is recognised if the source changes its key
    path: Path | None = None  # of a file
    title: str = ""  # of a file or a mail, which are costly to read
    is_news: bool = False  # it is no part of a baseline


class Listing(Frozen):
    """The items that a source holds at one look."""

    items: list[Item]
    problems: list[str] = field(default_factory=list)  # why others could not be listed
    never_change: bool = False  # as with mail: an item that has been dealt with need not be read again
    may_return: bool = False  # an item that has left is remembered, and is not new when it comes back
    read_by_user: Container[str] = ()  # the keys of waiting mails that have left because they were read
    destination: str = ""  # a digest of where a page's address leads
    redirect: Content | None = None  # says so, if that is another place
    remarks: list[str] = field(default_factory=list)


class Hints(Frozen):
    """What a source may want to know about the look that reads it."""

    remembered: Container[str]  # the keys of the items seen before
    waiting: Mapping[str, tuple[str, str] | None]  # the labels of those that wait, by their keys
    last_read_at: int  # the look covers all the time since then
    behind_since: int  # when the source was last read with nothing left undone
    is_preview: bool  # so it must store nothing


def single_item(content: Content) -> Listing:
    return Listing([Item(digest(""), lambda: content)])


def binary_content(title: str, data: bytes, link: str = "", modified_at: int | None = None) -> Content:
    """Describes data that is not text, in a way that changes whenever the data does."""
    text = f"Not text: {len(data):,} bytes, checksum {digest(data)}"
    return Content(title, text, link, modified_at, is_binary=True, unread=NOT_TEXT)


def is_binary(data: bytes) -> bool:
    """True for a PDF, and for data with a NUL near its start that is not marked as UTF-16."""
    return data.startswith(b"%PDF-") or (b"\0" in data[:8000] and not data.startswith(UTF16_MARKS))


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
