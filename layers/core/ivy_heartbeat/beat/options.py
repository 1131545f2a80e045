"""What a caller can ask of a tick."""

from collections.abc import Sequence

from msgspec import field

from ivy_heartbeat.beat.report import Progress
from ivy_heartbeat.beat.runtime import Budget
from ivy_heartbeat.model.structs import Frozen


class TickOptions(Frozen, kw_only=True):
    dry_run: bool = False
    force: bool = False
    only: str | Sequence[str] | None = None  # the name of a task, or several
    adopt: bool = False
    list_all: bool = False  # report on every task, not only on those that the wake index names
    follow_up: bool = False  # the caller ticks once a minute; queue a tick in between if a task needs it
    scheduled_at: int | None = None  # when a scheduler meant this tick to run
    budget: Budget = field(default_factory=Budget)
    on_progress: Progress | None = None

    @property
    def names(self) -> list[str]:
        """The tasks that `only` names. Empty means all."""
        return [self.only] if isinstance(self.only, str) else list(dict.fromkeys(self.only or ()))
