"""Fetches a page or a feed, and has it read only if it may have changed."""

import threading
from collections.abc import Callable
from functools import partial

from ivy_heartbeat.checks.base import CheckContext
from ivy_heartbeat.checks.http import RequestKeys, build_request
from ivy_heartbeat.model.record import replace
from ivy_heartbeat.net.conditional import Memo, changed_response
from ivy_heartbeat.net.fetch import Request, Response, fetch
from ivy_heartbeat.watches.items import MAX_DOWNLOAD_BYTES, Hints, Listing, bad_status, over_the_limit

# A parsed page takes over ten times its size, and parsing many at once is no quicker.
_few_at_once = threading.Semaphore(4)


def download(
    url: str, config: RequestKeys, context: CheckContext, hints: Hints, read: Callable[[Response], Listing]
) -> Listing:
    """Gives what `read` makes of a whole 2xx response, or else a listing that says that nothing has changed.

    Raises `FetchError` or `Unreadable`.
    """
    memo, kind = Memo.decode(hints.memo, url), "feed" if context.task.config.get("feed") else "page"
    if memo.must_wait(context.now):
        raise bad_status(kind, memo.status, memo)
    memo = memo if hints.may_skip else Memo(memo.address)
    request, send = build_request(config, url, context, MAX_DOWNLOAD_BYTES), partial(_send, context)
    response, memo = changed_response(request, memo, context.now, send, is_page=kind == "page")
    if response is None:
        return Listing([], memo=memo.encode(), is_unchanged=True)
    if not 200 <= response.status < 300:
        raise bad_status(kind, response.status, memo)
    if response.truncated:
        raise over_the_limit(f"the {kind}", MAX_DOWNLOAD_BYTES, "Watch a smaller one")
    with _few_at_once:
        return replace(read(response), memo=memo.encode())


def _send(context: CheckContext, request: Request) -> Response:
    """Sends the request, unless this run has its answer already."""
    answer, context.answer = context.answer, None
    if isinstance(answer, Exception):
        raise answer
    return answer or fetch(request, context.deadline)
