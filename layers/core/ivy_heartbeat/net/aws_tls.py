"""Lets boto3 clients share one TLS context, which reads the certificate authorities once.

botocore has urllib3 read the whole bundle for each new connection. That takes about 30 ms of processor time,
and a beat opens up to 32 connections to DynamoDB, which closes them when they have been idle for a minute.
"""

import functools
import logging
import ssl
import threading
from typing import Any

logger = logging.getLogger(__name__)


class SharedTlsContext:
    """It is the first client's own context, so what is trusted and how it is checked stay botocore's."""

    def __init__(self) -> None:
        self._context: ssl.SSLContext | None = None

    def give_to(self, client: Any) -> None:
        """Call it before the client's first request. botocore has no setting for this."""
        try:
            pool_options = client._endpoint.http_session._manager.connection_pool_kw
            self._context = self._context or _reading_once(pool_options["ssl_context"])
        except (AttributeError, KeyError):  # another version of botocore; it is only slower
            logger.debug("botocore keeps its TLS context elsewhere, so it is not shared")
        else:
            pool_options["ssl_context"] = self._context


def _reading_once(context: ssl.SSLContext) -> ssl.SSLContext:
    read, lock = functools.cache(context.load_verify_locations), threading.Lock()

    def read_once(*places: Any, **named_places: Any) -> None:
        with lock:  # the other connections wait for the first, and do not read beside it
            read(*places, **named_places)

    context.load_verify_locations = read_once  # type: ignore[method-assign]
    return context
