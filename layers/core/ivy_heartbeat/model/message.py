"""What goes through a queue. A message only points at stored work, so a lost or doubled one does no harm."""

from collections.abc import Sequence
from typing import Literal, Protocol

from ivy_heartbeat.model.structs import Frozen


class Message(Frozen):
    kind: Literal["tick", "jobs", "tasks"]
    queue: str = ""  # the queue whose jobs are to be run
    tasks: tuple[str, ...] = ()  # to evaluate, if they are still due
    tick_at: int | None = None  # of the tick that found those tasks due


class MessageQueue(Protocol):
    def send(self, messages: Sequence[Message], delay_ms: int = 0) -> list[Message]:
        """Sends the messages, and returns those that could not be sent."""
