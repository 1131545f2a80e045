"""What a watch has found."""

from ivy_heartbeat.model.record import Record
from ivy_heartbeat.model.structs import Frozen


class Finding(Frozen, kw_only=True):
    """One item that is new and matters. All three texts come from the watched source."""

    title: str
    link: str = ""
    excerpt: str = ""


class Findings(Record, kw_only=True):
    """The findings of one look at a watch, kept for briefings and the dashboard."""

    id: str  # sorts by time
    task: str
    at: int
    items: tuple[Finding, ...]
