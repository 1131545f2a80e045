"""Fetches a page or a feed with the request keys of `http`."""

from ivy_heartbeat.checks.base import CheckContext
from ivy_heartbeat.checks.http import build_request
from ivy_heartbeat.net.fetch import Response, fetch
from ivy_heartbeat.watches.config import WatchConfig
from ivy_heartbeat.watches.items import MAX_DOWNLOAD_BYTES, Unreadable, over_the_limit


def download(url: str, config: WatchConfig, context: CheckContext) -> Response:
    """Gives the whole of a 2xx response. Raises `FetchError` or `Unreadable` otherwise."""
    response = fetch(build_request(config, url, context, MAX_DOWNLOAD_BYTES), context.deadline)
    if not 200 <= response.status < 300:
        message = context.secrets.own_words(f"the {config.source} answered HTTP {response.status}")
        raise Unreadable(message, "status" if response.status in (408, 429) or response.status >= 500 else "")
    if response.truncated:
        raise over_the_limit(f"the {config.source}", MAX_DOWNLOAD_BYTES, "Watch a smaller one")
    return response
