"""The sources of a watch. Each is the module named after its key, loaded only when a watch uses it."""

from ivy_heartbeat.checks.base import CheckContext
from ivy_heartbeat.model.host import IMPORTING
from ivy_heartbeat.watches.config import WatchConfig
from ivy_heartbeat.watches.items import Hints, Listing


def list_items(config: WatchConfig, context: CheckContext, hints: Hints) -> Listing:
    """Lists the source's items. Raises `IvyError` if it cannot."""
    with IMPORTING:
        match config.source:
            case "page":
                from ivy_heartbeat.watches.sources.page import list_items as of_source
            case "feed":
                from ivy_heartbeat.watches.sources.feed import list_items as of_source
            case "mail":
                from ivy_heartbeat.watches.sources.mail import list_items as of_source
            case "calendar":
                from ivy_heartbeat.watches.sources.calendar import list_items as of_source
            case "file":
                from ivy_heartbeat.watches.sources.file import list_items as of_source
            case "command":
                from ivy_heartbeat.watches.sources.command import list_items as of_source
    return of_source(config, context, hints)
