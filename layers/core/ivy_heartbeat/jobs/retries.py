"""How often a failed job is tried, and how long it waits in between."""

from collections.abc import Callable

from ivy_heartbeat.model.clock import MINUTE, SECOND
from ivy_heartbeat.model.job import Job
from ivy_heartbeat.model.structs import Frozen


def failing_for(job: Job, now: int) -> int:
    """Milliseconds since the job's first failed try."""
    return 0 if job.failing_since is None else max(0, now - job.failing_since)


def _short_then_long(job: Job, now: int) -> int:
    return 30 * SECOND if job.attempts <= 1 else 5 * MINUTE


class RetryPolicy(Frozen, kw_only=True):
    tries: int | None = 3  # None: the runner never gives a job up
    back_off: Callable[[Job, int], int] = _short_then_long  # from the failed job and the time, to the wait
    # Whether a failed try also counts for the jobs that were ready behind it, as when they all need one
    # server. Otherwise each would go through all its tries in turn.
    counts_for_all: bool = False

    def is_used_up(self, job: Job) -> bool:
        return self.tries is not None and job.attempts >= self.tries
