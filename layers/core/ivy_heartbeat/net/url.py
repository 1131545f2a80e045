"""A URL as typed, taken apart into what a request needs."""

from base64 import b64encode
from typing import NamedTuple
from urllib.parse import quote, unquote_to_bytes, urljoin

from urllib3.util import parse_url

from ivy_heartbeat.net.errors import FetchError

_DEFAULT_PORTS = {"http": 80, "https": 443}


class Url(NamedTuple):
    scheme: str
    host: str  # ASCII; an IPv6 address has no brackets
    port: int
    authority: str  # the host, and the port unless it is the default
    target: str  # the path and query, percent-encoded
    authorization: str  # from `user:password@`, as a header's value

    @classmethod
    def parse(cls, typed: str) -> "Url":
        try:
            url = parse_url(typed.strip())
        except ValueError:
            raise FetchError(
                "request", "the URL is not valid. Check its host and port, and percent-encode a password"
            ) from None
        if url.scheme not in _DEFAULT_PORTS or not url.host:
            raise FetchError("request", "the URL must start with http:// or https:// and a host")
        port = _DEFAULT_PORTS[url.scheme] if url.port is None else url.port
        authority = url.host if port == _DEFAULT_PORTS[url.scheme] else f"{url.host}:{port}"
        authorization = ""
        if url.auth:
            user, _, password = url.auth.partition(":")
            authorization = "Basic " + b64encode(unquote_to_bytes(f"{user}:{password}")).decode()
        return cls(url.scheme, url.host.strip("[]"), port, authority, url.request_uri, authorization)

    def __str__(self) -> str:
        return f"{self.scheme}://{self.authority}{self.target}"

    def redirected_to(self, location: str) -> "Url":
        # Servers put raw UTF-8 there, which arrives decoded as Latin-1.
        encoded = quote(location.strip(), safe="%/:?#[]@!$&'()*+,;=", encoding="latin-1")
        try:
            return Url.parse(urljoin(str(self), encoded))
        except (FetchError, ValueError):
            raise FetchError("redirects", f"{self.authority} redirects to an invalid URL") from None

    def trusts(self, other: "Url") -> bool:
        """True if this URL's credentials may go to the other: it has the same origin, or only adds TLS."""
        ends = (self.scheme, self.port), (other.scheme, other.port)
        return self.host == other.host and (ends[0] == ends[1] or ends == (("http", 80), ("https", 443)))
