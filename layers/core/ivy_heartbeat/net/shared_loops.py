"""Starts this process's HTTP loop, and a second one for a beat with very many TLS handshakes.

A handshake takes about a millisecond of processor time, during which libcurl does not hold Python's lock. So
a second loop can use a second core. Other requests are mostly Python's work, and would gain nothing.
"""

import atexit
import contextlib
import os
import threading

from ivy_heartbeat.model.errors import OutOfResources, raise_if_out_of_resources
from ivy_heartbeat.model.threads import in_background
from ivy_heartbeat.net.loop import Loop
from ivy_heartbeat.net.transfer import Transfer

BUSY_TRANSFERS = 256  # with fewer, a second loop is not worth reading the authorities again
_MAX_LOOPS = min(2, os.cpu_count() or 1)

_loops: list[Loop] = []
_starting = threading.Lock()
os.register_at_fork(after_in_child=_loops.clear)


def loop_for(transfer: Transfer) -> Loop:
    """Gives the loop to start this transfer on. Raises `OutOfResources` if there can be none."""
    with _starting:
        if not _loops:
            _loops.append(_new_loop())
        if not transfer.hop.uses_tls or len(_loops[0]) < BUSY_TRANSFERS:
            return _loops[0]
        if len(_loops) < _MAX_LOOPS:
            with contextlib.suppress(OutOfResources):
                _loops.append(_new_loop())
        return min(_loops, key=len)


def _new_loop() -> Loop:
    try:
        loop = Loop()
    except OSError as error:
        raise_if_out_of_resources(error)
        raise
    in_background(loop.run_for_ever)
    # OpenSSL frees its memory at exit, so the thread must be kept out of it from then on.
    atexit.register(loop.working.acquire, timeout=1)
    return loop
