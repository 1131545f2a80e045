"""Host names, IP addresses and URLs: reading them as typed, looking them up, and who can reach them."""

import errno
import functools
import ipaddress
import re
import socket
from typing import Any, NamedTuple
from urllib.parse import quote, unquote, urljoin, urlsplit

from ivy_heartbeat.model.checklist import REFERENCE
from ivy_heartbeat.model.errors import raise_if_out_of_resources, require_free_descriptor
from ivy_heartbeat.model.record import JsonObject
from ivy_heartbeat.model.text import texts
from ivy_heartbeat.net.deadline import Deadline
from ivy_heartbeat.net.errors import FetchError

_LABEL = re.compile(r"[\w-]{1,63}|\*", re.ASCII)
_MAX_NAME_LENGTH = 253

_DEFAULT_PORTS = {"http": 80, "https": 443}
# With SOCKS, the proxy looks up the site's name under either spelling.
_PROXY_PORTS = {"http": 80, "https": 443, "socks5": 1080, "socks5h": 1080}
_BARE_PERCENT_SIGN = re.compile(r"%(?![0-9a-fA-F]{2})")
_KEPT_AS_TYPED = "%/:?@!$&'()*+,;="
_TYPED_PORT = re.compile(r"\w+://[^/?#]*:([0-9]+)(?:[/?#]|$)")
NO_PROXY = "none"
PROXY_FORM = "should be a URL like http://proxy.example.org:3128 or socks5://127.0.0.1:1080, or none"

NO_ICMP = "ICMP is not permitted on Lambda. Use 'type: tcp' with a port that the host has open"
SMTP_PORT = 25
# A name without a dot, or one under a domain that is kept for private networks.
_LOCAL_NAME = re.compile(r"(?:[\w-]+|.+\.(?:localhost|local|lan|internal|home\.arpa))\.?", re.IGNORECASE)
_NETWORK_SCHEME = re.compile(r"https?|webcals?|socks5h?")
_UNKNOWN = "$"  # stands for a reference, and makes a host that is neither a name nor an address


class Address(NamedTuple):
    family: socket.AddressFamily
    sockaddr: Any  # as `socket.connect` takes it

    @property
    def ip(self) -> str:
        """The IP address as text. A link-local one ends in its interface, like fe80::1%2."""
        scope = self.sockaddr[3] if self.family == socket.AF_INET6 else 0
        return f"{self.sockaddr[0]}%{scope}" if scope else str(self.sockaddr[0])


@functools.lru_cache(maxsize=1024)
def as_ip_address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None


def valid_host(typed: str) -> str:
    """Gives a name or an IP address without spaces or brackets around it. Raises `ValueError` if neither."""
    host = typed.strip()
    host = host[1:-1] if host.startswith("[") and host.endswith("]") else host
    if as_ip_address(host):
        return host
    if re.search("[:/@]", host):
        raise ValueError("should be only a name or an IP address, like example.org: no scheme, port or path")
    # The system would read 10.0.1 as 10.0.0.1, and 010.0.0.1 as 8.0.0.1.
    if re.fullmatch(r"[\d.]+", ascii_name(host)):
        raise ValueError("is not a valid IP address. Write four numbers from 0 to 255, like 192.0.2.1")
    return host


def ascii_name(name: str) -> str:
    """Spells a name as the DNS does, so bücher.example is xn--bcher-kva.example. Raises `ValueError`."""
    invalid = ValueError("should be a name like example.org, or an IP address")
    if not name.isascii():
        # Python's own codec follows the rules of 2003, by which straße.de is another domain, strasse.de.
        import idna

        try:
            labels = idna.uts46_remap(name, std3_rules=False).split(".")
            name = ".".join(each if each.isascii() else idna.alabel(each).decode() for each in labels)
        except UnicodeError:
            raise invalid from None
    bare = name.removesuffix(".")
    if len(bare) > _MAX_NAME_LENGTH or not all(map(_LABEL.fullmatch, bare.split("."))):
        raise invalid
    return name


def ascii_host(host: str) -> str:
    return host if as_ip_address(host) else ascii_name(host)


def with_port(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def is_failed_lookup(error: BaseException | None) -> bool:
    """True if a library's error in connecting means that the name is unknown. On Lambda that can be EBUSY."""
    return isinstance(error, socket.gaierror) or (isinstance(error, OSError) and error.errno == errno.EBUSY)


def look_up(host: str, port: int, deadline: Deadline) -> list[Address]:
    """Gives a host's addresses in the system's order of preference.

    Raises `socket.gaierror` if it has none or the time runs out, and `OutOfResources`.
    """
    try:
        if as_ip_address(host):
            return addresses_of(host, port)
        return deadline.run(lambda: addresses_of(host, port))
    except TimeoutError:
        raise socket.gaierror("the lookup timed out") from None


def addresses_of(host: str, port: int) -> list[Address]:
    """As `look_up`, but waits for as long as the system's resolver does."""
    try:
        found = socket.getaddrinfo(ascii_host(host).encode(), port, type=socket.SOCK_STREAM)
    except (OSError, ValueError) as error:  # on Lambda an unknown name can be a plain OSError
        raise_if_out_of_resources(error)
        require_free_descriptor()
        raise socket.gaierror("the lookup failed") from None
    return list(dict.fromkeys(Address(family, sockaddr) for family, _, _, _, sockaddr in found))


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
    """Gives `port_mistake` for the URLs under these keys of a config, each with its key."""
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
    host = ascii_host(unquote(parts.hostname))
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


def host_obstacles(key: str, host: str, port: object = None) -> list[str]:
    """Says why Lambda cannot reach the name or IP address that a key holds, or that port."""
    address = as_ip_address(host.strip("[]"))
    if _is_local(host):
        return [f"its {key} is on this machine or its network, which Lambda cannot reach"]
    if address and address.version == 6:
        return [f"its {key} is an IPv6 address, and Lambda has only IPv4"]
    if port == SMTP_PORT:
        return [f"its {key} is on port 25, which AWS blocks from Lambda. Use port 465 or 587"]
    return []


def url_obstacles(key: str, url: str, proxy: object = "") -> list[str]:
    """As `host_obstacles`, for a URL. With a proxy, it is only the proxy that Lambda has to reach."""
    if not (server := _server(url)) and not REFERENCE.search(url):
        return []  # a file, or an object in S3
    if proxy and str(proxy).lower() != NO_PROXY:
        key, server = "proxy", _server(str(proxy))
    return host_obstacles(key, *server) if server else []


def is_local_url(url: str) -> bool:
    """True if the URL leads to this machine or its network."""
    server = _server(url)
    return server is not None and _is_local(server[0])


def ca_file_obstacles(config: JsonObject) -> list[str]:
    return [
        f"its {key} is a local file. Ship it in a layer, and give its path under /opt/"
        for key in ("ca_file", "client_cert", "client_key")
        if config.get(key) and not str(config[key]).startswith("/opt/")
    ]


def _is_local(host: str) -> bool:
    address = as_ip_address(host.strip("[]"))
    return not address.is_global if address else _LOCAL_NAME.fullmatch(host) is not None


def _server(url: str) -> tuple[str, int | None] | None:
    """The host and port of a URL that leads over the network, as far as they are typed out."""
    try:
        parts = urlsplit(REFERENCE.sub(_UNKNOWN, url.strip()))
        port = None if parts.netloc.endswith(_UNKNOWN) else parts.port
    except ValueError:
        return None
    return (parts.hostname, port) if parts.hostname and _NETWORK_SCHEME.fullmatch(parts.scheme) else None
