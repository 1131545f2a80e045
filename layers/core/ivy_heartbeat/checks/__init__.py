"""The check types, one module or folder for each, and the names that a plug-in imports.

docs/adding-a-check.md shows how to write one.
"""

from ivy_heartbeat.checks.base import CheckContext, CheckType
from ivy_heartbeat.model.config import CheckConfig, Duration, Editable, Secret
from ivy_heartbeat.model.result import Result

__all__ = ["CheckConfig", "CheckContext", "CheckType", "Duration", "Editable", "Result", "Secret"]
