"""The check types by name. A type's module is imported when a task first needs it."""

from collections.abc import Iterator, Mapping
from typing import Any

from ivy_heartbeat.checks.base import CheckType
from ivy_heartbeat.model.lazy import load

# Each is a module of this package with a `CHECK`.
NAMES = (
    "calendar",
    "custom",
    "email",
    "http",
    "log_anomalies",
    "memory_status",
    "persona",
    "ping",
    "reflective_task",
    "system_health",
)


class Registry(Mapping[str, CheckType[Any]]):
    def __getitem__(self, name: str) -> CheckType[Any]:
        if name not in NAMES:
            raise KeyError(name)
        check: CheckType[Any] = load(f"{__package__}.{name}:CHECK")
        return check

    def __iter__(self) -> Iterator[str]:
        return iter(NAMES)

    def __len__(self) -> int:
        return len(NAMES)
