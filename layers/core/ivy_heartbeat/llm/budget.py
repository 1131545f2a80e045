"""Finds the model to call, counts each day's calls against a limit, and adds up their tokens."""

from ivy_heartbeat.blackboard.board import Blackboard
from ivy_heartbeat.blackboard.llm import ModelUsage
from ivy_heartbeat.blackboard.records import retry_on_conflict
from ivy_heartbeat.blackboard.table import Write
from ivy_heartbeat.model.checklist import ModelSettings, Settings
from ivy_heartbeat.model.clock import to_datetime
from ivy_heartbeat.model.host import Host
from ivy_heartbeat.model.record import Frozen, JsonObject, replace

NO_MODEL = (
    "no model is set. In the checklist's front matter, add `model:` with provider, base_url and name; "
    "or on AWS set the stack parameter BedrockModel"
)


def model_in_effect(settings: Settings, host: Host) -> ModelSettings | None:
    """The checklist's model or, if it names none, the stack's. None if neither does."""
    model = settings.model or ModelSettings(provider="bedrock")
    model = replace(model, proxy=model.proxy or settings.proxy)
    if model.name:
        return model
    return replace(model, name=host.bedrock_model) if host.bedrock_model else None


class CountedCall(Frozen):
    write: Write  # commit it before the call; it conflicts if another worker has counted one meanwhile
    reaches_limit: bool  # true once a day, for the call after which the user should be told


class CallBudget(Frozen):
    """The calls that one account may make in a local day."""

    board: Blackboard
    timezone: str
    limit: int
    account: str = ""  # any name; calls under one name count towards one limit

    def today(self) -> ModelUsage:
        return self.board.usage.on(to_datetime(self.board.clock(), self.timezone).date(), self.account)

    def count_call(self) -> CountedCall | None:
        """Prepares the write that counts one more call. None if today's calls are used up."""
        today = self.today()
        if today.calls >= self.limit:
            return None
        reaches_limit = today.calls + 1 == self.limit and not today.told
        counted = replace(today, calls=today.calls + 1, told=today.told or reaches_limit)
        return CountedCall(self.board.usage.put(counted), reaches_limit)

    def spend_call(self) -> CountedCall | None:
        """Counts one more call and commits that at once, for a caller with no commit of its own to join."""

        def commit() -> CountedCall | None:
            if call := self.count_call():
                self.board.commit(call.write)
            return call

        return retry_on_conflict(commit)

    def give_back_call(self) -> None:
        """Takes a counted call off today's count, because the model's server turned it away."""
        self._add(calls=-1)

    def add_tokens(self, input_tokens: int, output_tokens: int, *also: Write) -> None:
        """Adds to today's tokens, in one commit with the writes in `also`."""
        self._add(*also, input_tokens=input_tokens, output_tokens=output_tokens)

    def _add(self, *also: Write, **amounts: int) -> None:
        def commit() -> None:
            today = self.today()
            totals: JsonObject = {key: max(0, getattr(today, key) + by) for key, by in amounts.items()}
            self.board.commit(self.board.usage.put(replace(today, **totals)), *also)

        retry_on_conflict(commit)
