"""The check types that a checklist names. Each is loaded when the first task needs it."""

import contextlib
from collections.abc import Callable, Collection, Iterable
from typing import Any

from ivy_heartbeat.checklist import values
from ivy_heartbeat.checklist.keys import Keys
from ivy_heartbeat.checklist.problems import UnusableType, shown, suggestion
from ivy_heartbeat.checklist.task_config import config_keys
from ivy_heartbeat.model.config import CheckConfig


class CheckTypes:
    """`parse_checklist` explains the arguments."""

    def __init__(
        self,
        config_of: Callable[[str], type[CheckConfig]],
        names: Collection[str],
        built_in: Collection[str],
        was_in_use: Callable[[str], bool],
    ) -> None:
        self._config_of = config_of
        self._names = names
        self._built_in = built_in
        self._was_in_use = was_in_use
        self._models: dict[str, type[CheckConfig]] = {}
        self._unusable: dict[str, str] = {}  # by type name, why it cannot be loaded
        self._built_in_keys: Keys | None = None

    @property
    def any_unusable(self) -> bool:
        return bool(self._unusable)

    def name(self, value: Any) -> str:
        """Reads `type`. It accepts a plug-in that was in use and is gone, so that its tasks give `error`."""
        name = values.choice_name(value)
        if name in self._names or (name and self._was_in_use(name)):
            return name
        raise ValueError(self._unknown(value))

    def model(self, name: str) -> type[CheckConfig]:
        """Gives the type's config class, or raises `UnusableType`."""
        if name not in self._models and name not in self._unusable:
            try:
                self._models[name] = self._config_of(name)
            except UnusableType as failure:
                self._unusable[name] = str(failure) if name in self._names else self._unknown(name)
        if name in self._unusable:
            raise UnusableType(self._unusable[name])
        return self._models[name]

    def task_name_keys(self, name: str) -> tuple[str, ...]:
        """Gives the config keys in which a type that is in use names other tasks."""
        return self._models[name].task_name_keys if name in self._models else ()

    def keys_in_use(self) -> Keys:
        """Gives the config keys of the types that tasks have named so far."""
        return _keys_of(self._models.values())

    def built_in_keys(self) -> Keys:
        """Gives the config keys of all built-in types. It loads each of them, so it is slow."""
        if self._built_in_keys is None:
            models = []
            for name in self._built_in:
                with contextlib.suppress(UnusableType):
                    models.append(self._config_of(name))
            self._built_in_keys = _keys_of(models)
        return self._built_in_keys

    def _unknown(self, value: Any) -> str:
        advice = suggestion(value, list(self._names), "types")
        advice += "" if advice.endswith("?") else "."
        return f"{shown(value)} is not a known check type. {advice} If it is a plug-in, install its package"


def _keys_of(models: Iterable[type[CheckConfig]]) -> Keys:
    return Keys(name for model in models for name in config_keys(model).names)
