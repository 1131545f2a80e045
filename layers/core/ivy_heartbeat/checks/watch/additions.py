"""Finds the lines that were added to a text or a file since the last look, for `only_added`."""

import contextlib
import gzip
import re
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Protocol, cast

from ivy_heartbeat.checks.watch.evidence import TextRules
from ivy_heartbeat.checks.watch.items import digest
from ivy_heartbeat.checks.watch.lines import added_lines, line_digests
from ivy_heartbeat.checks.watch.state import ANY_TEXT, Seen
from ivy_heartbeat.model.structs import Frozen, replace

SMALL_FILE_BYTES = 256_000  # up to this size, an edit inside a file is told from its replacement
_LINE_BYTES = 1_000_000  # a longer line is read in pieces
_ROTATED = re.compile(r".*(?:\d|old).*")  # what rotation adds to a name: app.log.1, app-2027-01-05.log.gz
_MAX_ROTATED = 20  # the newest ones, which are searched for the rest of a log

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
        if seen.digest in (ANY_TEXT, digest(" ".join(lines))):
            self.added = []
        elif seen.digest == digest(" ".join(lines[: seen.line_count])):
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
    return Seen(digest=digest(" ".join(lines)), line_count=len(lines), lines=line_digests(lines, line_limit))


class LogFile(Frozen):
    """An open file, with its size at the time of the look. What is written meanwhile is for the next one."""

    file: IO[bytes]
    size: int
    inode: int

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
        return replace(seen, offset=offset, fingerprint=self._fingerprint(offset), inode=self.inode)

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
    """With `unpack`, a .gz file is read as what it holds. Raises `OSError`."""
    status = path.stat()
    if unpack and path.suffix == ".gz":
        with gzip.open(path) as packed:
            try:
                size = packed.seek(0, 2)
            except (EOFError, zlib.error) as error:
                raise OSError(0, "it is damaged, or is still being compressed") from error
            yield LogFile(cast("IO[bytes]", packed), size, status.st_ino)
    else:
        with path.open("rb") as file:
            yield LogFile(file, status.st_size, status.st_ino)


def find_rotated(path: Path, seen: Seen) -> Path | None:
    """Finds the file beside `path` that the log was renamed or copied to since the last look."""
    beside = []
    with contextlib.suppress(OSError):  # a folder can be closed to listing, and rotation may be under way
        for other in path.parent.iterdir():
            rest = other.name.removeprefix(path.stem)
            if other != path and rest != other.name and _ROTATED.fullmatch(rest) and other.is_file():
                beside.append((other.stat().st_mtime, other))
    for _, other in sorted(beside, reverse=True)[:_MAX_ROTATED]:
        with contextlib.suppress(OSError), open_log(other, unpack=True) as log:
            if log.continues(seen) and (seen.offset or log.inode == seen.inode):  # any file continues nothing
                return other
    return None


class AppendedLines:
    """The lines from an offset to the end of a file. A rotated file's rest comes before the new file."""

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
