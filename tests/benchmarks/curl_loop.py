"""A bare libcurl loop. It is the limit for a prober, and it drives the exporter."""

import select
import time

import pycurl

_EVENTS = {1: select.POLLIN, 2: select.POLLOUT, 3: select.POLLIN | select.POLLOUT}


def seconds_to_fetch(urls, at_once, expected, options):
    """Requests every URL, and fails unless each body holds `expected`."""
    started, waiting, bodies = time.perf_counter(), list(urls), {}
    multi, poll = pycurl.CurlMulti(), select.poll()

    def on_socket(wanted, socket, *_):
        poll.register(socket, _EVENTS[wanted]) if wanted in _EVENTS else poll.unregister(socket)

    multi.setopt(pycurl.M_SOCKETFUNCTION, on_socket)
    multi.setopt(pycurl.M_MAXCONNECTS, at_once)
    while waiting or bodies:
        while waiting and len(bodies) < at_once:
            handle = pycurl.Curl()
            bodies[handle] = []
            own = {pycurl.URL: waiting.pop(), pycurl.WRITEFUNCTION: bodies[handle].append}
            for option, value in {pycurl.PROXY: "", pycurl.TIMEOUT: 30, **own, **options}.items():
                handle.setopt(option, value)
            multi.add_handle(handle)
        for socket, _ in poll.poll(max(0, multi.timeout())):
            multi.socket_action(socket, 0)
        multi.socket_action(pycurl.SOCKET_TIMEOUT, 0)
        _, ended, failed = multi.info_read()
        assert not failed, failed[0]
        for handle in ended:
            assert expected in b"".join(bodies.pop(handle))
            multi.remove_handle(handle)
            handle.close()
    seconds = time.perf_counter() - started
    multi.close()
    return seconds


def new_connections(authorities):
    """The options for a new connection and a full, verified handshake each time, as a probe makes."""
    return {
        pycurl.FRESH_CONNECT: 1,
        pycurl.FORBID_REUSE: 1,
        pycurl.SSL_SESSIONID_CACHE: 0,
        pycurl.CAINFO: str(authorities),
        pycurl.CAPATH: None,
    }
