"""A time limit that can also be ended early, from another thread, and threads for calls that may hang."""

import contextlib
import os
import queue
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from typing import Any, TypeVar

from ivy_heartbeat.model.errors import OutOfResources

T = TypeVar("T")

_IDLE_SECONDS = 60  # an idle thread ends after this long

_Call = tuple[Callable[[], Any], Future[Any]]
_idle: list[queue.SimpleQueue[_Call]] = []  # the inbox of each thread that has nothing to do
os.register_at_fork(after_in_child=_idle.clear)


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


def in_background(function: Callable[[], T]) -> Future[T]:
    """Starts the function at once. Raises `OutOfResources`, without calling it, if no thread can be had.

    The standard pool joins its threads at exit, so one call that hangs would keep the process alive. These
    are daemon threads. Idle ones are reused, because starting one is slow while hundreds of others run.
    """
    try:
        inbox = _idle.pop()
    except IndexError:
        inbox = queue.SimpleQueue()
        try:
            threading.Thread(target=_serve, args=[inbox], daemon=True, name="background").start()
        except (RuntimeError, MemoryError):
            raise OutOfResources("cannot start a thread. Raise the limit on memory or on processes") from None
    future: Future[T] = Future()
    inbox.put((function, future))
    return future


def _serve(inbox: queue.SimpleQueue[_Call]) -> None:
    while True:
        try:
            _run(inbox, *inbox.get(timeout=_IDLE_SECONDS))
        except queue.Empty:
            try:
                _idle.remove(inbox)
            except ValueError:  # a caller has just taken this thread, and its call is on the way
                continue
            return


def _run(inbox: queue.SimpleQueue[_Call], function: Callable[[], T], future: Future[T]) -> None:
    """Runs one call. The thread is marked idle before the future is set, so the caller can reuse it."""
    try:
        value = function()
    except BaseException as error:
        _idle.append(inbox)
        future.set_exception(error)
    else:
        _idle.append(inbox)
        future.set_result(value)
