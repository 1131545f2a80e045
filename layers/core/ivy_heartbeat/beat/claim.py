"""Takes a task's lease, so that of all the beats that find it due only one evaluates it."""

from collections.abc import Collection, Sequence

from msgspec import Struct, field

from ivy_heartbeat.beat.selection import due_status
from ivy_heartbeat.blackboard.board import Blackboard
from ivy_heartbeat.blackboard.table import BlackboardError, Conflict
from ivy_heartbeat.model.clock import MINUTE
from ivy_heartbeat.model.record import Frozen, new_token, replace
from ivy_heartbeat.model.result import Result
from ivy_heartbeat.model.schedule import LEASE_MARGIN, run_time
from ivy_heartbeat.model.task import Lease, Task, TaskState

MAX_LOST_LEASES = 3
_ATTEMPTS = 3


class Claim(Frozen):
    """The right to run a task once."""

    task: Task  # as stored with the lease
    run_at: int  # decides which slot this run takes
    forced: bool = False  # by `check --force`

    @property
    def by_hand(self) -> bool:
        """True if a person asked for this run. A run that `depends_on` asked for is not one."""
        state = self.task.state
        is_for_dependency = state.waiting_channels is not None or state.parent_recovered_at is not None
        return self.forced or (state.run_request is not None and not is_for_dependency)

    def is_held_in(self, state: TaskState) -> bool:
        return state.lease == self.task.state.lease

    @property
    def error_instead_of_running(self) -> Result | None:
        """The result of a task whose record was damaged, or whose runs keep ending their beat."""
        if self.task.damaged:
            summary = "its stored record was damaged and has been rebuilt. It runs again in a minute"
            return replace(Result.error(summary).because("damaged"), check_again_at=self.run_at + MINUTE)
        if self.task.state.lost_leases < MAX_LOST_LEASES:
            return None
        summary = (
            f"{MAX_LOST_LEASES} runs in a row never finished: "
            "the beat was killed, ran out of memory or could not store the result"
        )
        return Result.error(summary).because("lost leases")


class Claimed(Struct):
    claims: list[Claim] = field(default_factory=list)
    failures: list[BlackboardError] = field(default_factory=list)


def claim(board: Blackboard, tasks: Sequence[Task], tick_at: int, *, force: bool) -> Claimed:
    """Leases the tasks that are still due. The others belong to another beat, or have been run by one."""
    claimed = Claimed()
    for _ in range(_ATTEMPTS):
        now = board.clock()
        run_at = {task.name: run_time(task, tick_at, now) for task in tasks}
        tasks = [task for task in tasks if due_status(task, run_at[task.name], force=force).due]
        leased = [_leased(task, now) for task in tasks]
        puts = [board.tasks.states.put(state) for state in leased]
        failures = board.table.commit_each([[put] for put in puts])
        in_doubt: dict[str, tuple[TaskState, BlackboardError]] = {}
        for task, state, put, failure in zip(tasks, leased, puts, failures, strict=True):
            if failure is None:
                stored = replace(state, revision=put.item.revision)
                claimed.claims.append(Claim(Task(task.definition, stored), run_at[task.name], force))
            else:
                in_doubt[task.name] = (state, failure)
        tasks = []
        for task in read_again(board, in_doubt, claimed.failures):
            state, failure = in_doubt[task.name]
            if task.state.lease == state.lease:  # it was written, and only the reply was lost
                claimed.claims.append(Claim(task, run_at[task.name], force))
            elif isinstance(failure, Conflict):
                tasks.append(task)
            else:
                claimed.failures.append(failure)
        if not tasks:
            break
    return claimed


def read_again(board: Blackboard, names: Collection[str], failures: list[BlackboardError]) -> list[Task]:
    """Reads the tasks whose write failed. If that fails too it is noted, and the other tasks go on."""
    try:
        return board.tasks.get_many(list(names)) if names else []
    except BlackboardError as failure:
        failures.append(failure)
        return []


def release(board: Blackboard, claims: Sequence[Claim]) -> None:
    """Gives leases back, so that the next tick need not wait for them to run out."""
    by_name = {each.task.name: each for each in claims}
    states = board.tasks.states.get_many(list(by_name))
    held = [state for state in states if by_name[state.name].is_held_in(state)]
    board.commit_separately(board.tasks.states.put(replace(state, lease=None)) for state in held)


def _leased(task: Task, now: int) -> TaskState:
    state = task.state
    return replace(
        state,
        lease=Lease(token=new_token(), until=now + task.definition.timeout_ms + LEASE_MARGIN),
        lost_leases=state.lost_leases + (state.lease is not None),
        queued_until=None,
    )
