"""Puts notices into words: a message for a person, or a prompt for an agent."""

from collections import Counter
from collections.abc import Sequence
from typing import Literal

from ivy_heartbeat.alerts.wording.agent import prompt
from ivy_heartbeat.alerts.wording.parts import Occasion, cut, heading, is_end, severity_rank
from ivy_heartbeat.alerts.wording.several import describe_several
from ivy_heartbeat.alerts.wording.single import describe
from ivy_heartbeat.model.job import Notice
from ivy_heartbeat.model.structs import Frozen
from ivy_heartbeat.model.task import Severity
from ivy_heartbeat.model.text import counted, one_line

_TITLE_BYTES = 99  # what SNS takes as a subject


class OutgoingMessage(Frozen):
    """One message: any number of notices about incidents, a single `message`, or one notice for an agent."""

    notices: Sequence[Notice]
    now: int
    timezone: str
    url: str = ""  # the dashboard's address; without it there are no links
    for_agent: bool = False

    @property
    def occasion(self) -> Occasion:
        return Occasion(self.now, self.timezone, self.url)

    @property
    def severity(self) -> Severity:
        """How loudly to deliver it. The end of an incident is never louder than `medium`."""
        if news := [notice.severity for notice in self.notices if not is_end(notice)]:
            return max(news, key=severity_rank)
        return "low" if all(notice.severity == "low" for notice in self.notices) else "medium"

    @property
    def tone(self) -> Literal["info", "success", "warning", "failure"]:
        if any(notice.kind in ("alert", "reminder") for notice in self.notices):
            return "failure" if self.severity in ("high", "critical") else "warning"
        return "success" if all(notice.kind == "recovered" for notice in self.notices) else "info"

    @property
    def title(self) -> str:
        first = self.notices[0]
        if first.kind == "message":
            title = first.persona_name or (first.title if first.task or first.timed else "ivy-heartbeat")
        elif len(self.notices) == 1:
            title = heading(first)
        else:
            kinds = Counter(notice.kind for notice in self.notices)
            counts = (
                f"{count} {kind}" if kind in ("recovered", "closed") else counted(count, kind)
                for kind, count in kinds.items()
            )
            title = f"ivy-heartbeat: {', '.join(counts)}"
        return cut(one_line(title), _TITLE_BYTES)

    def body(self, max_bytes: int) -> str:
        """The text, made to fit. Raises `TooLarge` if an agent's prompt cannot be made that short."""
        if self.for_agent:
            [notice] = self.notices
            return prompt(notice, self.occasion, max_bytes)
        if len(self.notices) == 1:
            return describe(self.notices[0], self.occasion, max_bytes)
        return describe_several(self.notices, self.occasion, max_bytes)
