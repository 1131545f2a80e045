"""What the assistant knows and remembers."""

from typing import Literal

from msgspec import field

from ivy_heartbeat.model.clock import DAY
from ivy_heartbeat.model.record import Frozen, JsonObject, Record

MemoryType = Literal["episodic", "semantic", "procedural", "preference"]

PRIMARY_TOPICS = ("self-identity", "hierarchy", "purpose", "interaction")
# Stored memories are indexed by it, so changing it changes the stored format.
HALF_LIFE = 90 * DAY


class Knowledge(Record, kw_only=True):
    id: str  # a PRIMARY entry's is its topic
    topic: str
    content: str
    source: str
    confidence: float
    primary: bool = False
    created_at: int
    updated_at: int


class Memory(Record, kw_only=True):
    id: str
    type: MemoryType
    content: str
    source: str
    context: JsonObject = field(default_factory=dict)
    importance: float = 0.5
    created_at: int
    updated_at: int
    routine: bool = False  # left by the beat; expires by itself and never counts toward the cap
    # Only a reflection has it: when its task will leave the next. It does not start to expire before that.
    stands_until: int | None = None

    @property
    def fades(self) -> bool:
        """True if its importance falls with time. That of facts, procedures and preferences does not."""
        return self.type == "episodic"

    def importance_at(self, now: int) -> float:
        age = max(0, now - self.updated_at) if self.fades else 0
        return float(self.importance * 0.5 ** (age / HALF_LIFE))


class SyncResult(Frozen, kw_only=True):
    knowledge_written: int = 0
    knowledge_removed: int = 0
    memories_written: int = 0
    memories_removed: int = 0
    left_alone: int = 0  # files that were due to change, but hold something that a person wrote
    timestamp: int = 0
