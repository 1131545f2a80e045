"""Asks a server only for what has changed, and not before it wants to be asked again."""

import hashlib
import re
from collections.abc import Callable
from datetime import UTC

import msgspec

from ivy_heartbeat.model.clock import DAY, SECOND
from ivy_heartbeat.model.record import Frozen, JsonObject, replace
from ivy_heartbeat.net.messages import Request, Response

_VALIDATOR = re.compile(r"[ -~]{1,200}")  # anything else could not be sent back
# A script with no tag in it, so that the match cannot run on from a `<script` in a comment or an attribute.
# JSON-LD is left out, since prices are read from it.
_SCRIPT = re.compile(rb"<script(?![^<>]*(?i:ld\+json))(?:\s[^<>]*+)?>(?:[^<]++|<(?![a-zA-Z/!]))*+</script>")
# An element in which a tag is shown as text, if it holds one.
_QUOTES_TAGS = re.compile(rb"<(?i:(textarea|xmp|title|plaintext))[^<]*+(?!</(?i:\1))")


class Memo(Frozen):
    """What to remember of a server's last answer. Store it with `encode`."""

    address: str = ""  # a checksum of the URL that was asked for
    # Of a response that was read:
    final_address: str = ""
    etag: str = ""
    modified: str = ""
    body: str = ""  # a checksum; see `changed_response`
    markup: str = ""  # the same, without a page's scripts
    # Of a refusal:
    status: int = 0
    retry_at: int = 0

    @classmethod
    def decode(cls, stored: JsonObject, url: str) -> "Memo":
        """Gives the stored memo, or an empty one if that is of another URL."""
        address = checksum(url.encode(errors="replace"))
        return msgspec.convert(stored, cls) if stored.get("address") == address else cls(address)

    def encode(self) -> JsonObject:
        stored: JsonObject = msgspec.to_builtins(self)
        return stored

    def must_wait(self, now: int) -> bool:
        """True until the time in the server's `Retry-After`. One over a day ahead is from a wrong clock."""
        return now < self.retry_at <= now + DAY

    def after(self, response: Response, now: int) -> "Memo":
        """Gives the memo to keep after this response."""
        if response.status == 304:
            return self
        if response.status >= 300:
            wait = min(_retry_after(response, now), DAY)
            return Memo(self.address, status=response.status, retry_at=now + wait) if wait > 0 else Memo()
        etag, modified = (
            value if _VALIDATOR.fullmatch(value := response.header(name)) else ""
            for name in ("etag", "last-modified")
        )
        # A date from the second of the response would not show a further change in that second.
        modified = "" if modified == response.header("date") else modified
        return Memo(self.address, checksum(response.final_url.encode(errors="replace")), etag, modified)


def fetch_if_changed(request: Request, memo: Memo, send: Callable[[Request], Response]) -> Response | None:
    """Gives the response from `send`, or None if the server says that what the memo is of has not changed."""
    named = {"If-None-Match": memo.etag, "If-Modified-Since": memo.modified}
    conditions = {name: value for name, value in named.items() if value and request.method == "GET"}
    response = send(replace(request, conditions=conditions))
    if response.status != 304:
        return response
    # After a new redirect the answer is about another page, which may merely be older.
    is_same_page = checksum(response.final_url.encode(errors="replace")) == memo.final_address
    return None if conditions and is_same_page else send(request)


def changed_response(
    request: Request, last: Memo, now: int, send: Callable[[Request], Response], *, is_page: bool
) -> tuple[Response | None, Memo]:
    """As `fetch_if_changed`, but also gives None for a body that reads as before. Adds the next memo."""
    response = fetch_if_changed(request, last, send)
    if response is None:
        return None, last
    memo = last.after(response, now)
    if not 200 <= response.status < 300 or response.truncated:
        return response, memo
    about = f"{memo.final_address} {response.header('content-type')}\n".encode()
    body = checksum(about, response.body)
    if body == last.body:
        return None, replace(memo, body=body, markup=last.markup)
    markup = checksum(about, _without_scripts(response)) if is_page else body
    return None if markup == last.markup else response, replace(memo, body=body, markup=markup)


def checksum(*pieces: bytes) -> str:
    """SHA-256, since processors have instructions for it, and other threads run meanwhile."""
    summed = hashlib.sha256()
    for piece in pieces:
        summed.update(piece)
    return summed.hexdigest()[:16]


def _without_scripts(response: Response) -> bytes:
    """Empties an HTML page's scripts, which no reader sees, and which often hold a token for each request."""
    body = response.body
    is_html = "html" in response.header("content-type").lower() and body[:100].lstrip().startswith(b"<")
    return _SCRIPT.sub(b"<script></script>", body) if is_html and not _QUOTES_TAGS.search(body) else body


def _retry_after(response: Response, now: int) -> int:
    """Gives the wait that the response asks for. A date is taken by the server's clock, if it tells that."""
    value = response.header("retry-after")
    if value.isascii() and value.isdigit():
        return int(value.lstrip("0")[:9] or 0) * SECOND
    return _time(value, 0) - _time(response.header("date"), now) if value else 0


def _time(date: str, otherwise: int) -> int:
    from email.utils import parsedate_to_datetime

    try:
        parsed = parsedate_to_datetime(date)
        return int(parsed.replace(tzinfo=parsed.tzinfo or UTC).timestamp()) * SECOND
    except (ValueError, OverflowError):
        return otherwise
