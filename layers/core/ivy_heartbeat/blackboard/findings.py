"""The findings of watches."""

from collections.abc import Mapping

from ivy_heartbeat.blackboard.records import Page, Repository
from ivy_heartbeat.blackboard.table import Index, Key, Range
from ivy_heartbeat.model.clock import DAY
from ivy_heartbeat.model.finding import Findings
from ivy_heartbeat.model.record import time_key

RETENTION = 400 * DAY  # longer than the longest time between two briefings


class FindingsLog(Repository[Findings]):
    model = Findings

    def key(self, record: Findings) -> Key:
        return Key(f"findings#{record.task}", record.id)

    def indexes(self, record: Findings) -> Mapping[Index, Key]:
        return {Index.LISTING: Key("findings", record.id)}

    def expires_at(self, record: Findings) -> int:
        return record.at + RETENTION

    def page(
        self, limit: int, cursor: str | None = None, *, task: str | None = None, since: int = 0
    ) -> Page[Findings]:
        """Reads a page of one watch's findings, or of all watches', newest first."""
        span = Range(f"findings#{task}" if task else "findings", start=time_key(since), descending=True)
        return self._page(span, limit, cursor, index=None if task else Index.LISTING)

    def between(self, start: str, end: str, limit: int) -> list[Findings]:
        """Reads the findings of all watches whose ids lie in a range, oldest first."""
        return self._all(Range("findings", start=start, end=end, limit=limit), Index.LISTING)
