"""Reads secrets from the secret store, which is AWS's SSM Parameter Store."""

import functools
import logging
import threading
import time
from collections.abc import Callable
from typing import Any

from ivy_heartbeat.model.errors import IvyError, aws_cause, raise_if_out_of_resources
from ivy_heartbeat.net.deadline import Deadline

_CACHE_SECONDS = 20

logger = logging.getLogger(__name__)


class UnresolvedReference(IvyError):
    """The value of a ${...} reference cannot be read."""


class SecretNotSet(UnresolvedReference):
    """The variable or parameter is known not to exist. A store that fails to answer is not this."""


class SecretStore:
    """Reads one parameter at a time and caches it briefly, because SSM allows only 40 reads a second."""

    def __init__(self, aws: Callable[[str], Any]) -> None:
        self._aws = aws
        self._one_at_a_time = threading.Lock()
        # By path, each with the time at which it was learned.
        self._values: dict[str, tuple[float, str]] = {}
        self._failures: dict[str, tuple[float, str]] = {}

    def read(self, path: str, deadline: Deadline | None) -> str:
        """Gives the parameter's value, or raises `UnresolvedReference`, at the deadline at the latest."""
        if (value := self._cached(path)) is not None:
            return value
        if deadline is None:
            return self._read_in_turn(path, None)
        try:
            return deadline.run(lambda: self._read_in_turn(path, deadline))
        except TimeoutError:
            raise _unreadable(path, f"no answer within {deadline.seconds:g} s") from None

    def _cached(self, path: str) -> str | None:
        read_at, value = self._values.get(path, (0.0, None))
        return value if time.monotonic() - read_at <= _CACHE_SECONDS else None

    def _read_in_turn(self, path: str, deadline: Deadline | None) -> str:
        asked_at = time.monotonic()
        with self._one_at_a_time:
            if (value := self._cached(path)) is not None:
                return value
            # Callers that waited for a read share its failure, so that a throttled store is not asked again.
            if path in self._failures and self._failures[path][0] > asked_at:
                raise _unreadable(path, self._failures[path][1])
            if deadline and not deadline.remaining():
                raise TimeoutError
            return self._fetch(path)

    def _fetch(self, path: str) -> str:
        client = self._aws("ssm")  # first, because it imports botocore under a lock
        from botocore.exceptions import BotoCoreError, ClientError

        logger.debug("reading the SSM parameter %s", path)
        try:
            value = str(client.get_parameter(Name=path, WithDecryption=True)["Parameter"]["Value"])
        except (BotoCoreError, ClientError) as error:
            raise_if_out_of_resources(error)
            self._failures[path] = (time.monotonic(), aws_cause(error))
            raise _unreadable(path, aws_cause(error)) from None
        self._values[path] = (time.monotonic(), value)
        return value


shared_store = functools.lru_cache(maxsize=1)(SecretStore)


def _unreadable(path: str, cause: str) -> UnresolvedReference:
    message = f"cannot read the SSM parameter {path} ({cause})"
    if cause == "ParameterNotFound":
        return SecretNotSet(f"{message}. Create it as a SecureString")
    return UnresolvedReference(f"the secret store failed: {message}")
