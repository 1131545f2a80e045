"""Makes the request that a task's keys describe, for the `http` check and a watch's `page` and `feed`."""

from typing import TYPE_CHECKING

from ivy_heartbeat.checks.base import CheckContext
from ivy_heartbeat.model.errors import InvalidInput
from ivy_heartbeat.model.record import JsonObject
from ivy_heartbeat.net.messages import Request
from ivy_heartbeat.net.reach import ca_file_obstacles, url_obstacles

if TYPE_CHECKING:
    from ivy_heartbeat.checks.http.plain_config import PlainHttpConfig
    from ivy_heartbeat.checks.http.request_config import RequestConfig

MAX_BODY_BYTES = 2_000_000


def build_request(
    config: "RequestConfig | PlainHttpConfig",
    url: str,
    context: CheckContext,
    max_bytes: int = MAX_BODY_BYTES,
) -> Request:
    """Gives the request that the config describes, to pass to `fetch`."""
    if config.client_key and not config.client_cert:
        raise InvalidInput("client_key is set without client_cert. Add the certificate's file")

    path = context.host.path
    is_json = config.body and config.body.lstrip().startswith(("{", "["))
    return Request(
        url,
        config.method,
        {"Content-Type": "application/json", **config.headers} if is_json else config.headers,
        None if config.body is None else config.body.encode(errors="replace"),
        follow_redirects=config.follow_redirects,
        verify_tls=config.verify_tls,
        ca_file=path(config.ca_file) if config.ca_file else None,
        max_bytes=max_bytes,
        proxy=context.proxy(config.proxy),
        client_cert=path(config.client_cert) if config.client_cert else None,
        client_key=path(config.client_key) if config.client_key else None,
    )


def request_obstacles(config: JsonObject, url_key: str = "url") -> list[str]:
    """Says what would keep the request from working on Lambda."""
    return url_obstacles(url_key, str(config.get(url_key, "")), config.get("proxy")) + ca_file_obstacles(
        config
    )
