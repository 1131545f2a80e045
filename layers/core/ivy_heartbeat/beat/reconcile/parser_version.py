"""A digest of everything besides the text that decides how a checklist is parsed.

It is stored with the tasks. When it changes, as after an upgrade or when a plug-in is installed, the same
text is parsed again.
"""

import functools
import hashlib
import sys
from collections.abc import Iterable
from pathlib import Path

from ivy_heartbeat.beat.runtime import Runtime
from ivy_heartbeat.checks.registry import UnavailableType


def parser_version(runtime: Runtime, plugin_types: Iterable[str]) -> str:
    parts = [_own_code_digest(), runtime.host.timezone, *builtin_channels(runtime)]
    parts += runtime.host.default_channels
    for name in plugin_types:
        check = runtime.checks[name]
        config: type = check.config
        parts += [name, check.reason if isinstance(check, UnavailableType) else _config_digest(config)]
    return hashlib.sha256(" ".join(parts).encode(errors="replace")).hexdigest()[:16]


def builtin_channels(runtime: Runtime) -> tuple[str, ...]:
    return ("terminal", "email") if runtime.host.alert_topic else ("terminal",)


@functools.cache
def _own_code_digest() -> str:
    """Digests the source files, because the version number does not change in an install from git."""
    package = Path(__file__).parents[2]
    folders = (package / name for name in ("checklist", "checks", "model"))
    return _digest(path for folder in folders for path in sorted(folder.rglob("*.py")))


@functools.cache
def _config_digest(config: type) -> str:
    """Digests the source of the module that defines a config class, or of the package that holds it.

    It is cached by class, so it describes the code that this process imported, not a later upgrade.
    """
    module = sys.modules.get(config.__module__)
    file = getattr(module, "__file__", None)
    if not file:
        return ""
    in_package = getattr(module, "__package__", "")
    try:
        return _digest(sorted(Path(file).parent.rglob("*.py")) if in_package else [Path(file)])
    except OSError:  # it was imported from a zip file, or is being replaced
        return ""


def _digest(paths: Iterable[Path]) -> str:
    digest = hashlib.sha256()
    for path in paths:
        digest.update(path.read_bytes())
    return digest.hexdigest()
