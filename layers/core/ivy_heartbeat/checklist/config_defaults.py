"""Gives a task the config keys of `defaults` that can apply to it, and skips the others."""

from collections.abc import Iterator, Sequence

from msgspec import Struct, field

from ivy_heartbeat.checklist.problems import ParseError
from ivy_heartbeat.checklist.task_config import InvalidConfig, config_keys, read_config
from ivy_heartbeat.checklist.tree import KeyMap, plain
from ivy_heartbeat.model.config import CheckConfig
from ivy_heartbeat.model.record import JsonObject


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
