"""Host names and IP addresses as people type them, and their lookup within a deadline."""

import errno
import functools
import ipaddress
import re
import socket
from typing import Any, NamedTuple

from ivy_heartbeat.model.errors import raise_if_out_of_resources, require_free_descriptor
from ivy_heartbeat.model.lazy import load
from ivy_heartbeat.net.deadline import Deadline

_LABEL = re.compile(r"[\w-]{1,63}|\*", re.ASCII)
_MAX_NAME_LENGTH = 253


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
        idna = load("idna")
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
