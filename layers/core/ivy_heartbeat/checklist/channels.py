"""The channels that the settings define, and the names by which tasks use them."""

import json
import re
from collections.abc import Collection
from typing import Any

from ivy_heartbeat.checklist import values
from ivy_heartbeat.checklist.channel_keys import CHANNEL_KEYS, read_channel
from ivy_heartbeat.checklist.keys import as_key_map, report_unknown
from ivy_heartbeat.checklist.problems import ParseError, Problems, shown_key, suggestion
from ivy_heartbeat.checklist.tree import Located, given_twice, plain
from ivy_heartbeat.model.checklist import Channel
from ivy_heartbeat.model.structs import replace
from ivy_heartbeat.model.task import MAX_CHANNELS, TaskDefinition

MAX_DEFINED_CHANNELS = 100
MAX_CHANNEL_BYTES = 64_000  # all together; the settings are stored as one record

_NAME = re.compile(r"[\w#@][\w .#@+-]{0,63}")


def channel_names(value: Any) -> tuple[str, ...]:
    listed = value if isinstance(value, list) else values.text(value).split(",")
    names = tuple(dict.fromkeys(name for item in listed if (name := values.text(item).strip())))
    if len(names) > MAX_CHANNELS:
        raise ValueError(f"over the limit of {MAX_CHANNELS} channels for one task. Name fewer")
    return names


class Channels:
    def __init__(self, entry: Located | None, builtin: Collection[str], problems: Problems) -> None:
        self.defined: dict[str, Channel] = {}
        self._problems = problems
        self._builtin = builtin
        # Maps a lower-case name to its spelling. Unknown names are added too, so none is reported twice.
        self._spellings = {name.lower(): name for name in builtin}
        self._bytes = 0
        for name, definition in self._definitions(entry).items():
            self._spellings.setdefault(name.lower(), name)
            try:
                self.defined[self._spellings[name.lower()]] = self._channel(name, definition)
            except ParseError as error:
                problems.add("", error.line, f"channel {shown_key(name)}: {error}", "channel")

    def used(self, names: tuple[str, ...], task: str, line: int) -> tuple[str, ...]:
        """Gives a task's channel names as the settings spell them. An unknown name is reported only once."""
        for name in names:
            if name.lower() not in self._spellings:
                self._spellings[name.lower()] = name
                self._problems.add(task, line, self._why_unusable(name), "channel")
        return tuple(dict.fromkeys(self._spellings[name.lower()] for name in names if _NAME.fullmatch(name)))

    def for_people(self, names: tuple[str, ...]) -> tuple[str, ...]:
        """Leaves out the channels of agents. If there were only those, it gives the terminal."""
        people = tuple(name for name in names if not self._is_agent(name))
        return ("terminal",) if names and not people else people

    def without_idle_agents(self, task: TaskDefinition, own: Located | None, line: int) -> TaskDefinition:
        """Reports and removes the agents' channels that the task names and cannot set to work.

        `own` is the task's key `channels`, or None if it has them from `defaults`.
        """
        agents = [name for name in task.channels if self._is_agent(name)]
        if not agents or (task.instruction and task.type != "persona"):
            return task
        source, remedy = (
            ("", "remove the channel") if own else (", from defaults,", "give the task its own 'channels'")
        )
        cause = "A persona cannot give one, so" if task.type == "persona" else "Add one, or"
        message = (
            f"the channel '{agents[0]}'{source} is an agent's, and needs an 'instruction'. {cause} {remedy}"
        )
        self._problems.add(task.name, own.line if own else line, message, "channel")
        return replace(task, channels=self.for_people(task.channels))

    def warn_of_unused_instruction(self, task: TaskDefinition, line: int) -> None:
        """Warns if all the task's channels are for people, who are never sent its instruction."""
        usable = [name for name in task.channels if name in self.defined or name == "terminal"]
        if usable and len(usable) == len(task.channels) and not any(map(self._is_agent, usable)):
            message = (
                "its 'instruction' goes to no one, since none of its channels is an agent's. "
                "Name a channel that has `format: agent` or a `command`"
            )
            self._problems.warn(task.name, line, message)

    def take_reminders(self, names: tuple[str, ...]) -> bool:
        """True if the `kinds` of any of these channels let through what `remind_every` sends."""
        kinds = (self.defined[name].kinds if name in self.defined else () for name in names)
        return any(not each or "reminder" in each for each in kinds)

    def _is_agent(self, name: str) -> bool:
        return name in self.defined and self.defined[name].is_agent

    def _why_unusable(self, name: str) -> str:
        if not _NAME.fullmatch(name):
            return "channels: takes names, not addresses. Set the channel under 'channels' in the settings"
        others = "" if self._problems.full else suggestion(name, [*self._builtin, *self.defined], "channels")
        return (
            f"the channel '{name}' is not set, so nothing reaches it. "
            f"Give it a webhook, apprise, sns or command under 'channels' in the settings. {others}"
        )

    def _definitions(self, entry: Located | None) -> dict[str, Located]:
        try:
            table = as_key_map("channels", entry, "phone: {apprise: ntfy://host/topic}")
        except ParseError as error:
            self._problems.add("", error.line, f"{error}. To choose channels, use 'defaults'", "channel")
            return {}
        definitions: dict[str, Located] = {}
        spellings: dict[str, str] = {}
        for typed, definition in table.items():
            name = spellings.setdefault(typed.lower(), typed)
            definitions[name] = definition if name == typed else given_twice(name, table[name], definition)
        return definitions

    def _channel(self, name: str, entry: Located) -> Channel:
        plain(entry.value)
        if not _NAME.fullmatch(name):
            raise ParseError(entry.line, "a name is up to 64 letters, digits, spaces and -_.#@+. Rename it")
        table, others = CHANNEL_KEYS.split(entry.value if isinstance(entry.value, dict) else {})
        report_unknown(others, CHANNEL_KEYS.names, self._problems, within=f"channel '{name}': ")
        channel = read_channel(table, entry.line)
        self._bytes += len(
            json.dumps([name, channel.target, channel.arguments, channel.headers, channel.proxy])
        )
        if len(self.defined) >= MAX_DEFINED_CHANNELS or self._bytes > MAX_CHANNEL_BYTES:
            limit = f"{MAX_DEFINED_CHANNELS} channels and {MAX_CHANNEL_BYTES:,} bytes in all"
            raise ParseError(entry.line, f"over the limit of {limit}. Remove some")
        return channel
