"""Starts and stops the HTTP server and the tick."""

import contextlib
import socket
import threading
from collections.abc import Iterator
from typing import Any

from waitress import wasyncore
from waitress.server import create_server

from ivy_heartbeat.api import openapi
from ivy_heartbeat.api.app import Api
from ivy_heartbeat.beat.runtime import Runtime
from ivy_heartbeat.dashboard.app import create_dashboard
from ivy_heartbeat.model.errors import IvyError
from ivy_heartbeat.server.gateway import Gateway
from ivy_heartbeat.server.ticker import Ticker

REQUEST_THREADS = 16
MAX_REQUEST_BYTES = 10_000_000  # as at API Gateway; the API's own limit is far lower, and answers in JSON


@contextlib.contextmanager
def serving(
    runtime: Runtime,
    token: str,
    *,
    host: str = "127.0.0.1",
    port: int = 0,
    tick: bool = True,
    adopt: bool = False,
    demo: bool = False,
) -> Iterator[str]:
    """Serves until the block ends, then sets `runtime.stopping`. Yields the URL. Port 0 takes a free port."""
    api = Api(runtime, lambda: token, openapi.all_routers())
    gateway = Gateway(api, create_dashboard(runtime, lambda: token, demo=demo))
    ticker = Ticker(runtime, run_tasks=tick)
    with _listen(host, port) as listener:
        try:
            ticker.start(adopt=adopt)
            with _http_server(gateway, listener):
                yield f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}"
        finally:
            runtime.stopping.set()
            ticker.join()


def _listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, TypeError) as error:  # TypeError: a name that cannot be encoded
        cause = str(getattr(error, "strerror", error)).partition(" (")[0]
        raise IvyError(
            f"cannot listen on {host} port {port}: {cause}. Choose another --port or --host"
        ) from None


@contextlib.contextmanager
def _http_server(gateway: Gateway, listener: socket.socket) -> Iterator[None]:
    channels: dict[int, Any] = {}
    server: Any = create_server(
        gateway,
        map=channels,
        sockets=[listener],
        threads=REQUEST_THREADS,
        max_request_body_size=MAX_REQUEST_BYTES,
        asyncore_use_poll=True,  # select() fails once a beat has many sockets open
        ident="ivy-heartbeat",
    )
    loop = threading.Thread(target=server.run, daemon=True, name="http")
    loop.start()
    try:
        yield
    finally:
        server.task_dispatcher.shutdown()  # lets running requests finish
        server.trigger.pull_trigger(lambda: wasyncore.close_all(channels))
        loop.join()
