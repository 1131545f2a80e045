"""Fetches a page or a feed, and has it read only if it may have changed."""

import re
from collections.abc import Callable
from functools import partial

from ivy_heartbeat.checks.base import CheckContext
from ivy_heartbeat.checks.http import RequestKeys, build_request
from ivy_heartbeat.model.clock import iso
from ivy_heartbeat.model.record import replace
from ivy_heartbeat.net.conditional import Memo, checksum, fetch_if_changed
from ivy_heartbeat.net.fetch import Request, Response, fetch
from ivy_heartbeat.watches.items import MAX_DOWNLOAD_BYTES, Hints, Listing, Unreadable, over_the_limit

# A script with no tag in it, so that the match cannot run on from a `<script` in a comment or an attribute.
# JSON-LD is left out, since prices are read from it.
_SCRIPT = re.compile(rb"<script(?![^<>]*(?i:ld\+json))(?:\s[^<>]*+)?>(?:[^<]++|<(?![a-zA-Z/!]))*+</script>")
_QUOTES_TAGS = re.compile(rb"<(?i:(textarea|xmp|title|plaintext))[^<]*+(?!</(?i:\1))")


def download(
    url: str, config: RequestKeys, context: CheckContext, hints: Hints, read: Callable[[Response], Listing]
) -> Listing:
    """Gives what `read` makes of a whole 2xx response, or else a listing that says that nothing has changed.

    Raises `FetchError` or `Unreadable`.
    """
    memo, kind = Memo.decode(hints.memo, url), "feed" if context.task.config.get("feed") else "page"
    if memo.must_wait(context.now):
        raise _refusal(kind, memo.status, memo)
    memo = memo if hints.may_skip else Memo(memo.address)
    request = build_request(config, url, context, MAX_DOWNLOAD_BYTES)
    response, memo = changed_response(request, memo, context, partial(_send, context))
    if response is None:
        return Listing([], memo=memo.encode(), is_unchanged=True)
    if not 200 <= response.status < 300:
        raise _refusal(kind, response.status, memo)
    if response.truncated:
        raise over_the_limit(f"the {kind}", MAX_DOWNLOAD_BYTES, "Watch a smaller one")
    listing = read(response)
    # What there is to say about the source must be said at each look, so such a source is always read.
    return replace(listing, memo={} if listing.remarks or listing.problems else memo.encode())


def changed_response(
    request: Request, last: Memo, context: CheckContext, send: Callable[[Request], Response]
) -> tuple[Response | None, Memo]:
    """Gives the response, or None if it reads as the last one did, and the memo to keep."""
    response = fetch_if_changed(request, last, send)
    if response is None:
        return None, last
    memo = last.after(response, context.now)
    if not 200 <= response.status < 300 or response.truncated:
        return response, memo
    about = f"{memo.final_address} {response.header('content-type')}\n".encode()
    body = checksum(about, response.body)
    if body == last.body:
        return None, replace(memo, body=body, markup=last.markup)
    markup = checksum(about, _without_scripts(response)) if context.task.config.get("page") else body
    return None if markup == last.markup else response, replace(memo, body=body, markup=markup)


def _without_scripts(response: Response) -> bytes:
    """Empties an HTML page's scripts, which no reader sees, and which often hold a token for each request."""
    body = response.body
    is_html = "html" in response.header("content-type").lower() and body[:100].lstrip().startswith(b"<")
    return _SCRIPT.sub(b"<script></script>", body) if is_html and not _QUOTES_TAGS.search(body) else body


def _send(context: CheckContext, request: Request) -> Response:
    """Sends the request, unless this run has its answer already."""
    answer, context.answer = context.answer, None
    if isinstance(answer, Exception):
        raise answer
    return answer or fetch(request, context.deadline)


def _refusal(kind: str, status: int, memo: Memo) -> Unreadable:
    message = f"the {kind} answered HTTP {status}"
    if memo.retry_at:
        message += f", and is left alone until {iso(memo.retry_at)} as it asked"
    refusal = Unreadable(message, "status" if status in (408, 429) or status >= 500 else "")
    refusal.memo = memo.encode()
    return refusal
