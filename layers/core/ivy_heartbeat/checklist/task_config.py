"""Checks a task's config against its check type's model."""

import contextlib
import json
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import cache
from typing import Any

from msgspec import Struct, field
from pydantic import AliasChoices, ValidationError

from ivy_heartbeat.checklist import values
from ivy_heartbeat.checklist.keys import Keys
from ivy_heartbeat.checklist.problems import ParseError, UnusableType, shown, suggestion
from ivy_heartbeat.checklist.tree import KeyMap, plain
from ivy_heartbeat.checklist.values import check_references
from ivy_heartbeat.model.checklist import Mark
from ivy_heartbeat.model.config import CheckConfig, explain_all
from ivy_heartbeat.model.record import JsonObject
from ivy_heartbeat.model.task import MAX_CONFIG_BYTES
from ivy_heartbeat.model.text import texts
from ivy_heartbeat.system.secrets import MASK


@cache
def config_keys(model: type[CheckConfig]) -> Keys:
    """Gives the keys that a check type accepts, aliases included."""
    names = []
    for name, declared in model.model_fields.items():
        alias = declared.validation_alias or name
        names += alias.choices if isinstance(alias, AliasChoices) else [alias]
    return Keys(name for name in names if isinstance(name, str))


class InvalidConfig(ParseError):
    """A check type refuses a config. `key` is empty if it refuses a combination of keys."""

    def __init__(self, line: int, message: str, key: str) -> None:
        super().__init__(line, message)
        self.key = key


class ValidatorCrashed(Exception):
    """A check type's own validator raised something other than `ValueError`."""

    def __init__(self, error: BaseException, typed: JsonObject) -> None:
        super().__init__(type(error).__name__)  # not its text, which may quote a secret
        self.typed = typed


def missing_key(model: type[CheckConfig], config: JsonObject) -> str:
    """Names the key or keys of which the task needs one and has none. Empty if nothing is missing."""
    for key in model.needs_one_of:
        value = config.get(key)
        if any(text.strip() for text in texts(value)) or isinstance(value, int | float):
            return ""
    return " or ".join(f"'{key}'" for key in model.needs_one_of)


def mistakes_in(model: type[CheckConfig], config: JsonObject) -> list[str]:
    """Gives the check type's `mistakes`, with no secret in them."""
    return [_without_secrets(each, model, config) for each in model.mistakes(config)]


def read_config(model: type[CheckConfig], table: KeyMap, line: int) -> JsonObject:
    """Validates a task's config and gives the form to store. Raises `ParseError` or `ValidatorCrashed`.

    `table` holds only keys of the model. `line` is the task's first line.
    """
    typed = {key: plain(entry.value) for key, entry in table.items()}
    if len(json.dumps(typed)) > MAX_CONFIG_BYTES:
        raise ParseError(
            line, f"its config is over the limit of {MAX_CONFIG_BYTES:,} bytes. Move long text to a file"
        )
    free_text = model.keys_marked(Mark.UNRESOLVED) | model.keys_marked(Mark.EDITABLE)
    for key, value in typed.items():
        try:
            for text in texts(value):
                check_references(text, has_own_placeholders=key in free_text)
        except ValueError as error:
            raise InvalidConfig(table[key].line, f"{key}: {error}", key) from None
    try:
        return model.normalize(typed)
    except ValidationError as failure:
        key = str(next(iter(failure.errors()[0]["loc"]), ""))
        message = _without_secrets(explain_all(failure), model, typed)
        raise InvalidConfig(table[key].line if key in table else line, message, key) from None
    except (Exception, SystemExit) as error:
        raise ValidatorCrashed(error, typed) from None


def _without_secrets(message: str, model: type[CheckConfig], typed: JsonObject) -> str:
    """Masks secrets and URLs in a message, since a check type's own validator may have quoted a value."""
    secret_keys = model.keys_marked(Mark.SECRET)
    for key, value in typed.items():
        for text in texts(value):
            if (key in secret_keys and model.is_secret(key, text)) or text.partition("://")[2]:
                message = message.replace(repr(text), MASK)
                message = message.replace(text, MASK) if len(text) > len(MASK) else message
    return message


class ConfigDefaults(Struct, eq=False):
    """The config keys in one `defaults`, and how they have fared with the tasks read so far."""

    table: KeyMap
    within: str  # where they stand, as the start of a message
    also_task_keys: KeyMap = field(default_factory=dict)  # config only for a type that declares them
    applied: set[str] = field(default_factory=set)
    refused: dict[str, list[tuple[str, ParseError]]] = field(default_factory=dict)  # the tasks, by key
    _offers: dict[type[CheckConfig], KeyMap] = field(default_factory=dict)

    def offer(self, model: type[CheckConfig]) -> KeyMap:
        """Gives the keys that this check type has."""
        if model not in self._offers:
            self._offers[model] = config_keys(model).split(self.table, self.also_task_keys)[0]
        return self._offers[model]

    def stopped_tasks(self) -> Iterator[tuple[str, ParseError]]:
        """Gives the tasks that refused a value which no task took. Such a value is a mistake."""
        for key, tasks in self.refused.items():
            if key not in self.applied:
                yield from tasks


def config_with_defaults(
    model: type[CheckConfig], own: KeyMap, layers: Sequence[ConfigDefaults], task: str, line: int
) -> tuple[JsonObject, tuple[str, ...]]:
    """Validates a task's config, and gives it with the keys that it has taken from `layers`.

    The innermost layer comes first. Raises as `read_config` does.
    """
    inherited: KeyMap = {}
    sources: dict[str, ConfigDefaults] = {}
    for layer in layers:
        nearer = inherited | own
        offered = {key: entry for key, entry in layer.offer(model).items() if key not in nearer}
        skipped = model.skipped_defaults(_plain(nearer), _plain(offered)) if offered else ()
        for key in offered.keys() - skipped:
            inherited[key], sources[key] = offered[key], layer
    inherited = dict(sorted(inherited.items()))
    try:
        config = read_config(model, inherited | own, line)
    except InvalidConfig:
        if not inherited:
            raise
        config, errors = _with_those_that_fit(model, own, inherited, line)
        for key, error in errors.items():
            del inherited[key]
            if error.key == key:  # the value itself is wrong for this type, whatever else the task says
                sources[key].refused.setdefault(key, []).append((task, ParseError(error.line, str(error))))
    for key in inherited:
        sources[key].applied.add(key)
    return config, tuple(inherited)


def _with_those_that_fit(
    model: type[CheckConfig], own: KeyMap, inherited: KeyMap, line: int
) -> tuple[JsonObject, dict[str, InvalidConfig]]:
    """Adds the defaults one at a time. Gives the config, and why each of the others was left out."""
    required = {key for key, each in model.model_fields.items() if each.is_required()}
    table = {key: entry for key, entry in inherited.items() if key in required} | own
    config = read_config(model, table, line)
    errors: dict[str, InvalidConfig] = {}
    size = -1
    while size != len(table):  # a key may fit only once another is there
        size, errors = len(table), {}
        for key, entry in inherited.items():
            if key in table:
                continue
            try:
                config = read_config(model, table | {key: entry}, line)
                table[key] = entry
            except InvalidConfig as error:
                errors[key] = error
    return config, errors


def _plain(table: KeyMap) -> JsonObject:
    return {key: plain(entry.value) for key, entry in table.items()}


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
