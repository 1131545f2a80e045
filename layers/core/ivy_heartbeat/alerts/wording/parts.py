"""The pieces that messages are made of: headings, times and links."""

from typing import get_args
from urllib.parse import quote

from ivy_heartbeat.model.clock import DAY, HOUR, MINUTE, SECOND, format_age, format_duration, wall_time
from ivy_heartbeat.model.job import Notice
from ivy_heartbeat.model.structs import Frozen
from ivy_heartbeat.model.task import Severity

_LATE = 5 * MINUTE  # a notice older than this says when it was written
_LABELS = {"alert": "Alert", "reminder": "Still failing", "recovered": "Recovered", "closed": "Closed"}


class Occasion(Frozen):
    """What the wording depends on besides the notices."""

    now: int
    timezone: str
    url: str  # the dashboard's address, with no slash at the end; may be empty

    @property
    def overview_link(self) -> str:
        return f"{self.url}/" if self.url else ""

    def link(self, notice: Notice) -> str:
        """The page of the notice's task or conversation. Empty if the dashboard's address is not known."""
        if self.url and notice.persona_id:
            return f"{self.url}/personalities/edit/{quote(notice.persona_id, safe='')}#conversation"
        if self.url and notice.task:
            # A chat program would take a final full stop for the end of the sentence.
            name = quote(notice.task, safe="", errors="replace").replace(".", "%2E")
            return f"{self.url}/task?name={name}"
        return "" if notice.timed else self.overview_link  # a stored reminder is gone once it is sent

    def time_if_late(self, notice: Notice) -> str:
        return wall_time(notice.created_at, self.timezone) if self.now - notice.created_at > _LATE else ""

    def lateness(self, notice: Notice) -> str:
        """The remark of a message that is late. Empty for any other notice."""
        time = self.time_if_late(notice)
        if not (time and notice.is_late and notice.kind == "message"):
            return ""
        return f"({format_age(self.now - notice.created_at)} late: written {time})"


def is_end(notice: Notice) -> bool:
    return notice.kind in ("recovered", "closed")


def severity_rank(severity: Severity) -> int:
    return get_args(Severity).index(severity)


def label(notice: Notice) -> str:
    """What happened to an incident, like "Alert (critical)" or "Recovered"."""
    word = "Error" if (notice.kind, notice.status) == ("alert", "error") else _LABELS[notice.kind]
    is_severe = not is_end(notice) and notice.severity in ("high", "critical")
    return f"{word} ({notice.severity})" if is_severe else word


def heading(notice: Notice) -> str:
    return f"{label(notice)}: {notice.title}"


def outage_length(notice: Notice) -> str:
    """How long the incident had lasted when the notice was written, like 2h5m. Empty if it was new."""
    span = 0 if notice.opened_at is None else notice.created_at - notice.opened_at
    if span < (SECOND if is_end(notice) else MINUTE):
        return ""
    unit = HOUR if span >= DAY else MINUTE if span >= MINUTE else SECOND
    return format_duration(round(span / unit) * unit)


def size(text: str) -> int:
    return len(text.encode())


def cut(text: str, max_bytes: int) -> str:
    if size(text) <= max_bytes:
        return text
    return text.encode()[: max_bytes - 3].decode(errors="ignore").rstrip() + "…" if max_bytes > 3 else ""
