"""Decides which waiting transfer connects next.

A TLS handshake costs a server far more than a small request does. Hundreds at once would queue there, and
make a healthy server look slow. So only a few go to one server at a time, and the others wait here, where
the wait counts in nobody's response time.
"""

import math
import time
from collections import Counter, deque
from collections.abc import Hashable
from typing import Generic, TypeVar

from msgspec import Struct, field

T = TypeVar("T")

HANDSHAKES_PER_SERVER = 32


class _Line(Struct, Generic[T]):
    waiting: deque[tuple[T, float]] = field(default_factory=deque)  # each with its patience in seconds
    moved_at: float = field(default_factory=time.monotonic)  # when its server last completed a handshake


class Turns(Generic[T]):
    def __init__(self) -> None:
        self._lines: dict[Hashable, _Line[T]] = {}
        self._handshakes: dict[T, Hashable] = {}  # those under way, each with its server
        self._busy: Counter[Hashable] = Counter()

    @property
    def handshakes(self) -> int:
        """How many are under way, with all servers."""
        return len(self._handshakes)

    def add(self, item: T, tls_server: Hashable | None, patience_seconds: float) -> None:
        """Lines an item up. If its server completes no handshake for that long, it gets its turn anyway."""
        self._lines.setdefault(tls_server, _Line()).waiting.append((item, patience_seconds))

    def seconds_until_next(self) -> float:
        """Gives 0 if an item may connect now, and infinity if none waits."""
        return max(0, min(map(self._next_turn_at, self._lines), default=math.inf) - time.monotonic())

    def take(self) -> T | None:
        """Gives an item that may connect now. Call `handshake_ended` for it later."""
        now = time.monotonic()
        for server in self._lines:
            if self._next_turn_at(server) <= now:
                break
        else:
            return None
        line = self._lines.pop(server)
        item, _ = line.waiting.popleft()
        if line.waiting:
            self._lines[server] = line  # at the back, so that servers take turns
        if server is not None:
            self._handshakes[item] = server
            self._busy[server] += 1
        return item

    def handshake_ended(self, item: T, *, completed: bool = False) -> None:
        """Frees the item's place at its server, if it holds one."""
        if (server := self._handshakes.pop(item, None)) is None:
            return
        self._busy[server] -= 1
        if not self._busy[server]:
            del self._busy[server]
        if completed and server in self._lines:
            self._lines[server].moved_at = time.monotonic()

    def _next_turn_at(self, server: Hashable) -> float:
        line = self._lines[server]
        return 0 if self._busy[server] < HANDSHAKES_PER_SERVER else line.moved_at + line.waiting[0][1]
