"""What a laptop can reach and Lambda cannot. Tasks, watches, channels and the model all ask here."""

import re
from urllib.parse import urlsplit

from ivy_heartbeat.model.record import JsonObject
from ivy_heartbeat.model.references import REFERENCE
from ivy_heartbeat.net.hosts import as_ip_address
from ivy_heartbeat.net.url import NO_PROXY

NO_ICMP = "ICMP is not permitted on Lambda. Use 'type: tcp' with a port that the host has open"
SMTP_PORT = 25

# A name without a dot, or one under a domain that is kept for private networks.
_LOCAL_NAME = re.compile(r"(?:[\w-]+|.+\.(?:localhost|local|lan|internal|home\.arpa))\.?", re.IGNORECASE)
_NETWORK_SCHEME = re.compile(r"https?|webcals?|socks5h?")
_UNKNOWN = "$"  # stands for a reference, and makes a host that is neither a name nor an address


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
