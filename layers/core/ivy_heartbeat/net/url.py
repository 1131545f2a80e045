"""A URL as typed, taken apart into what a request needs."""

import re
from typing import NamedTuple
from urllib.parse import quote, unquote, urljoin, urlsplit

from ivy_heartbeat.model.json_values import texts
from ivy_heartbeat.model.lazy import load
from ivy_heartbeat.model.record import JsonObject
from ivy_heartbeat.model.references import REFERENCE
from ivy_heartbeat.net.errors import FetchError

_DEFAULT_PORTS = {"http": 80, "https": 443}
# With SOCKS, the proxy looks up the site's name under either spelling.
_PROXY_PORTS = {"http": 80, "https": 443, "socks5": 1080, "socks5h": 1080}
_BARE_PERCENT_SIGN = re.compile(r"%(?![0-9a-fA-F]{2})")
_KEPT_AS_TYPED = "%/:?@!$&'()*+,;="
_TYPED_PORT = re.compile(r"\w+://[^/?#]*:([0-9]+)(?:[/?#]|$)")

NO_PROXY = "none"
PROXY_FORM = "should be a URL like http://proxy.example.org:3128 or socks5://127.0.0.1:1080, or none"


class Url(NamedTuple):
    scheme: str
    host: str  # ASCII; an IPv6 address has no brackets
    port: int
    authority: str  # the host, and the port unless it is the default
    target: str  # the path and query, percent-encoded
    login: tuple[str, str] | None  # from `user:password@`

    @classmethod
    def parse(cls, typed: str) -> "Url":
        try:
            url = _split(typed, _DEFAULT_PORTS)
        except ValueError:
            raise FetchError(
                "request", "the URL is not valid. Check its host and port, and percent-encode a password"
            ) from None
        if url is None:
            raise FetchError("request", "the URL must start with http:// or https:// and a host")
        return url

    def __str__(self) -> str:
        return f"{self.scheme}://{self.authority}{self.target}"

    def redirected_to(self, location: str) -> "Url":
        # Servers put raw UTF-8 there, which arrives decoded as Latin-1.
        encoded = quote(location.strip(" \t"), safe=_KEPT_AS_TYPED + "#[]", encoding="latin-1")
        try:
            return Url.parse(urljoin(str(self), encoded))
        except (FetchError, ValueError):
            raise FetchError("redirects", f"{self.authority} redirects to an invalid URL") from None

    def trusts(self, other: "Url") -> bool:
        """True if this URL's credentials may go to the other: it has the same origin, or only adds TLS."""
        ends = (self.scheme, self.port), (other.scheme, other.port)
        return self.host == other.host and (ends[0] == ends[1] or ends == (("http", 80), ("https", 443)))


def port_mistake(typed: str) -> str:
    """Says what is wrong with a URL's port, or gives nothing. The rest of the URL may hold references."""
    port = _TYPED_PORT.match(REFERENCE.sub("x", typed.strip()))
    is_sound = not port or (len(port[1]) < 10 and 0 < int(port[1]) < 65536)
    return "" if is_sound else "its port should be a number from 1 to 65535"


def port_mistakes(config: JsonObject, *keys: str) -> list[str]:
    """Gives the same for the URLs under these keys of a config, each with its key."""
    return [f"{key}: {why}" for key in keys for url in texts(config.get(key)) if (why := port_mistake(url))]


def parse_proxy(typed: str) -> Url | None:
    """Gives None for a direct connection. Raises `ValueError`, with a message that does not quote it."""
    if typed.strip().lower() in ("", NO_PROXY):
        return None
    try:
        url = _split(typed, _PROXY_PORTS)
    except ValueError:
        raise ValueError(f"{PROXY_FORM}. Percent-encode a password") from None
    if url is None or url.target != "/":
        raise ValueError(PROXY_FORM)
    return url


def valid_proxy(typed: str) -> str:
    """Gives a `proxy` key's text back. Raises `ValueError` if it is no proxy's URL."""
    parse_proxy(typed)
    return typed.strip()


def _split(typed: str, default_ports: dict[str, int]) -> Url | None:
    """Gives None if the scheme or the host is missing. Raises `ValueError` for any other fault."""
    parts = urlsplit(typed.strip())
    if parts.scheme not in default_ports or not parts.hostname:
        return None
    if "\\" in parts.netloc:  # a browser would end the host there, and so go to another one
        raise ValueError
    host = load("ivy_heartbeat.net.hosts:ascii_host")(unquote(parts.hostname))
    default_port = default_ports[parts.scheme]
    port = default_port if (typed_port := parts.port) is None else typed_port
    authority = (f"[{host}]" if ":" in host else host) + ("" if port == default_port else f":{port}")
    target = (parts.path or "/") + (f"?{parts.query}" if parts.query else "")
    target = quote(_BARE_PERCENT_SIGN.sub("%25", target), safe=_KEPT_AS_TYPED)
    login = None
    if "@" in parts.netloc and (parts.username or parts.password):
        user, password = (
            unquote(part or "", errors="surrogateescape") for part in (parts.username, parts.password)
        )
        login = user, password
    return Url(parts.scheme, host, port, authority, target, login)
