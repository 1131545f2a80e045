"""Recognises addresses and files that a task can reach from a laptop, but not from Lambda."""

import re

from ivy_heartbeat.model.record import JsonObject
from ivy_heartbeat.net.hosts import as_ip_address

_LOCAL_URL = re.compile(
    r"https?://(?:[^/@]*@)?"
    r"(?:localhost|[^/:]+\.(?:local|lan|home\.arpa)|\[::1\]"
    r"|(?:127\.\d+|10\.\d+|192\.168|172\.(?:1[6-9]|2\d|3[01]))\.\d+\.\d+)(?:[:/?#]|$)",
    re.IGNORECASE,
)
# A name without a dot, or one under a domain that is kept for private networks.
_LOCAL_NAME = re.compile(r"(?:[\w-]+|.+\.(?:localhost|local|lan|internal|home\.arpa))\.?", re.IGNORECASE)


def is_local_url(url: str) -> bool:
    return _LOCAL_URL.match(url) is not None


def host_obstacles(key: str, host: str) -> list[str]:
    """Says why Lambda cannot reach the name or IP address that a key holds."""
    address = as_ip_address(host.strip("[]"))
    if not address.is_global if address else _LOCAL_NAME.fullmatch(host):
        return [f"its {key} is on this machine or its network, which Lambda cannot reach"]
    if address and address.version == 6:
        return [f"its {key} is an IPv6 address, and Lambda has only IPv4"]
    return []


def ca_file_obstacles(config: JsonObject) -> list[str]:
    return [
        f"its {key} is a local file. Ship it in a layer, and give its path under /opt/"
        for key in ("ca_file", "client_cert", "client_key")
        if config.get(key) and not str(config[key]).startswith("/opt/")
    ]
