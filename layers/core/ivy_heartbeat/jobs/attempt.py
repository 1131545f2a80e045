"""One try at a job: what its handler is given."""

from collections.abc import Callable, Sequence

from msgspec import Struct, field

from ivy_heartbeat.blackboard.board import Blackboard
from ivy_heartbeat.blackboard.commit_size import in_commits
from ivy_heartbeat.blackboard.jobs import QUEUE_LEASE, HeldQueue
from ivy_heartbeat.blackboard.records import retry_on_conflict
from ivy_heartbeat.blackboard.table import Conflict, Write
from ivy_heartbeat.model.checklist import Settings
from ivy_heartbeat.model.clock import SECOND
from ivy_heartbeat.model.host import Host
from ivy_heartbeat.model.job import Job
from ivy_heartbeat.model.structs import Frozen, replace


class LeaseLost(Exception):
    """Another worker has taken over the queue. A handler must not catch this."""


class Cancelled(Exception):
    """The job has been deleted since it was read. A handler must not catch this."""


class TryEachAlone(Exception):
    """A handler raises this when several jobs failed together, and one of them alone may be to blame."""


class JobContext(Frozen):
    """What a worker has while it holds a queue."""

    board: Blackboard
    host: Host
    settings: Settings  # the checklist's, as they were when the worker took the queue
    queue: HeldQueue
    seconds_left: Callable[[], float]
    queues_with_new_jobs: set[str] = field(default_factory=set)

    def commit(self, writes: Sequence[Write], new_jobs: Sequence[Job] = (), seconds: float = 0) -> None:
        """Commits only if this worker still holds the lease, and extends the lease by `seconds` more."""
        puts = map(self.board.jobs.put, new_jobs)
        try:
            self.queue.commit(*writes, *puts, hold_for=QUEUE_LEASE + round(seconds * SECOND))
        except Conflict:
            if not self.queue.renew():
                raise LeaseLost from None
            raise
        self.queues_with_new_jobs.update(job.queue for job in new_jobs)


class Attempt(Struct):
    """One try at a job."""

    context: JobContext
    jobs: list[Job]  # one job, or several that are done together, such as the notices in one mail
    is_counted: bool = False

    @property
    def job(self) -> Job:
        return self.jobs[0]

    def count(self, seconds: float, writes: Sequence[Write] = (), new_jobs: Sequence[Job] = ()) -> None:
        """Stores this try before its work begins, and holds the queue for the `seconds` that it may take.

        Call it before work that costs money or must not be repeated freely: the try then counts even if the
        process dies. Raises `Conflict` if a record has changed, and can then be called again.
        """
        counted = [replace(job, attempts=job.attempts + 1) for job in self.jobs]
        puts = [self.context.board.jobs.put(job) for job in counted]
        try:
            self.context.commit([*puts, *writes], new_jobs, seconds)
        except Conflict:
            self.reload()
            raise
        self.jobs = [replace(job, revision=put.item.revision) for job, put in zip(counted, puts, strict=True)]
        self.is_counted = True

    def update(self, change: Callable[[Job], Job]) -> None:
        """Stores a change to each job in the middle of a try. Raises `Cancelled` if they are all gone."""

        def commit_next() -> bool:
            put = self.context.board.jobs.put
            all_changed = [after for job in self.jobs if (after := change(job)) != job]
            changed = next(in_commits(all_changed, lambda job: [put(job)]), [])
            puts = list(map(put, changed))
            try:
                self.context.board.commit(*puts)
            except Conflict:
                self.reload()
                raise
            stored = {
                job.id: replace(job, revision=write.item.revision)
                for job, write in zip(changed, puts, strict=True)
            }
            self.jobs = [stored.get(job.id, job) for job in self.jobs]
            return len(changed) < len(all_changed)

        while retry_on_conflict(commit_next):
            pass

    def reload(self) -> None:
        """Reads the jobs again. Raises `Cancelled` if they have all been deleted."""
        self.jobs = self.context.board.jobs.get_again(self.jobs)
        if not self.jobs:
            raise Cancelled
