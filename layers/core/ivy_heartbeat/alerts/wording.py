"""Puts notices into words for a person."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, get_args

from ivy_heartbeat.model.clock import MINUTE, wall_time
from ivy_heartbeat.model.job import Notice
from ivy_heartbeat.model.task import Severity
from ivy_heartbeat.model.text import counted, one_line, printable

_LATE = 5 * MINUTE  # a notice older than this says when it was written
_SHORTEST_LINE = 80  # bytes; if lines would have to be cut shorter, the last ones are left out
_TITLE_BYTES = 99  # what SNS takes as a subject
_LABELS = {"alert": "Alert", "reminder": "Still failing", "recovered": "Recovered"}


@dataclass(frozen=True)
class OutgoingMessage:
    """One message: any number of notices about tasks, or a single one of the kind `message`."""

    notices: Sequence[Notice]
    now: int
    timezone: str

    @property
    def tone(self) -> Literal["info", "success", "warning", "failure"]:
        if self.notices[0].kind == "message":
            return "info"
        trouble = {notice.severity for notice in self.notices if notice.kind != "recovered"}
        return "success" if not trouble else "failure" if trouble & {"high", "critical"} else "warning"

    @property
    def title(self) -> str:
        first = self.notices[0]
        if first.kind == "message":
            title = first.persona_name or "ivy-heartbeat"
        elif len(self.notices) == 1:
            title = _heading(first)
        else:
            kinds = Counter(notice.kind for notice in self.notices)
            counts = (
                f"{count} recovered" if kind == "recovered" else counted(count, kind)
                for kind, count in kinds.items()
            )
            title = f"ivy-heartbeat: {', '.join(counts)}"
        return _cut(one_line(title), _TITLE_BYTES)

    def body(self, max_bytes: int) -> str:
        if self.notices[0].kind == "message":
            return _cut(printable(self.notices[0].message), max_bytes)
        lines = [self._line(notice) for notice in _most_severe_first(self.notices)]
        whole = "\n".join(lines)
        if len(lines) == 1 or len(whole.encode()) <= max_bytes:
            return _cut(whole, max_bytes)
        if (share := max_bytes // len(lines)) >= _SHORTEST_LINE:
            return "\n".join(_cut(line, share - 1) for line in lines)
        shown = [_cut(line, _SHORTEST_LINE - 1) for line in lines[: max(1, max_bytes // _SHORTEST_LINE - 1)]]
        return "\n".join([*shown, f"…and {len(lines) - len(shown):,} more. See `ivy-heartbeat status`"])

    def _line(self, notice: Notice) -> str:
        late = self.now - notice.created_at > _LATE
        when = f" [{wall_time(notice.created_at, self.timezone)}]" if late else ""
        return one_line(f"{_heading(notice)}{when} – {notice.message}", 3000)


def _heading(notice: Notice) -> str:
    label = "Error" if (notice.kind, notice.status) == ("alert", "error") else _LABELS[notice.kind]
    severe = notice.kind != "recovered" and notice.severity in ("high", "critical")
    return f"{label}{f' ({notice.severity})' if severe else ''}: {notice.check}"


def _most_severe_first(notices: Sequence[Notice]) -> list[Notice]:
    """Failing tasks come first, by severity, since the end may be cut. One task's notices stay in order."""
    latest = {notice.check: notice for notice in notices}

    def rank(notice: Notice) -> tuple[bool, int]:
        last = latest[notice.check]
        return last.kind == "recovered", -get_args(Severity).index(last.severity)

    return sorted(notices, key=rank)


def _cut(text: str, max_bytes: int) -> str:
    encoded = text.encode()
    return text if len(encoded) <= max_bytes else encoded[: max_bytes - 3].decode(errors="ignore") + "…"
