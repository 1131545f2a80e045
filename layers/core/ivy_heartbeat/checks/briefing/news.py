"""Finds what the watches have found since the last briefing.

The check state holds a bookmark for each watch: the id of its newest findings that were told. A time would
not do, since a look that began before the briefing may be committed after it. One watch's looks are committed
in order, so nothing can appear behind its bookmark.
"""

from collections.abc import Iterator
from itertools import islice

from ivy_heartbeat.blackboard.board import Blackboard
from ivy_heartbeat.checks.base import CheckContext
from ivy_heartbeat.model.clock import DAY
from ivy_heartbeat.model.finding import Finding, Findings
from ivy_heartbeat.model.record import JsonObject, time_key
from ivy_heartbeat.model.structs import Frozen
from ivy_heartbeat.model.task import Task, cause_digest
from ivy_heartbeat.schedule.due import CLOCK_TOLERANCE

MAX_LISTED = 10  # findings of one watch; the rest are counted
_MAX_BOOKMARKS = 5000  # they fit the check state, beside the briefing's text
_PAGE = 100


class News(Frozen):
    """The findings of one watch."""

    task: str
    newest: list[Finding]
    count: int


def news_since_last_briefing(watches: list[Task], context: CheckContext) -> tuple[list[News], JsonObject]:
    """Gives the news, and the check state that marks them as told.

    A watch without a bookmark starts at the last briefing. The first briefing starts a day before its task
    was loaded.
    """
    horizon = time_key(context.now + CLOCK_TOLERANCE)  # anything later was dated by a wrong clock
    fresh_start = time_key(min(context.task.state.first_seen_at, context.now) - DAY)
    start: str = context.state.get("sentAt", fresh_start)
    start = start if start <= horizon else time_key(context.now - DAY)
    stored: dict[str, str] = context.state.get("bookmarks", {})
    earlier = {key: mark for key, mark in stored.items() if mark <= horizon}

    news = []
    bookmarks: dict[str, str] = {}
    for watch in watches:
        key = cause_digest(watch.name)
        bookmarks[key] = earlier.get(key, start)
        newest: list[Finding] = []
        count = 0
        for look in _looks(context.blackboard, watch.name, bookmarks[key], horizon):
            bookmarks[key] = max(bookmarks[key], look.id)
            newest += look.items[: MAX_LISTED - len(newest)]
            count += len(look.items)
        if count:
            news.append(News(watch.name, newest, count))
    # A watch that is out of the checklist for a while keeps its place.
    bookmarks |= {key: mark for key, mark in earlier.items() if key not in bookmarks}
    return news, {
        "sentAt": time_key(context.now),
        "bookmarks": dict(islice(bookmarks.items(), _MAX_BOOKMARKS)),
    }


def _looks(board: Blackboard, watch: str, bookmark: str, horizon: str) -> Iterator[Findings]:
    """Gives the watch's looks with findings between the two marks, newest first."""
    cursor, since = None, int(bookmark.partition("-")[0])
    while True:
        page = board.findings.page(_PAGE, cursor, task=watch, since=since)
        yield from (look for look in page.items if bookmark < look.id <= horizon)
        if (cursor := page.cursor) is None:
            return
