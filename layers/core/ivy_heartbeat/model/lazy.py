"""Loads a part of the program by name when it is needed, so that start-up pays only for what it uses."""

import pkgutil
import threading
from typing import Any

_importing = threading.RLock()  # threads that import at the same time can be handed a half-loaded package


def load(name: str) -> Any:
    """Imports "package.module" or "package.module:attribute", and gives the module or the attribute."""
    with _importing:
        return pkgutil.resolve_name(name if ":" in name else f"{name}:")
