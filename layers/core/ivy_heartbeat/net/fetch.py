"""The one HTTP client: one deadline for everything, and bounded memory whatever the server sends.

Each request has a connection of its own. A kept one could have gone stale, and would show neither today's
DNS nor today's certificate.
"""

import queue

from ivy_heartbeat.model.record import replace
from ivy_heartbeat.net.deadline import Deadline
from ivy_heartbeat.net.errors import FetchError
from ivy_heartbeat.net.loop import shared_loop
from ivy_heartbeat.net.messages import Request, Response, Sink
from ivy_heartbeat.net.transfer import Outcome, Transfer, sink_failure

__all__ = ["FetchError", "Request", "Response", "fetch"]


def fetch(request: Request, deadline: Deadline, sink: Sink | None = None) -> Response:
    """Sends the request and gives the response, whatever its status. Raises `FetchError` if none comes.

    With a `sink`, the body is passed to it in pieces and `Response.body` is empty.

    Headers and credentials go only to the origin they were meant for. So does a body: a redirect that would
    take it elsewhere is given back as the response.
    """
    # The pieces are passed on by the caller's thread, so that a slow sink holds up no other request.
    arrivals: queue.SimpleQueue[bytes | Outcome] = queue.SimpleQueue()
    transfer = Transfer(request, deadline, arrivals.put, arrivals.put)
    loop = shared_loop()
    pieces: list[bytes] = []
    try:
        with deadline.stopping(loop.look_at_deadlines):
            loop.start(transfer)
            while isinstance(arrival := arrivals.get(), bytes):
                (sink or pieces.append)(arrival)
    except BaseException as error:
        transfer.abandoned = True
        loop.look_at_deadlines()
        if isinstance(error, OSError):
            raise sink_failure(error, transfer.hop.url.authority) from None
        raise
    if isinstance(arrival, Exception):
        raise arrival
    return replace(arrival, body=b"".join(pieces))
