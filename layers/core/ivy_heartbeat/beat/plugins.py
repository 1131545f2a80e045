"""Finds and imports the check types that installed packages offer through entry points."""

import importlib
import logging
import math
import re
import sys
import threading
import time
from concurrent.futures import Future, wait
from importlib.metadata import EntryPoint, distributions
from typing import Any, NamedTuple

from ivy_heartbeat.checks.base import CheckType
from ivy_heartbeat.model.config import CheckConfig
from ivy_heartbeat.model.errors import IvyError
from ivy_heartbeat.net.deadline import in_background

GROUP = "ivy_heartbeat.checks"
IMPORT_SECONDS = 10  # an import that hangs must not hold up the tasks of other types for longer

logger = logging.getLogger(__name__)


class Plugin(NamedTuple):
    package: str
    entry_point: EntryPoint


class Plugins:
    """Searches again after `search_every` seconds, so that a running server notices a new package."""

    def __init__(self, search_every: float) -> None:
        self._search_every = search_every
        self._searched_at = -math.inf
        self._installed: dict[str, list[Plugin]] = {}
        self._imports: dict[str, Future[CheckType[Any]]] = {}  # those that succeeded or are still running
        self._lock = threading.Lock()

    def installed(self) -> dict[str, list[Plugin]]:
        """Gives the packages that offer each type name. Imports none of them."""
        if time.monotonic() - self._searched_at >= self._search_every:
            self._installed, self._searched_at = _search(), time.monotonic()
        return self._installed

    def load(self, name: str) -> CheckType[Any]:
        """Imports a plug-in. Raises whatever its import raises, or `IvyError` with what to do."""
        with self._lock:
            is_new = name not in self._imports
            if is_new:
                plugin = self._only_plugin(name)
                self._imports[name] = in_background(lambda: _import(plugin))
            attempt = self._imports[name]
        if not attempt.done() and not wait([attempt], IMPORT_SECONDS if is_new else 0.5).done:
            raise IvyError(f"importing it takes over {IMPORT_SECONDS} seconds. Do slow work in `evaluate`")
        if attempt.exception():
            self._imports.pop(name, None)
        return attempt.result()

    def _only_plugin(self, name: str) -> Plugin:
        plugins = self.installed().get(name, [])
        if not plugins:
            raise IvyError("no installed package offers it. Install its plug-in beside ivy-heartbeat")
        if len(plugins) > 1:
            packages = " and ".join(sorted(plugin.package for plugin in plugins))
            raise IvyError(f"the packages {packages} each offer it. Uninstall all but one")
        return plugins[0]


def _search() -> dict[str, list[Plugin]]:
    importlib.invalidate_caches()
    found: dict[str, list[Plugin]] = {}
    seen: set[str] = set()
    # Package by package: `entry_points()` fails as a whole if any package's metadata is malformed.
    for distribution in distributions():
        try:
            entry_points = distribution.entry_points.select(group=GROUP)
            package = re.sub(r"[-_.]+", "-", distribution.name).lower() if entry_points else ""
        except Exception:
            logger.debug("skipped a package whose metadata cannot be read", exc_info=True)
            continue
        if package not in seen:  # of two copies on the path, Python imports the first
            seen.add(package)
            for entry_point in entry_points:
                # As in a checklist, letter case does not matter and a hyphen is an underscore.
                name = re.sub(r"[ -]", "_", entry_point.name.lower())
                found.setdefault(name, []).append(Plugin(package, entry_point))
    return found


def _import(plugin: Plugin) -> CheckType[Any]:
    target = plugin.entry_point.value
    try:
        check = plugin.entry_point.load()
        if not isinstance(check, CheckType):
            raise IvyError(f"{target} in the package {plugin.package} is not a CheckType(Config, evaluate)")
        if not (isinstance(check.config, type) and issubclass(check.config, CheckConfig)):
            raise IvyError(f"the config class of {target} must be a subclass of CheckConfig")
        if not callable(check.evaluate):
            raise IvyError(f"the `evaluate` of {target} must be a function")
        check.config.model_rebuild()  # a field that Pydantic cannot handle shows only now
    except Exception:
        sys.modules.pop(plugin.entry_point.module, None)  # so that the next try reads the corrected file
        raise
    return check
