"""Decides which waiting transfer connects next.

A TLS handshake costs a server far more than a small request does. Hundreds at once would queue there, and
make a healthy server look slow. So only a few go to one server at a time, and the others wait here, where
the wait counts in nobody's response time.
"""

import heapq
import itertools
import time
from collections import Counter
from collections.abc import Hashable
from typing import Generic, TypeVar

T = TypeVar("T")

HANDSHAKES_PER_SERVER = 32


class Turns(Generic[T]):
    def __init__(self) -> None:
        self._waiting: dict[Hashable, list[tuple[float, int, T]]] = {}  # a heap for each server
        self._arrivals = itertools.count()
        self._handshakes: dict[T, Hashable] = {}
        self._busy: Counter[Hashable] = Counter()

    def add(self, item: T, tls_server: Hashable | None, patience_seconds: float) -> None:
        """Lines an item up. Once its patience has run out, it gets its turn however busy its server is."""
        entry = (time.monotonic() + patience_seconds, next(self._arrivals), item)
        heapq.heappush(self._waiting.setdefault(tls_server, []), entry)

    def seconds_until_next(self) -> float:
        """Gives 0 if an item may connect now, and infinity if none waits."""
        soonest = float("inf")
        for server, line in self._waiting.items():
            if self._busy[server] < HANDSHAKES_PER_SERVER:
                return 0
            soonest = min(soonest, line[0][0])
        return max(0, soonest - time.monotonic())

    def take(self) -> T | None:
        """Gives an item that may connect now. Call `handshake_ended` for it later."""
        now = time.monotonic()
        for server, line in self._waiting.items():
            if self._busy[server] < HANDSHAKES_PER_SERVER or line[0][0] <= now:
                break
        else:
            return None
        item = heapq.heappop(line)[2]
        del self._waiting[server]
        if line:
            self._waiting[server] = line  # at the back, so that servers take turns
        if server is not None:
            self._handshakes[item] = server
            self._busy[server] += 1
        return item

    def handshake_ended(self, item: T) -> None:
        """Frees the item's place at its server, if it holds one."""
        if (server := self._handshakes.pop(item, None)) is not None:
            self._busy[server] -= 1
            if not self._busy[server]:
                del self._busy[server]
