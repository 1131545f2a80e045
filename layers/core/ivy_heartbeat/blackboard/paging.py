"""Reads on from page to page, where one page of a repository does not look far enough."""

import time
from collections.abc import Callable, Iterator
from typing import TypeVar

from ivy_heartbeat.blackboard.records import MAX_EXAMINED, Page

MAX_PAGES = 100  # a filter looks at this many pages, and then says that there may be more
REQUEST_SECONDS = 12  # or for this long, where it serves a request; API Gateway waits for 29

T = TypeVar("T")
ReadPage = Callable[[int, str | None], Page[T]]  # takes a limit and a cursor


def full_page(read: ReadPage[T], limit: int, cursor: str | None, seconds: float = REQUEST_SECONDS) -> Page[T]:
    """Reads until it has `limit` records. It has fewer only at the end, or after `MAX_PAGES` or `seconds`."""
    found: list[T] = []
    give_up_at = time.monotonic() + seconds
    for _ in range(MAX_PAGES):
        page = read(min(limit - len(found), MAX_EXAMINED), cursor)
        found += page.items
        if not (cursor := page.cursor) or len(found) >= limit or time.monotonic() > give_up_at:
            break
    return Page(found, cursor)


def every_record(read: ReadPage[T]) -> Iterator[T]:
    page = read(MAX_EXAMINED, None)
    yield from page.items
    while page.cursor:
        page = read(MAX_EXAMINED, page.cursor)
        yield from page.items
