"""What is stored about the language model: each day's use, and what its server accepts."""

from dataclasses import dataclass

from ivy_heartbeat.model.record import Record


@dataclass(frozen=True, kw_only=True)
class ModelUsage(Record):
    day: str  # in the checklist's time zone
    account: str = ""  # whose calls these are; each account has its own daily limit
    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    told: bool = False  # the user has been told that the limit was reached


@dataclass(frozen=True, kw_only=True)
class ServerSupport(Record):
    """Which optional parts of a request the model's server accepts. None means not known yet."""

    model: str = ""  # a digest of the settings that this was learned under
    takes_schema: bool | None = None
    takes_max_tokens: bool | None = None  # if not, the limit is sent as max_completion_tokens
