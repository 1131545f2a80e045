"""Why a request got no answer."""

from typing import Literal

from ivy_heartbeat.model.errors import IvyError

# `request` means that the fault is on this side, and says nothing about the server.
Cause = Literal[
    "request", "dns", "refused", "unreachable", "tls", "certificate", "timeout", "broken", "redirects"
]


class FetchError(IvyError):
    """The message may name the host and port, but never a URL's path, query or credentials."""

    def __init__(self, cause: Cause, message: str) -> None:
        super().__init__(message)
        self.cause: Cause = cause
        self.own_words: list[str] = []  # the parts of the message that quote nothing, not even the host
