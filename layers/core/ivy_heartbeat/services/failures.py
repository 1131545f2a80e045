"""Any failure of a request as an HTTP status and a message, for the API and the dashboard alike."""

import logging

from ivy_heartbeat.blackboard.table import Conflict
from ivy_heartbeat.model.errors import (
    InvalidInput,
    IvyError,
    NotFound,
    Refused,
    TooLarge,
    safe_text,
    safe_text_with_stack,
)
from ivy_heartbeat.model.text import one_line

logger = logging.getLogger(__name__)


class Unauthorized(IvyError):
    pass


class Forbidden(IvyError):
    pass


_STATUSES = {
    InvalidInput: 400,
    Unauthorized: 401,
    Forbidden: 403,
    NotFound: 404,
    Refused: 409,
    Conflict: 409,
    TooLarge: 413,
    IvyError: 503,
}


def status_and_message(error: Exception, route: str) -> tuple[int, str]:
    """Gives the reply for an error, and logs it unless it is the caller's fault.

    `route` is the route's template, since the real path may hold a ping's token.
    """
    status = next((status for kind, status in _STATUSES.items() if isinstance(error, kind)), 500)
    if status >= 500:
        logger.error("%s: %s", route, safe_text_with_stack(error))
    return status, one_line(safe_text(error), 1000) + (
        ". The server's log says where" if status == 500 else ""
    )
