"""Why a request or a connection got no answer, in the same words for every protocol."""

import errno
import os
from typing import Literal

from ivy_heartbeat.model.errors import IvyError

Cause = Literal[
    "request",
    "proxy",
    "dns",
    "refused",
    "unreachable",
    "tls",
    "certificate",
    "timeout",
    "broken",
    "redirects",
]


class FetchError(IvyError):
    """The message may name the host and port, but never a URL's path, query or credentials."""

    def __init__(self, cause: Cause, message: str) -> None:
        super().__init__(message)
        self.cause: Cause = cause
        self.own_words: list[str] = []  # the parts of the message that quote nothing, not even the host
        self.elapsed_ms = 0  # how long an HTTP request had been under way
        self.is_offline = cause in ("dns", "refused", "unreachable")  # no connection could be made

    @property
    def is_on_this_side(self) -> bool:
        """True if the request or the proxy is at fault, so that nothing was learned about the server."""
        return self.cause in ("request", "proxy")


def about(server: str, cause: Cause, message: str) -> FetchError:
    """Gives an error whose message quotes only the server's name and, after a colon, a reason."""
    failure = FetchError(cause, message)
    failure.own_words = message.partition(": ")[0].split(server)
    return failure


def timed_out(server: str, seconds: float, *, has_connected: bool) -> FetchError:
    failure = about(server, "timeout", f"{server} did not finish answering within {seconds:g} s")
    failure.is_offline = not has_connected
    return failure


def lookup_failed(server: str) -> FetchError:
    return about(server, "dns", f"the DNS lookup of {server} failed")


def cannot_connect(server: str, error_number: int | None) -> FetchError:
    if error_number == errno.ECONNREFUSED:
        return about(server, "refused", f"{server} refused the connection")
    reason = os.strerror(error_number) if error_number else "no connection was made"
    return about(server, "unreachable", f"cannot reach {server}: {reason}")


def bad_certificate(server: str, reason: str) -> FetchError:
    return about(server, "certificate", f"the certificate of {server} is not valid: {reason}")


def tls_failed(server: str, reason: str) -> FetchError:
    if reason == "wrong version number":  # what OpenSSL says of a reply that is not TLS at all
        reason += ". That port may not use TLS"
    return about(server, "tls", f"TLS with {server} failed: {reason}")


def closed_early(server: str) -> FetchError:
    return about(server, "broken", f"{server} closed the connection before the end of its answer")


def failed_here(server: str, error: OSError) -> FetchError:
    return about(server, "request", f"this machine could not ask {server}: {error.strerror}")


def of_proxy(failure: FetchError) -> FetchError:
    """Marks a failure as that of the proxy, and not of the site behind it."""
    marked = FetchError("proxy", f"the proxy failed: {failure}")
    marked.is_offline = failure.is_offline
    return marked


def proxy_wants_login(proxy: str) -> FetchError:
    return FetchError(
        "proxy", f"the proxy {proxy} refused the login, or got none. Check the user:password@ in its URL"
    )
