"""The sources of a watch. Each is the module named after its key, loaded only when a watch uses it."""

from contextlib import AbstractContextManager

from ivy_heartbeat.checks.base import CheckContext
from ivy_heartbeat.checks.watch.config import WatchConfig
from ivy_heartbeat.checks.watch.items import Hints, Listing
from ivy_heartbeat.model.lazy import load


def open_source(config: WatchConfig, context: CheckContext, hints: Hints) -> AbstractContextManager[Listing]:
    """Lists the source's items, which can be read until the block ends. Raises `IvyError` if it cannot."""
    opened: AbstractContextManager[Listing] = load(f"{__name__}.{config.source}:open_items")(
        config, context, hints
    )
    return opened
