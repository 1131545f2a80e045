"""Writes a notice to standard error or, on Lambda, to the log."""

import logging
import sys

from ivy_heartbeat.alerts.channels.base import NotDelivered, SendRequest
from ivy_heartbeat.model.text import one_line

_MAX_BYTES = 16_000

logger = logging.getLogger(__name__)


def send(request: SendRequest) -> None:
    message = request.message
    line = message.body(_MAX_BYTES)
    if message.notices[0].kind == "message":
        line = one_line(f"{message.title}: {line}", _MAX_BYTES)
    if request.host.on_lambda:
        logger.warning("%s", line)
        return
    try:
        sys.stderr.write(f"{line}\n")
        sys.stderr.flush()
    except OSError as error:
        raise NotDelivered(f"cannot write to standard error: {error.strerror}") from None
