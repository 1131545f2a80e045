"""What is stored about the language model: each day's use, and what its server accepts."""

from ivy_heartbeat.model.record import Record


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
