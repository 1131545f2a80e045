"""What a beat did."""

from dataclasses import dataclass, field

from ivy_heartbeat.beat.due_status import DueStatus
from ivy_heartbeat.beat.evaluate import Evaluated
from ivy_heartbeat.blackboard.checklist import LoadedChecklist
from ivy_heartbeat.model.result import Status


@dataclass(kw_only=True)
class Report:
    at: int
    dry_run: bool = False
    checklist: LoadedChecklist = field(default_factory=LoadedChecklist)
    decisions: list[DueStatus] = field(default_factory=list)  # in checklist order
    results: list[Evaluated] = field(default_factory=list)  # in checklist order
    queued: set[str] = field(default_factory=set)  # handed to workers
    skipped: int = 0
    disabled: int = 0
    late_ms: int = 0
    nothing_to_run: str = ""  # why, if the checklist is missing or empty or has nothing enabled
    failures: list[str] = field(default_factory=list)  # of the run itself, not of its checks

    @property
    def failure(self) -> str:
        return "; ".join(list(dict.fromkeys(self.failures))[:3])

    def count(self, status: Status) -> int:
        return sum(evaluated.result.status == status for evaluated in self.results)
