"""The text of the latest briefing."""

from ivy_heartbeat.blackboard.board import Blackboard
from ivy_heartbeat.model.structs import Frozen
from ivy_heartbeat.model.task import Task


class Briefing(Frozen):
    at: int
    text: str


def latest_briefing(board: Blackboard, task: Task) -> Briefing | None:
    """Gives what a `briefing` task last sent, from its check state. None if it has sent nothing."""
    state = board.check_states.of(task).values
    return Briefing(int(state["sentAt"]), state["text"]) if "text" in state else None
