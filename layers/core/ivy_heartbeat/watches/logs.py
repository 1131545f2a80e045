"""Reads a log file from a bookmark, and finds the files that it was rotated to."""

import bz2
import contextlib
import gzip
import lzma
import os
import re
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, Any

from ivy_heartbeat.model.record import Frozen
from ivy_heartbeat.watches.items import digest
from ivy_heartbeat.watches.state import FileStart, Seen

SMALL_FILE_BYTES = 256_000  # up to this size, an edit inside a file can be told apart from its replacement
_LINE_BYTES = 1_000_000  # a longer line is read in pieces
_ROTATED = re.compile(r".*(?:\d|old).*")  # what rotation adds to a name: app.log.1, app-2027-01-05.log.gz
_MAX_ROTATED = 100  # the newest ones, which are searched for the rest of a log
_UNPACKERS: dict[str, Callable[[Path], Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
UNKNOWN_PACKINGS = (".zst", ".zip")
_PACKED = r"(?:\.(?:gz|bz2|xz))?"
_DATE = r"[._-]\d{4}-?\d\d-?\d\d[\d._T-]*?"
_AFTER_NAME = re.compile(rf"(.+?)(?:\.\d+|\.old|{_DATE})(?:\.(?:gz|bz2|xz|zst|zip))?")


class LogFile(Frozen):
    """An open file, with its size at the time of the look. What is written meanwhile is for the next one."""

    file: IO[bytes]
    size: int
    inode: int

    def start(self, size: int) -> FileStart:
        """Identifies the first `size` bytes, by a digest of their two ends."""
        half = SMALL_FILE_BYTES // 2
        head = self.read(0, min(size, half))
        return FileStart(size, digest(head, self.read(max(len(head), size - half), size)))

    def starts_with(self, start: FileStart) -> bool:
        return start.size <= self.size and self.start(start.size) == start

    def continues(self, seen: Seen) -> bool:
        """True if the file still starts with the bytes that were dealt with."""
        return self.starts_with(FileStart(seen.offset, seen.fingerprint))

    def read(self, start: int, end: int) -> bytes:
        self.file.seek(start)
        return self.file.read(end - start)

    def raw_lines(self, offset: int) -> Iterator[tuple[bytes, int]]:
        """Gives each line from the offset on, and the offset after it.

        A line that was half written at the last look is given whole, if more of it has come since.
        """
        begun = self.read(max(0, offset - SMALL_FILE_BYTES), offset).rpartition(b"\n")[2]
        while line := self.file.readline(min(_LINE_BYTES, self.size - offset)):
            offset += len(line)
            yield (begun + line if line.strip() else line), offset
            begun = b""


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
    # Logs can start alike, so the file with the same inode is tried first.
    for other in sorted(beside, key=lambda other: other.stat().st_ino != seen.inode):
        with contextlib.suppress(OSError), open_log(other, unpack=True) as old:
            if old.continues(seen) and (seen.offset or old.inode == seen.inode):
                series = _series(other, beside)
                return series[series.index(other) :], seen.offset
    return [], 0


def _rotated_after(path: Path, last: FileStart) -> tuple[list[Path], int]:
    """At offset 0 a bookmark matches every file, so look for the rotated file that came before it."""
    older = rotations(path)
    found = older, 0
    for index in reversed(range(len(older))):
        with contextlib.suppress(OSError), open_log(older[index], unpack=True) as old:
            if old.starts_with(last):
                if old.size == last.size:
                    return older[index + 1 :], 0
                found = older[index:], last.size  # its program has gone on writing to it
    return found


def rotations(path: Path) -> list[Path]:
    """Gives the files whose names say that the log was rotated to them, oldest first, unless empty."""
    dated = re.compile(rf"{re.escape(path.stem)}(?:\.\d+|{_DATE}){re.escape(path.suffix)}{_PACKED}")
    named = [
        each for each in _beside(path) if rotated_from(each.name) == path.name or dated.fullmatch(each.name)
    ]
    return [each for each in _series(named[0], named) if each.stat().st_size] if named else []


def newest_rotation(path: Path) -> FileStart:
    """Gives what `Seen.follows` is for the log at this path."""
    for other in reversed(rotations(path)):
        with contextlib.suppress(OSError), open_log(other, unpack=True) as old:
            if old.size:
                return old.start(old.size)
    return FileStart(0, "")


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
