"""Holds what a source sends, so that many checks with large feeds take little more memory than one."""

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
    return SpooledTemporaryFile(_SMALL_BYTES)


@contextmanager
def loaded(file: IO[bytes], query: Query) -> Iterator[bytes]:
    """The whole content. Large ones take turns, which costs no time: parsing holds the interpreter anyway."""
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
