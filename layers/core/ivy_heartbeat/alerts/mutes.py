"""Muting: checks go on, and their notices wait."""

from dataclasses import replace

from ivy_heartbeat.blackboard.board import Blackboard
from ivy_heartbeat.blackboard.mutes import EVERYTHING, Mutes
from ivy_heartbeat.model.clock import DAY
from ivy_heartbeat.model.job import CHANNEL_QUEUE

MAX_MUTE = 366 * DAY


def mutes_in_force(board: Blackboard) -> dict[str, int]:
    """When each ends, by the name of its task or by `EVERYTHING`."""
    return board.mutes.get().in_force(board.clock())


def mute(board: Blackboard, name: str, duration_ms: int) -> None:
    now = board.clock()
    board.mutes.update(lambda mutes: replace(mutes, until=mutes.in_force(now) | {name: now + duration_ms}))
    reconsider_waiting_notices(board)  # it may take the place of a longer mute


def unmute(board: Blackboard, name: str) -> None:
    """`EVERYTHING` ends every mute."""

    def without(mutes: Mutes) -> Mutes:
        in_force = mutes.in_force(board.clock())
        return replace(
            mutes, until={key: at for key, at in in_force.items() if name not in (key, EVERYTHING)}
        )

    board.mutes.update(without)
    reconsider_waiting_notices(board)


def reconsider_waiting_notices(board: Blackboard) -> None:
    """Call it after a change to what makes notices wait: a mute, quiet hours or a channel."""
    queues = board.waking(board.clock() + 2 * MAX_MUTE).queues
    board.jobs.wake(queue for queue in queues if queue.startswith(CHANNEL_QUEUE))
