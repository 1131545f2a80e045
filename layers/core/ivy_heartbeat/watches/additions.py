"""Finds the lines that were added to a text or a file since the last look, for `only_added`."""

import bz2
import contextlib
import gzip
import lzma
import os
import re
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, Any, Protocol

from ivy_heartbeat.model.record import Frozen, replace
from ivy_heartbeat.watches.evidence import TextRules
from ivy_heartbeat.watches.items import added_lines, digest, line_digests, text_digest
from ivy_heartbeat.watches.state import ANY_TEXT, Seen

SMALL_FILE_BYTES = 256_000  # up to this size, an edit inside a file is told from its replacement
_LINE_BYTES = 1_000_000  # a longer line is read in pieces
_ROTATED = re.compile(r".*(?:\d|old).*")  # what rotation adds to a name: app.log.1, app-2027-01-05.log.gz
_MAX_ROTATED = 100  # the newest ones, which are searched for the rest of a log
_UNPACKERS: dict[str, Callable[[Path], Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
UNKNOWN_PACKINGS = (".zst", ".zip")
_PACKED = r"(?:\.(?:gz|bz2|xz))?"
_DATE = r"[._-]\d{4}-?\d\d-?\d\d[\d._T-]*?"
_AFTER_NAME = re.compile(rf"(.+?)(?:\.\d+|\.old|{_DATE})(?:\.(?:gz|bz2|xz|zst|zip))?")
_NONE_BEFORE = "0:"

# How far the lines have been dealt with: which file, if a rotated one comes first, and where in it.
Position = tuple[int, int]


class Additions(Protocol):
    def lines(self) -> Iterator[tuple[str, Position]]:
        """Gives each added line and the position after it. An empty line only moves the position on."""

    def bookmark(self, position: Position) -> Seen:
        """Gives what to remember so that the next look starts from this position."""


class TextAdditions:
    """The lines of a text that were not in it at the last look."""

    def __init__(self, lines: list[str], seen: Seen, line_limit: int, *, ignore_order: bool) -> None:
        self._lines = lines
        self._line_limit = line_limit
        self.is_replaced = False  # it cannot be compared, so all its lines count as added
        self.added: list[int]
        if seen.digest in (ANY_TEXT, text_digest(lines)):
            self.added = []
        elif seen.digest == text_digest(lines[: seen.line_count]):
            self.added = list(range(seen.line_count, len(lines)))
        else:
            self.added = added_lines(seen.lines, lines, ignore_order=ignore_order)
            self.is_replaced = bool(seen.line_count and not seen.lines)

    def lines(self) -> Iterator[tuple[str, Position]]:
        for count, index in enumerate(self.added, 1):
            yield self._lines[index], (0, count)
        yield "", (0, len(self.added))

    def bookmark(self, position: Position) -> Seen:
        waiting = set(self.added[position[1] :])
        return text_bookmark(
            [line for at, line in enumerate(self._lines) if at not in waiting], self._line_limit
        )


def text_bookmark(lines: list[str], line_limit: int) -> Seen:
    return Seen(digest=text_digest(lines), line_count=len(lines), lines=line_digests(lines, line_limit))


class LogFile(Frozen):
    """An open file, with its size at the time of the look. What is written meanwhile is for the next one."""

    file: IO[bytes]
    size: int
    inode: int
    follows: str = ""  # see `Seen`

    @property
    def mark(self) -> str:
        """Identifies a rotated file, also after it has been renamed or compressed."""
        return f"{self.size}:{self._fingerprint(self.size)}"

    def continues(self, seen: Seen) -> bool:
        """True if the file still starts with the bytes that were dealt with."""
        return seen.offset <= self.size and seen.fingerprint == self._fingerprint(seen.offset)

    def text_lines(self, rules: TextRules, end: int) -> list[str]:
        self.file.seek(0)
        return rules.lines(_decoded(self.file.read(end)))

    def bookmark(self, offset: int, rules: TextRules, line_limit: int) -> Seen:
        is_small = offset <= SMALL_FILE_BYTES
        seen = (
            text_bookmark(self.text_lines(rules, offset), line_limit) if is_small else Seen(digest=ANY_TEXT)
        )
        follows = "" if offset else self.follows
        return replace(
            seen, offset=offset, fingerprint=self._fingerprint(offset), inode=self.inode, follows=follows
        )

    def raw_lines(self, offset: int) -> Iterator[tuple[bytes, int]]:
        """Gives each line from the offset on, and the offset after it.

        A line that was half written at the last look is given whole, if more of it has come since.
        """
        start = max(0, offset - SMALL_FILE_BYTES)
        self.file.seek(start)
        begun = self.file.read(offset - start).rpartition(b"\n")[2]
        while line := self.file.readline(min(_LINE_BYTES, self.size - offset)):
            offset += len(line)
            yield (begun + line if line.strip() else line), offset
            begun = b""

    def _fingerprint(self, offset: int) -> str:
        half = SMALL_FILE_BYTES // 2
        self.file.seek(0)
        head = self.file.read(min(offset, half))
        start = max(len(head), offset - half)
        self.file.seek(start)
        return digest(head, self.file.read(offset - start))


@contextlib.contextmanager
def open_log(path: Path, *, unpack: bool = False) -> Iterator[LogFile]:
    """With `unpack`, a compressed file is read as what it holds. Raises `OSError`."""
    status = path.stat()
    if unpack and path.suffix in _UNPACKERS:
        with _UNPACKERS[path.suffix](path) as packed:
            try:
                size = packed.seek(0, 2)
            except (EOFError, zlib.error, lzma.LZMAError) as error:
                raise OSError(0, "it is damaged, or is still being compressed") from error
            yield LogFile(packed, size, status.st_ino)
    else:
        with path.open("rb") as file:
            yield LogFile(file, status.st_size, status.st_ino)


def rotated_from(name: str) -> str:
    """Gives `app.log` for a name like `app.log.2.gz` or `app.log-20270105`, and otherwise nothing."""
    found = _AFTER_NAME.fullmatch(name)
    return found[1] if found else ""


def rotated_since(path: Path, log: LogFile, seen: Seen) -> tuple[list[Path], int]:
    """Gives the files beside `path` that the log was renamed or copied to since the bookmark, oldest first.

    With them comes the offset in the first from which to read.
    """
    if seen.follows:
        return _rotated_after(path, seen.follows)
    if not seen.fingerprint or (log.inode == seen.inode and log.continues(seen)):
        return [], 0
    beside = _beside(path)
    # Logs can start alike, so the file that is the very same is tried first.
    for other in sorted(beside, key=lambda other: other.stat().st_ino != seen.inode):
        with contextlib.suppress(OSError), open_log(other, unpack=True) as old:
            if old.continues(seen) and (seen.offset or old.inode == seen.inode):
                series = _series(other, beside)
                return series[series.index(other) :], seen.offset
    return [], 0


def _rotated_after(path: Path, mark: str) -> tuple[list[Path], int]:
    """A bookmark at offset 0 fits every file, so it goes by the mark of the rotated file before it."""
    size, _, fingerprint = mark.partition(":")
    end, older = Seen(offset=int(size), fingerprint=fingerprint), rotations(path)
    found = older, 0
    for index in reversed(range(len(older))):
        with contextlib.suppress(OSError), open_log(older[index], unpack=True) as old:
            if old.mark == mark:
                return older[index + 1 :], 0
            if old.continues(end):  # its program may have gone on writing to it
                found = older[index:], end.offset
    return found


def rotations(path: Path) -> list[Path]:
    """Gives the files whose names say that the log was rotated to them, oldest first, unless empty."""
    dated = re.compile(rf"{re.escape(path.stem)}(?:\.\d+|{_DATE}){re.escape(path.suffix)}{_PACKED}")
    named = [
        each for each in _beside(path) if rotated_from(each.name) == path.name or dated.fullmatch(each.name)
    ]
    return [each for each in _series(named[0], named) if each.stat().st_size] if named else []


def newest_rotation(path: Path) -> str:
    """Gives what `Seen.follows` is for the log at this path."""
    for other in reversed(rotations(path)):
        with contextlib.suppress(OSError), open_log(other, unpack=True) as old:
            if old.size:
                return old.mark
    return _NONE_BEFORE


def _beside(path: Path) -> list[Path]:
    """Gives the files that the log may have been rotated to, the last written first."""
    beside, stem = [], path.stem
    with contextlib.suppress(OSError):  # a folder can be closed to listing, and rotation may be under way
        for name in os.listdir(path.parent):  # noqa: PTH208 - a Path for each of many names is slow
            is_alike = name.startswith(stem) and name != path.name and _ROTATED.fullmatch(name[len(stem) :])
            if is_alike and (other := path.with_name(name)).is_file():
                beside.append((other.stat().st_mtime, other))
    return [other for _, other in sorted(beside, reverse=True)[:_MAX_ROTATED]]


def _series(member: Path, files: list[Path]) -> list[Path]:
    """Gives the files whose names differ from this one's only in numbers and compression, oldest first.

    The names give the order, since compressing a file can change its time.
    """

    def unpacked(path: Path) -> str:
        return path.stem if path.suffix in _UNPACKERS else path.name

    pattern = re.compile(r"(\d+)".join(map(re.escape, re.split(r"\d+", unpacked(member)))))
    by_numbers = {  # a file that is being compressed is there twice
        tuple(map(int, found.groups())): each
        for each in [*sorted(files, key=lambda each: each.suffix not in _UNPACKERS), member]
        if (found := pattern.fullmatch(unpacked(each)))
    }
    series = [by_numbers[numbers] for numbers in sorted(by_numbers)]
    first, last = series[0], series[-1]
    # Dates count up. So do the numbers of a few programs, where .1 is the oldest.
    is_packed_alike = (first.suffix in _UNPACKERS) == (last.suffix in _UNPACKERS)
    counts_up = re.search(_DATE, member.name) or (
        is_packed_alike and first.stat().st_mtime < last.stat().st_mtime
    )
    return series if counts_up else series[::-1]


class AppendedLines:
    """The lines from an offset to the end of a file. Rotated files come before the new one."""

    def __init__(self, logs: list[LogFile], offset: int, rules: TextRules, line_limit: int) -> None:
        self._logs = logs
        self._offset = offset
        self._rules = rules
        self._line_limit = line_limit

    def lines(self) -> Iterator[tuple[str, Position]]:
        for index, log in enumerate(self._logs):
            before = 0 if index else self._offset
            yield "", (index, before)
            for raw, after in log.raw_lines(before):
                *first, last = self._rules.lines(_decoded(raw)) or [""]
                for line in first:  # as with a lone CR inside the line
                    yield line, (index, before)
                yield last, (index, after)
                before = after

    def bookmark(self, position: Position) -> Seen:
        return self._logs[position[0]].bookmark(position[1], self._rules, self._line_limit)


class EditedLines:
    """The lines that an edit has put into a small file, wherever they are."""

    def __init__(self, log: LogFile, text: TextAdditions, rules: TextRules, line_limit: int) -> None:
        self._text = text
        self._end = log.bookmark(log.size, rules, line_limit)

    def lines(self) -> Iterator[tuple[str, Position]]:
        return self._text.lines()

    def bookmark(self, position: Position) -> Seen:
        return self._end if position[1] == len(self._text.added) else self._text.bookmark(position)


def _decoded(data: bytes) -> str:
    return data.decode(errors="replace")
