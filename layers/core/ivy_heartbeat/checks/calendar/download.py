"""Keeps large downloads on disk and loads one at a time, so that many checks need little memory."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from tempfile import SpooledTemporaryFile
from typing import IO

from ivy_heartbeat.checks.calendar.model import Query, SourceError

MAX_FEED_BYTES = 25_000_000
_SMALL_BYTES = 128_000
_one_large_feed = threading.Lock()


def spool() -> IO[bytes]:
    """Opens a temporary file that stays in memory while it is small."""
    return SpooledTemporaryFile(_SMALL_BYTES)


@contextmanager
def loaded(file: IO[bytes], query: Query) -> Iterator[bytes]:
    """Gives the file's whole content. Only one large file is in memory at a time.

    Waiting for that costs no time overall, because parsing holds the GIL anyway.
    """
    size = file.seek(0, 2)
    if size > MAX_FEED_BYTES:
        raise SourceError("size", f"it is over the limit of {MAX_FEED_BYTES // 1_000_000} MB")
    large = size > _SMALL_BYTES
    while large and not _one_large_feed.acquire(timeout=0.25):
        query.check_time()
    try:
        file.seek(0)
        yield file.read(size)
    finally:
        if large:
            _one_large_feed.release()
