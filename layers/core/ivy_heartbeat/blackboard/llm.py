"""Each day's use of the model, and what has been learned about its server."""

from datetime import date

from ivy_heartbeat.blackboard.records import Repository, Singleton
from ivy_heartbeat.blackboard.table import Item, Key, Range
from ivy_heartbeat.model.clock import DAY
from ivy_heartbeat.model.llm import ModelUsage, ServerSupport
from ivy_heartbeat.model.record import JsonObject

USAGE_RETENTION = 90 * DAY


class Usage(Repository[ModelUsage]):
    model = ModelUsage

    def key(self, record: ModelUsage) -> Key:
        return Key("model-usage", f"{record.day}#{record.account}" if record.account else record.day)

    def expires_at(self, record: ModelUsage) -> int:
        return self._clock() + USAGE_RETENTION

    def stand_in(self, item: Item) -> JsonObject:
        """A count that cannot be read starts again, so that the model can still be called that day."""
        day, _, account = item.key.sort.partition("#")
        return {"day": day, "account": account}

    def on(self, day: date, account: str = "") -> ModelUsage:
        unused = ModelUsage(day=day.isoformat(), account=account)
        return self._get(self.key(unused)) or unused

    def of_all_accounts(self, day: date) -> list[ModelUsage]:
        return self._all(Range("model-usage", start=day.isoformat(), end=f"{day.isoformat()}$"))


class ServerSupportRecord(Singleton[ServerSupport]):
    model = ServerSupport
    name = "model-server"
