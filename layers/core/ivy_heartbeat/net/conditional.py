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


class Memo(Frozen):
    """What to remember of a server's last answer. Store it with `encode`."""

    address: str = ""  # a checksum of the URL that was asked for
    # Of a response that was read:
    final_address: str = ""
    etag: str = ""
    modified: str = ""
    body: str = ""  # checksums, for the caller to fill in
    markup: str = ""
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


def checksum(*pieces: bytes) -> str:
    """SHA-256, since processors have instructions for it, and other threads run meanwhile."""
    summed = hashlib.sha256()
    for piece in pieces:
        summed.update(piece)
    return summed.hexdigest()[:16]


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
