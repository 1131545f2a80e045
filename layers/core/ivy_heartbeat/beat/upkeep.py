"""The bookkeeping around a tick: the pulse, wake times, the beat's memory, and deleting old records."""

from collections.abc import Iterable, Sequence

from ivy_heartbeat.alerts.review import is_review_due, review_incidents
from ivy_heartbeat.beat import clock_faults
from ivy_heartbeat.beat.handover import hand_over_jobs
from ivy_heartbeat.beat.repair import needs_repair
from ivy_heartbeat.beat.report import Outcome
from ivy_heartbeat.beat.runtime import Runtime
from ivy_heartbeat.blackboard.board import Blackboard
from ivy_heartbeat.model.activity import Pulse
from ivy_heartbeat.model.brain import Memory
from ivy_heartbeat.model.record import new_id
from ivy_heartbeat.model.structs import replace
from ivy_heartbeat.model.task import Task
from ivy_heartbeat.model.text import one_line
from ivy_heartbeat.schedule.due import with_true_due_time


def note_tick(board: Blackboard) -> Pulse:
    """Stores the time of this tick, which is an idle tick's only write. A wrong clock shows up here."""

    def ticked(pulse: Pulse) -> Pulse:
        # The clock is read after the record. Otherwise a process that was frozen between the two would take
        # what others wrote meanwhile for the work of a wrong clock.
        now = board.clock()
        return replace(clock_faults.follow_clock(board, pulse, now), last_tick_at=now)

    return board.pulse.update(ticked)


def store_postponed(board: Blackboard, tasks: Iterable[Task]) -> None:
    """Stores the new due time of tasks that have missed their active hours.

    Otherwise every tick until morning would read them again.
    """
    now = board.clock()
    moved = [
        state
        for task in tasks
        if not needs_repair(task) and (state := with_true_due_time(task, now).state) != task.state
    ]
    board.commit_separately(board.tasks.states.put(state) for state in moved if (state.due_at or 0) > now)


def review_edited(runtime: Runtime, woken: Iterable[str], tasks: Sequence[Task]) -> None:
    """Attends to the open incidents of tasks that have been edited or removed. `tasks` are those read."""
    now = runtime.clock()
    unread = set(woken) - {task.name for task in tasks}  # a removed task is woken, but cannot be read as one
    if names := sorted(unread | {task.name for task in tasks if is_review_due(task.state, now)}):
        hand_over_jobs(runtime, review_incidents(runtime.board, names))


def note_beat(board: Blackboard, outcome: Outcome, *, counts_as_beat: bool) -> None:
    """Counts the beat, remembers how it went, and deletes expired records.

    A worker's batch is part of a beat that its tick has counted.
    """
    now = board.clock()

    def counted(pulse: Pulse) -> Pulse:
        if not counts_as_beat:
            return replace(pulse, late_ms=max(pulse.late_ms, outcome.late_ms))
        return replace(pulse, last_beat_at=now, beat_count=pulse.beat_count + 1, late_ms=outcome.late_ms)

    pulse = board.pulse.update(counted)
    if outcome.results:
        board.memories.save(_memory_of(outcome, now))
    board.table.purge(pulse.trusted_time(now))


def _memory_of(outcome: Outcome, now: int) -> Memory:
    troubled = [each.claim.task.name for each in outcome.results if each.result.status != "ok"]
    not_ok = f" Not ok: {', '.join(troubled[:10])}." if troubled else ""
    return Memory(
        id=new_id(now),
        type="episodic",
        content=one_line(f"Heartbeat: {outcome.progress}.{not_ok}"),
        source="heartbeat",
        importance=0.4 if troubled else 0.2,
        created_at=now,
        updated_at=now,
        routine=True,
    )
