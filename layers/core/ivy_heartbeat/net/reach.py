"""Recognises addresses and files that a task can reach from a laptop, but not from Lambda."""

import re

from ivy_heartbeat.model.record import JsonObject

_LOCAL_URL = re.compile(
    r"https?://(?:[^/@]*@)?"
    r"(?:localhost|[^/:]+\.(?:local|lan|home\.arpa)|\[::1\]"
    r"|(?:127\.\d+|10\.\d+|192\.168|172\.(?:1[6-9]|2\d|3[01]))\.\d+\.\d+)(?:[:/?#]|$)",
    re.IGNORECASE,
)


def is_local_url(url: str) -> bool:
    return _LOCAL_URL.match(url) is not None


def ca_file_obstacles(config: JsonObject) -> list[str]:
    if config.get("ca_file") and not str(config["ca_file"]).startswith("/opt/"):
        return ["its ca_file is a local file. Ship it in a layer, and give its path under /opt/"]
    return []
