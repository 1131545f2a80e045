"""Has Python switch between its threads more often while an HTTP loop has work.

libcurl calls into Python some 30 times for a request. At Python's usual 5 ms, each call would wait that long
for any thread that is computing.
"""

import os
import sys
import threading

_SWITCH_SECONDS = 0.0002
_usual_seconds = sys.getswitchinterval()
_busy: set[object] = set()
_lock = threading.Lock()
os.register_at_fork(after_in_child=_busy.clear)


def speed_up(loop: object) -> None:
    with _lock:
        _busy.add(loop)
        sys.setswitchinterval(_SWITCH_SECONDS)


def slow_down(loop: object) -> None:
    """Goes back to the usual pace, unless another loop still has work."""
    with _lock:
        _busy.discard(loop)
        if not _busy:
            sys.setswitchinterval(_usual_seconds)
