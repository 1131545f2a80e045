"""Loads a part of the program by name when it is needed, so that start-up pays only for what it uses."""

import importlib
import sys
import threading
from types import ModuleType
from typing import Any

_importing = threading.RLock()  # threads that import at the same time can be handed a half-loaded package
_loaded: dict[str, ModuleType] = {}  # these are given without waiting for another thread's import


def load(name: str) -> Any:
    """Imports "package.module" or "package.module:attribute", and gives the module or the attribute."""
    module_name, _, attribute = name.partition(":")
    module = _loaded.get(module_name)
    if module is None or sys.modules.get(module_name) is not module:
        with _importing:
            module = _loaded[module_name] = importlib.import_module(module_name)
    return getattr(module, attribute) if attribute else module
