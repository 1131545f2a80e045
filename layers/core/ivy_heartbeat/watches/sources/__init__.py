"""The sources of a watch. Each is the module named after its key, loaded only when a watch uses it."""

from contextlib import AbstractContextManager

from ivy_heartbeat.checks.base import CheckContext
from ivy_heartbeat.model.host import IMPORTING
from ivy_heartbeat.watches.config import WatchConfig
from ivy_heartbeat.watches.items import Hints, Listing


def open_source(config: WatchConfig, context: CheckContext, hints: Hints) -> AbstractContextManager[Listing]:
    """Lists the source's items, which can be read until the block ends. Raises `IvyError` if it cannot."""
    with IMPORTING:
        match config.source:
            case "page":
                from ivy_heartbeat.watches.sources.page import open_items
            case "feed":
                from ivy_heartbeat.watches.sources.feed import open_items
            case "mail":
                from ivy_heartbeat.watches.sources.mail import open_items
            case "calendar":
                from ivy_heartbeat.watches.sources.calendar import open_items
            case "file":
                from ivy_heartbeat.watches.sources.file import open_items
            case "command":
                from ivy_heartbeat.watches.sources.command import open_items
    return open_items(config, context, hints)
