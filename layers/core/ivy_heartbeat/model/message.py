"""What goes through a queue. A message only points at stored work, so a lost or doubled one does no harm."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Protocol


@dataclass(frozen=True)
class Message:
    kind: Literal["tick", "jobs", "tasks"]
    queue: str = ""  # whose jobs to work off
    tasks: tuple[str, ...] = ()  # to evaluate, if they are still due


class MessageQueue(Protocol):
    def send(self, messages: Sequence[Message], delay_ms: int = 0) -> list[Message]:
        """Gives back those that it could not send."""
