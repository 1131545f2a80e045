"""What is stored about the language model: each day's use, and what its server accepts."""

from datetime import date

from ivy_heartbeat.blackboard.records import Repository, Singleton
from ivy_heartbeat.blackboard.table import Item, Key, Range
from ivy_heartbeat.model.clock import DAY
from ivy_heartbeat.model.record import JsonObject, Record

_RETENTION = 90 * DAY


class ModelUsage(Record, kw_only=True):
    day: str  # in the checklist's time zone
    account: str = ""  # whose calls these are; each account has its own daily limit
    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    told: bool = False  # the user has been told that the limit was reached


class ServerSupport(Record, kw_only=True):
    """Which optional parts of a request the model's server accepts. None means not known yet."""

    model: str = ""  # a digest of the settings that this was learned under
    takes_schema: bool | None = None
    takes_max_tokens: bool | None = None  # if not, the limit is sent as max_completion_tokens
    takes_temperature: bool = True  # until it refuses one
    takes_logprobs: bool | None = None


class Usage(Repository[ModelUsage], kind="model-usage"):
    def key(self, record: ModelUsage) -> Key:
        return Key(self.kind, f"{record.day}#{record.account}" if record.account else record.day)

    def expires_at(self, record: ModelUsage) -> int:
        return self._clock() + _RETENTION

    def stand_in(self, item: Item) -> JsonObject:
        """A count that cannot be read starts again, so that the model can still be called that day."""
        day, _, account = item.key.sort.partition("#")
        return {"day": day, "account": account}

    def on(self, day: date, account: str = "") -> ModelUsage:
        unused = ModelUsage(day=day.isoformat(), account=account)
        return self._get(self.key(unused)) or unused

    def of_all_accounts(self, day: date) -> list[ModelUsage]:
        return self._all(Range(self.kind, start=day.isoformat(), end=f"{day.isoformat()}$"))


class ServerSupportRecord(Singleton[ServerSupport], kind="model-server"):
    """Spares each call the requests that the server would refuse."""
