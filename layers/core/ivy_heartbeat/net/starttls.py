"""Asks an SMTP server to switch a connection to TLS."""

import re

from ivy_heartbeat.net.sockets import Stream

_MAX_REPLY_BYTES = 64_000
_LAST_LINE = re.compile(
    rb"^(?!\d{3}-)(.*)\n", re.M
)  # the earlier lines of a reply have a dash after their code
_STEPS = (
    (b"", b"220", "greeting"),
    (b"EHLO localhost\r\n", b"250", "EHLO"),
    (b"STARTTLS\r\n", b"220", "STARTTLS"),
)


def ask_for_tls(stream: Stream) -> str | None:
    """Talks up to where the TLS handshake begins. If the server refuses, names the step. Raises `OSError`."""
    for command, code, step in _STEPS:
        stream.send(command)
        if not _last_line(stream).startswith(code):
            return step
    return None


def _last_line(stream: Stream) -> bytes:
    reply = b""
    while len(reply) < _MAX_REPLY_BYTES and (piece := stream.receive()):
        reply += piece
        if b"\n" in piece and (found := _LAST_LINE.search(reply)):
            return found[1]
    return b""
