"""The checks, one module or folder for each type, and the names that a plug-in imports.

docs/adding-a-check.md shows how to write one.
"""

from typing import TYPE_CHECKING

from ivy_heartbeat.checks.base import CheckContext, CheckType
from ivy_heartbeat.model.result import Result

__all__ = ["CheckConfig", "CheckContext", "CheckType", "Duration", "Editable", "Result", "Secret"]

if TYPE_CHECKING:
    from ivy_heartbeat.model.config import CheckConfig, Duration, Editable, Secret
else:

    def __getattr__(name):
        """Gives the names that need pydantic, so that a tick with nothing to run does not load it."""
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from ivy_heartbeat.model import config

        return getattr(config, name)

    def __dir__():
        return sorted({*globals(), *__all__})
