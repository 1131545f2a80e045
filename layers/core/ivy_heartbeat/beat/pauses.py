"""Notices when the whole process has stood still, as when a laptop's lid is closed."""

import threading
import time

from ivy_heartbeat.model.threads import in_background

PAUSE_SECONDS = 3.0  # a shorter gap can come from a busy processor
_LOOK_SECONDS = 0.25


class PauseDetector:
    """A thread that reads the time four times a second, and counts the gaps between its readings."""

    def __init__(self) -> None:
        self._pauses = 0
        self._last = _readings()
        self._lock = threading.Lock()
        self._closed = threading.Event()
        in_background(self._look_until_closed)

    def count(self) -> int:
        """The number of pauses so far. It looks itself, since its caller may be the first to wake."""
        with self._lock:
            last, self._last = self._last, _readings()
            self._pauses += max(self._last[0] - last[0], self._last[1] - last[1]) > PAUSE_SECONDS
            return self._pauses

    def close(self) -> None:
        self._closed.set()

    def _look_until_closed(self) -> None:
        while not self._closed.wait(_LOOK_SECONDS):
            self.count()


def _readings() -> tuple[float, float]:
    """The monotonic clock stands still while the machine sleeps, so the wall clock is read too."""
    return time.monotonic(), time.time()
