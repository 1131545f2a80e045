"""What one look has found so far."""

from msgspec import Struct, field

from ivy_heartbeat.checks.watch.evidence import MAX_TITLE_LENGTH, Evidence
from ivy_heartbeat.model.finding import Finding
from ivy_heartbeat.model.text import shorten

MAX_FINDINGS = 50  # of one look, since each notice holds them all
_NAMED = 5


class Tally(Struct):
    items: int = 0
    judged: int = 0  # answers, by `contains` or by the model
    findings: list[Finding] = field(default_factory=list)
    given_up: int = 0  # how many of the findings are items that could not be judged
    waiting: int = 0
    waiting_titles: list[str] = field(default_factory=list)  # of the first few
    baseline: int = 0  # items that were only remembered
    binary: int = 0  # items that got an answer although they are not text
    lost: int = 0  # items that left the source while they waited
    without_room: int = 0
    unreadable: list[str] = field(default_factory=list)  # why the source, or an item, could not be read
    remarks: list[str] = field(default_factory=list)

    @property
    def is_full(self) -> bool:
        return len(self.findings) >= MAX_FINDINGS

    def tell(self, evidence: Evidence, excerpt: str) -> None:
        self.findings.append(Finding(title=evidence.title, link=evidence.link, excerpt=excerpt))

    def give_up(self, evidence: Evidence, excerpt: str) -> None:
        title = f"{shorten(evidence.title, MAX_TITLE_LENGTH - 22)} (could not be judged)"
        self.findings.append(Finding(title=title, link=evidence.link, excerpt=excerpt))
        self.given_up += 1

    def wait(self, title: str = "", count: int = 1) -> None:
        self.waiting += count
        if title and len(self.waiting_titles) < _NAMED:
            self.waiting_titles.append(title)
