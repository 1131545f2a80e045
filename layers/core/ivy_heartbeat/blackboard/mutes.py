"""Which tasks' notices are held back, and until when."""

from collections.abc import Iterable

from msgspec import field

from ivy_heartbeat.blackboard.records import Singleton
from ivy_heartbeat.model.record import Record

EVERYTHING = ""  # in place of a task's name


class Mutes(Record, kw_only=True):
    until: dict[str, int] = field(default_factory=dict)  # by task name
    groups: dict[str, int] = field(default_factory=dict)  # the same, by group name in any letter case

    def in_force(self, now: int) -> dict[str, int]:
        return {name: until for name, until in sorted(self.until.items()) if until > now}

    def groups_in_force(self, now: int) -> dict[str, int]:
        return {name: until for name, until in sorted(self.groups.items()) if until > now}

    def muted_until(self, check: str, group: str | Iterable[str], now: int) -> int | None:
        """Gives the end of the longest mute that covers a task, or None if none does.

        Pass `TaskDefinition.groups` as `group`, so that the mute of an outer group counts too.
        """
        groups = {name.lower() for name in ([group] if isinstance(group, str) else group)}
        ends = [until for name, until in self.groups.items() if name.lower() in groups]
        until = max(self.until.get(check, 0), self.until.get(EVERYTHING, 0), *ends)
        return until if until > now else None


class MutesRecord(Singleton[Mutes]):
    model = Mutes
    name = "mutes"
