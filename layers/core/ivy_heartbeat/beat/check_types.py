"""Finds check types by name: the built-in ones, and plug-ins that are installed as packages.

A type's module is imported when a task first needs it. Installed packages are searched only for a name that
is not built in, so a checklist without plug-ins does not pay for the search.
"""

import functools
import logging
import math
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from ivy_heartbeat.checks.base import CheckType
from ivy_heartbeat.model.errors import IvyError
from ivy_heartbeat.model.host import IMPORTING
from ivy_heartbeat.model.result import Result
from ivy_heartbeat.model.text import one_line

if TYPE_CHECKING:
    from ivy_heartbeat.beat.plugins import Plugins

# The built-in types. `_built_in` says where each is.
NAMES = (
    "briefing",
    "calendar",
    "custom",
    "dns",
    "email",
    "http",
    "icmp",
    "log_anomalies",
    "memory_status",
    "persona",
    "ping",
    "reflective_task",
    "reminder",
    "system_health",
    "tcp",
    "watch",
)

RETRY_SECONDS = 5  # how long a failure to load is remembered, so that each task does not import again

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class UnavailableType(CheckType[Any]):
    """Stands in for a check type that is missing or cannot be loaded. Each run is an `error`."""

    reason: str = ""


class Registry(Mapping[str, CheckType[Any]]):
    """Looking up a name never fails: a type that cannot be had gives an `UnavailableType`.

    Use `in` to ask whether a type is built in or installed.
    """

    def __init__(self) -> None:
        self._failures: dict[str, tuple[float, UnavailableType]] = {}

    @functools.cached_property
    def plugins(self) -> "Plugins":
        from ivy_heartbeat.beat.plugins import Plugins

        return Plugins(RETRY_SECONDS)

    def __getitem__(self, name: str) -> CheckType[Any]:
        failed_at, stand_in = self._failures.get(name, (-math.inf, None))
        if stand_in and time.monotonic() - failed_at < RETRY_SECONDS:
            return stand_in
        try:
            return _built_in(name) if name in NAMES else self.plugins.load(name)
        except KeyboardInterrupt:
            raise
        except BaseException as error:  # also SystemExit, from a module that calls sys.exit()
            logger.debug("cannot load the check type %r", name, exc_info=True)
            stand_in = unavailable(name, error)
            self._failures[name] = (time.monotonic(), stand_in)
            return stand_in

    def __contains__(self, name: object) -> bool:
        return name in NAMES or name in self.plugins.installed()

    def __iter__(self) -> Iterator[str]:
        return iter(dict.fromkeys((*NAMES, *sorted(self.plugins.installed()))))

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def ignored_plugins(self) -> list[str]:
        """Gives a message for each plug-in that is never used because it has a built-in type's name."""
        return [
            f"the package {plugin.package} offers the check type '{name}', which is built in. "
            "The built-in type is used. Rename the package's entry point, or uninstall it"
            for name, plugins in self.plugins.installed().items()
            if name in NAMES
            for plugin in plugins
        ]


@functools.cache
def _built_in(name: str) -> CheckType[Any]:  # noqa: C901
    check: CheckType[Any]
    with IMPORTING:
        match name:
            case "briefing":
                from ivy_heartbeat.timed.briefing import CHECK as check
            case "calendar":
                from ivy_heartbeat.checks.calendar import CHECK as check
            case "custom":
                from ivy_heartbeat.checks.custom import CHECK as check
            case "dns":
                from ivy_heartbeat.checks.dns import CHECK as check
            case "email":
                from ivy_heartbeat.checks.email import CHECK as check
            case "http":
                from ivy_heartbeat.checks.http import CHECK as check
            case "icmp":
                from ivy_heartbeat.checks.icmp import CHECK as check
            case "log_anomalies":
                from ivy_heartbeat.checks.log_anomalies import CHECK as check
            case "memory_status":
                from ivy_heartbeat.checks.memory_status import CHECK as check
            case "persona":
                from ivy_heartbeat.persona.check import CHECK as check
            case "ping":
                from ivy_heartbeat.checks.ping import CHECK as check
            case "reflective_task":
                from ivy_heartbeat.checks.reflective_task import CHECK as check
            case "reminder":
                from ivy_heartbeat.timed.reminder_task import CHECK as check
            case "system_health":
                from ivy_heartbeat.checks.system_health import CHECK as check
            case "tcp":
                from ivy_heartbeat.checks.tcp import CHECK as check
            case "watch":
                from ivy_heartbeat.watches import CHECK as check
    return check


def unavailable(name: str, error: BaseException) -> UnavailableType:
    from ivy_heartbeat.model.config import UnknownConfig

    reason = one_line(f"cannot load the check type '{name}': {describe(error)}")
    result = Result.error(reason).because("check type")
    return UnavailableType(UnknownConfig, lambda config, context: result, reason=reason)


def describe(error: BaseException) -> str:
    """Puts into words whatever a check type has raised."""
    try:
        return str(error) if isinstance(error, IvyError) else f"{type(error).__name__}: {error}"
    except Exception:  # a plug-in's exception can fail even to print
        return type(error).__name__
