"""Reads `defaults`, in the settings and in groups. A group's are laid over those around it."""

import json
from collections.abc import Iterator
from typing import Any

from ivy_heartbeat.checklist import times
from ivy_heartbeat.checklist.channels import Channels
from ivy_heartbeat.checklist.check_types import CheckTypes
from ivy_heartbeat.checklist.config_defaults import ConfigDefaults
from ivy_heartbeat.checklist.dependencies import DependsOn
from ivy_heartbeat.checklist.keys import as_key_map, read_each, report_unknown
from ivy_heartbeat.checklist.outline import RawGroup
from ivy_heartbeat.checklist.problems import ParseError, Problems, shown_key
from ivy_heartbeat.checklist.task_keys import READERS, TASK_KEYS, YIELDING_KEYS, as_fields, move_task_keys
from ivy_heartbeat.checklist.tree import KeyMap, Located
from ivy_heartbeat.model.checklist import Settings
from ivy_heartbeat.model.structs import Frozen, replace

MAX_DEFAULT_CONFIG_BYTES = 4000  # it is copied into every task


class Defaults(Frozen):
    """What a task takes from the settings and from the groups around it."""

    fields: dict[str, Any]  # of `TaskDefinition` and `Schedule`
    config: tuple[ConfigDefaults, ...] = ()  # from the inside out
    depends_on: tuple[DependsOn, ...] = ()  # the same


class DefaultsReader:
    def __init__(
        self,
        settings: Settings,
        entry: Located | None,
        types: CheckTypes,
        channels: Channels,
        problems: Problems,
    ) -> None:
        self._types = types
        self._channels = channels
        self._problems = problems
        base = Defaults(
            {
                "timezone": settings.timezone,
                "interval_ms": settings.interval_ms,
                "channels": settings.default_channels,
            }
        )
        self._read: dict[RawGroup | None, Defaults] = {None: self._over(base, entry, "defaults: ")}

    def of(self, group: RawGroup | None) -> Defaults:
        """Gives the defaults inside a group, or with None those outside any."""
        if group is not None and group not in self._read:
            outer = self.of(group.outer)
            # The group's name takes the place of a `group` key further out.
            outer = replace(outer, fields={key: each for key, each in outer.fields.items() if key != "group"})
            self._read[group] = self._over(outer, group.defaults, f"defaults of '{group.name}': ")
        return self._read[group]

    def stopped_tasks(self) -> Iterator[tuple[str, ParseError]]:
        """Gives the tasks that a bad value in `defaults` stops. It is known only once all are read."""
        for defaults in self._read.values():
            yield from defaults.config[0].stopped_tasks()

    def report_unused(self) -> None:
        """Reports the config keys that no task's check type has."""
        if self._types.any_unusable:  # they may be the keys of the type that did not load
            return
        in_use = self._types.keys_in_use()
        for layer in (defaults.config[0] for defaults in self._read.values()):
            for key, entry in layer.table.items():
                if key in in_use:
                    continue
                if key in self._types.built_in_keys():
                    message = f"{layer.within}{shown_key(key)} is skipped, since no task's type has this key"
                    self._problems.warn("", entry.line, message)
                else:
                    known = dict.fromkeys((*TASK_KEYS.names, *in_use.names))
                    report_unknown({key: entry}, known, self._problems, within=layer.within)

    def _over(self, outer: Defaults, entry: Located | None, within: str) -> Defaults:
        table, flat = TASK_KEYS.split(self._keys(within.removesuffix(": "), entry, "severity: high"))
        nested = self._keys(f"{within}config", table.get("config"), "verify_tls: false")
        try:
            nested = move_task_keys(nested, table, "", self._problems)
            times.check_one_frequency(table)
        except ParseError as error:
            self._problems.add("", error.line, f"{within}{error}")
            table = {key: each for key, each in table.items() if key not in times.FREQUENCY_KEYS}
        typed = read_each(table, {"type": self._types.name, **READERS}, self._problems, within)
        fields = as_fields(typed, table, "", self._channels)
        depends_on = [fields.pop("depends_on")] if "depends_on" in fields else []
        config = ConfigDefaults(
            self._config(flat | nested, entry, within),
            within,
            also_task_keys={key: table[key] for key in YIELDING_KEYS if key in typed},
        )
        return Defaults(outer.fields | fields, (config, *outer.config), (*depends_on, *outer.depends_on))

    def _keys(self, key: str, entry: Located | None, example: str) -> KeyMap:
        try:
            return as_key_map(key, entry, example)
        except ParseError as error:
            self._problems.add("", error.line, str(error))
            return {}

    def _config(self, table: KeyMap, entry: Located | None, within: str) -> KeyMap:
        typed = read_each(table, dict.fromkeys(table, json.dumps), self._problems, within)
        if entry and sum(len(key) + len(value) for key, value in typed.items()) > MAX_DEFAULT_CONFIG_BYTES:
            limit = f"{MAX_DEFAULT_CONFIG_BYTES:,} bytes"
            self._problems.add("", entry.line, f"{within}its config is over the limit of {limit}. Shorten it")
            return {}
        return {key: table[key] for key in typed}
