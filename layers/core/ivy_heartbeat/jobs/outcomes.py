"""What a handler can answer after one try at a job. The runner stores it."""

from collections.abc import Callable, Sequence

from ivy_heartbeat.blackboard.table import Write
from ivy_heartbeat.model.job import Job
from ivy_heartbeat.model.structs import Frozen


class Done(Frozen):
    """The job is deleted, in one commit with these writes and new jobs."""

    writes: Sequence[Write] = ()
    new_jobs: Sequence[Job] = ()


class Retry(Frozen):
    """The try failed, and the jobs behind this one wait for it. After its last try it is given up."""

    error: str
    at_least_ms: int = 0  # a wait that the other side asked for; it is used if it is longer than the back-off
    at_once: bool = False  # try again now, with no back-off
    others_may_pass: bool = False  # the job itself may be at fault, so jobs of other tasks are tried too
    writes: Sequence[Write] = ()


class GiveUp(Frozen):
    """Another try would not help. The job is deleted."""

    error: str
    writes: Sequence[Write] | None = None  # the record of the failure; by default, the queue type's


class Postpone(Frozen):
    """The job cannot go on now, through no fault of its own, so this does not count as a try."""

    until: int | None = None  # by default, the next tick
    reason: str = ""


class SetAside(Frozen):
    """The job cannot be done as things are. It is stored as given here, and the jobs behind it go on."""

    job: Job
    writes: Sequence[Write] = ()


Outcome = Done | Retry | GiveUp | Postpone | SetAside

# An outcome that changes other records is returned as a function that reads them. If one of them changes
# before the commit, the runner calls the function again, and the handler's work is not repeated.
HandlerResult = Outcome | Callable[[], Outcome]
