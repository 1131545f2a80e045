"""What is kept about each channel beside its queue: what it has not been told, and what it fails at."""

from collections.abc import Iterable
from typing import Literal

from ivy_heartbeat.blackboard.records import Repository
from ivy_heartbeat.blackboard.table import Key, Range
from ivy_heartbeat.model.job import Untold
from ivy_heartbeat.model.record import Record

TroubleKind = Literal["failing", "refusing", "command"]


class UntoldIncidents(Repository[Untold]):
    model = Untold

    def key(self, record: Untold) -> Key:
        return Key(f"untold#{record.channel}", record.incident_id)

    def of(self, channel: str, incident_ids: Iterable[str] | None = None) -> dict[str, Untold]:
        """The channel's records by incident id: all of them, or those of these incidents."""
        if incident_ids is None:
            found = self._all(Range(f"untold#{channel}"))
        else:
            keys = [Key(f"untold#{channel}", each) for each in sorted(set(incident_ids))]
            found = self._get_many(keys) if keys else []
        return {each.incident_id: each for each in found}


class ChannelTrouble(Record, kw_only=True):
    """A channel fails, refuses notices, or its command fails for one task. It is deleted when that ends."""

    channel: str
    kind: TroubleKind
    task: str = ""  # of a failing command, which may well work for other tasks
    since: int  # the first failure or, for a command, the latest
    reason: str = ""  # of a command
    failed_runs: int = 0  # of a command
    told: tuple[str, ...] = ()  # the channels that have heard of it, and are owed its end


class ChannelTroubles(Repository[ChannelTrouble]):
    model = ChannelTrouble

    def key(self, record: ChannelTrouble) -> Key:
        return Key("channel-trouble", f"{record.channel}#{record.kind}#{record.task}")

    def all(self) -> list[ChannelTrouble]:
        return self._all(Range("channel-trouble"))

    def get(self, channel: str, kind: TroubleKind, task: str = "") -> ChannelTrouble:
        """The stored record or, with no revision, a new one that begins now."""
        new = ChannelTrouble(channel=channel, kind=kind, task=task, since=self._clock())
        return self._get(self.key(new)) or new
