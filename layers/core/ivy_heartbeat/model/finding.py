"""What a watch has found."""

from dataclasses import dataclass

from ivy_heartbeat.model.record import Record


@dataclass(frozen=True, kw_only=True)
class Finding:
    """One item that is new and matters. All three texts come from the watched source."""

    title: str
    link: str = ""
    excerpt: str = ""


@dataclass(frozen=True, kw_only=True)
class Findings(Record):
    """The findings of one look at a watch, kept for briefings and the dashboard."""

    id: str  # sorts by time
    task: str
    at: int
    items: tuple[Finding, ...]
