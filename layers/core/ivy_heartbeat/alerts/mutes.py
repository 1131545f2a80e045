"""Starts and ends mutes. A muted task still runs, but its notices wait until the mute ends."""

from dataclasses import replace

from ivy_heartbeat.blackboard.board import Blackboard
from ivy_heartbeat.blackboard.mutes import EVERYTHING, Mutes
from ivy_heartbeat.model.clock import DAY
from ivy_heartbeat.model.job import CHANNEL_QUEUE

MAX_MUTE = 366 * DAY


def mutes_in_force(board: Blackboard) -> dict[str, int]:
    """The end time of each mute, by the name of its task or by `EVERYTHING`."""
    return board.mutes.get().in_force(board.clock())


def mute(board: Blackboard, name: str, duration_ms: int) -> None:
    """Mutes one task or, given `EVERYTHING`, all of them."""
    now = board.clock()
    board.mutes.update(lambda mutes: replace(mutes, until=mutes.in_force(now) | {name: now + duration_ms}))
    reconsider_waiting_notices(board)  # this mute may have replaced a longer one


def unmute(board: Blackboard, name: str) -> None:
    """Ends the mute of one task or, given `EVERYTHING`, all mutes."""

    def without(mutes: Mutes) -> Mutes:
        in_force = mutes.in_force(board.clock())
        return replace(
            mutes, until={key: at for key, at in in_force.items() if name not in (key, EVERYTHING)}
        )

    board.mutes.update(without)
    reconsider_waiting_notices(board)


def reconsider_waiting_notices(board: Blackboard) -> None:
    """Makes waiting notices due. Call it after a change to a mute, to quiet hours or to a channel."""
    queues = board.waking(board.clock() + 2 * MAX_MUTE).queues
    board.jobs.wake(queue for queue in queues if queue.startswith(CHANNEL_QUEUE))
