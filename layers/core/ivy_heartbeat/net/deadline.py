"""A time limit that can also be ended early, from another thread."""

import contextlib
import threading
import time
from collections.abc import Callable, Iterator
from typing import TypeVar

from ivy_heartbeat.model.threads import in_background

T = TypeVar("T")


class Deadline:
    """The time limit of one run of a check, or of one delivery.

    The runner calls `expire` when it passes or the beat is interrupted. The check then has a moment to
    return a result of its own; after that the runner records a timeout and drops whatever comes.
    """

    def __init__(self, seconds: float) -> None:
        self.seconds = seconds
        self.at = time.monotonic() + seconds
        self._expired = False
        self._stoppers: list[Callable[[], object]] = []
        self._lock = threading.Lock()

    def remaining(self) -> float:
        """Gives the seconds left, or 0 once the time is up."""
        return 0.0 if self._expired else max(0.0, self.at - time.monotonic())

    def postpone(self, seconds: float) -> None:
        """Moves the end later, or with a negative number earlier. It does not undo `expire`."""
        self.at += seconds

    @contextlib.contextmanager
    def stopping(self, stop: Callable[[], object]) -> Iterator[None]:
        """Calls `stop` if the deadline passes inside the block, to end a process or unblock a socket."""
        with self._lock:
            self._stoppers.append(stop)
        if self._expired:
            self.expire()
        try:
            yield
        finally:
            with self._lock:
                self._stoppers.remove(stop)

    def run(self, function: Callable[[], T]) -> T:
        """Calls a function that takes no time limit of its own, and raises `TimeoutError` at the deadline.

        A call that is late cannot be stopped. It is left behind on its thread, and its outcome is dropped.
        """
        future, ended = in_background(function), threading.Event()
        future.add_done_callback(lambda _: ended.set())
        with self.stopping(ended.set):
            ended.wait(self.remaining())
        return future.result(timeout=0)

    def expire(self) -> None:
        """Ends the time now, and calls the functions given to `stopping`."""
        with self._lock:
            self._expired = True
            for stop in self._stoppers:
                with contextlib.suppress(OSError):  # it has ended by itself
                    stop()
