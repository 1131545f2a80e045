"""Runs functions on background threads that nobody has to wait for.

The standard thread pool joins its threads when the process exits, so one call that hangs would keep the
process alive. These are daemon threads. Idle ones are reused, because starting a thread is slow while
hundreds of others compete for the interpreter.
"""

import os
import queue
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, TypeVar

from ivy_heartbeat.model.errors import OutOfResources

T = TypeVar("T")

_IDLE_SECONDS = 60  # an idle thread ends after this long

_Call = tuple[Callable[[], Any], Future[Any]]
_idle: list[queue.SimpleQueue[_Call]] = []  # the inbox of each thread that has nothing to do
os.register_at_fork(after_in_child=_idle.clear)


def in_background(function: Callable[[], T]) -> Future[T]:
    """Starts the function at once. Raises `OutOfResources`, without calling it, if no thread can be had."""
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
