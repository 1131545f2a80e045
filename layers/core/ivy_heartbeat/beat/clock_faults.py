"""Limits the harm that a wrong clock does, and puts stored times right once it has been corrected.

A clock that jumps ahead looks just like a machine that was switched off. So tasks run by the new time at
once, while deleting old records follows it slowly. Only when the clock comes back is it known to be wrong.
"""

from ivy_heartbeat.beat.session import mark_stale
from ivy_heartbeat.blackboard.board import Blackboard
from ivy_heartbeat.blackboard.table import Write
from ivy_heartbeat.model.activity import ClockJump, Pulse
from ivy_heartbeat.model.clock import DAY, END_OF_TIME, HOUR
from ivy_heartbeat.model.record import new_id, time_key
from ivy_heartbeat.model.structs import replace
from ivy_heartbeat.model.task import Task, TaskState
from ivy_heartbeat.schedule.due import CLOCK_TOLERANCE, lies_ahead, rescheduled

_JUMP = 2 * HOUR  # a longer gap between two ticks is noted, in case the clock comes back


def follow_clock(board: Blackboard, pulse: Pulse, now: int) -> Pulse:
    """Gives the pulse as of `now`. If the clock has gone back, it first mends what lies in the future."""
    if pulse.last_tick_at is None:
        return pulse
    gap = now - pulse.last_tick_at
    if lies_ahead(pulse.last_tick_at, now) or lies_ahead(pulse.last_beat_at, now):
        if pulse.jump and _has_come_back(pulse.jump, pulse.last_tick_at, now):
            _redate_history(board, pulse.jump.to - CLOCK_TOLERANCE, now)
        _pull_back_due_times(board)
        last_beat_at = pulse.last_beat_at and min(pulse.last_beat_at, now)
        return replace(pulse, last_beat_at=last_beat_at, jump=None, lag_ms=pulse.lag_ms + gap)
    jump = ClockJump(start=pulse.last_tick_at, to=now) if gap > _JUMP else pulse.jump
    return replace(pulse, lag_ms=_lag_after(pulse.lag_ms, max(0, gap)), jump=jump)


def _lag_after(lag_ms: int, gap: int) -> int:
    """Only one day of a gap is trusted. The rest is lag, which then shrinks as fast as time passes."""
    if gap > DAY:
        return lag_ms + gap - DAY
    return max(0, lag_ms - gap) if lag_ms > 0 else min(0, lag_ms + gap)


def _has_come_back(jump: ClockJump, last_tick_at: int, now: int) -> bool:
    """True if the clock reads what it would have read without the jump, or later.

    Otherwise it is the present time that may be wrong, and history is left alone.
    """
    return jump.start + (last_tick_at - jump.to) - CLOCK_TOLERANCE <= now < jump.to - CLOCK_TOLERANCE


def _redate_history(board: Blackboard, since: int, now: int) -> None:
    """Dates to `now` what the wrong clock dated, so that it does not sort first until that day comes."""
    moves: list[tuple[Write, Write]] = []
    for event in board.events.since(since):
        moved = replace(event, id=new_id(now), at=now, revision=None)
        moves.append((board.events.delete(event), board.events.put(moved)))
    for session in board.sessions.since(since):
        closed = replace(session, id=new_id(now), started_at=now, last_seen_at=now, revision=None)
        moves.append((board.sessions.delete(session), board.sessions.put(closed)))
    for memory in board.memories.routine_since(since):
        dated = replace(memory, id=new_id(now), created_at=now, updated_at=now, revision=None)
        moves.append((board.memories.delete(memory), board.memories.put(replace(dated, stands_until=None))))
    board.commit_groups(moves)
    _redate_incidents_and_spans(board, since, now)


def _redate_incidents_and_spans(board: Blackboard, since: int, now: int) -> None:
    """Dates incidents' entries to `now`, and deletes spans that would count again when their day comes."""
    entries, groups = board.incident_entries, list[list[Write]]()
    for entry in entries.between(time_key(since), time_key(END_OF_TIME)):
        moved = replace(entry, id=new_id(now), at=min(entry.at, now), opened_at=min(entry.opened_at, now))
        if entries.key(moved) == entries.key(entry):
            groups.append([entries.put(moved)])
        else:
            groups.append([entries.delete(entry), entries.put(replace(moved, revision=None))])
    for state in board.tasks.states.all():
        if state.span and state.span.start >= since:  # so it has run under the wrong clock
            groups += [[board.spans.delete(span)] for span in board.spans.ending_after(state.name, since)]
    board.commit_groups(groups)


def _pull_back_due_times(board: Blackboard) -> None:
    waking = board.waking(END_OF_TIME)
    mark_stale(board, waking.sessions)
    board.jobs.wake(job for queue in waking.queues for job in board.jobs_to_change(queue))
    # Every task, since the wrong clock may have queued or postponed one without running it.
    tasks, now = board.tasks.get_many(list(waking.tasks)), board.clock()
    moved = [state for task in tasks if (state := _as_of(task, now)) != task.state]
    board.commit_separately(map(board.tasks.states.put, moved))


def _as_of(task: Task, now: int) -> TaskState:
    incident = task.state.incident
    if incident:
        incident = replace(
            incident, opened_at=min(incident.opened_at, now), told_at=min(incident.told_at, now)
        )
    return rescheduled(Task(task.definition, replace(task.state, queued_until=None, incident=incident)), now)
