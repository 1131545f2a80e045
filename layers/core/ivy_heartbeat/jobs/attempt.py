"""One try at a job: what its handler is given."""

from collections.abc import Callable, Sequence

from msgspec import Struct, field

from ivy_heartbeat.blackboard.board import Blackboard
from ivy_heartbeat.blackboard.jobs import JOBS, QUEUE_LEASE, HeldQueue
from ivy_heartbeat.blackboard.table import Conflict, Put, Write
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
    done: set[str] = field(default_factory=set)  # the ids of the jobs that this turn has done

    def commit(self, writes: Sequence[Write], new_jobs: Sequence[Job] = (), seconds: float = 0) -> None:
        """Commits only if this worker still holds the lease, and extends the lease by `seconds` more."""
        writes = [*writes, *map(self.board.jobs.put, new_jobs)]
        try:
            self.queue.commit(*writes, hold_for=QUEUE_LEASE + round(seconds * SECOND))
        except Conflict:
            if not self.queue.renew():
                raise LeaseLost from None
            raise
        self.note_new_jobs(writes)

    def note_new_jobs(self, writes: Sequence[Write]) -> None:
        """Has the queues announced in which these writes have put a job."""
        places = (write.key.partition for write in writes if isinstance(write, Put))
        self.queues_with_new_jobs.update(each.removeprefix(JOBS) for each in places if each.startswith(JOBS))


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

    def reload(self) -> None:
        """Reads the jobs again. Raises `Cancelled` if they have all been deleted."""
        self.jobs = self.context.board.jobs.get_again(self.jobs)
        if not self.jobs:
            raise Cancelled
