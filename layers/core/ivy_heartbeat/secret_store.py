"""Reads secrets from the secret store, which is AWS's SSM Parameter Store."""

import functools
import logging
import threading
import time
from collections.abc import Callable
from typing import Any, NamedTuple

from ivy_heartbeat.model.errors import IvyError, aws_cause, raise_if_out_of_resources
from ivy_heartbeat.net.deadline import Deadline

_CACHE_SECONDS = 20
_SECRETS_MANAGER = "/aws/reference/secretsmanager/"  # SSM refuses to read these without decryption

logger = logging.getLogger(__name__)


class UnresolvedReference(IvyError):
    """The value of a ${...} reference cannot be read."""


class SecretNotSet(UnresolvedReference):
    """The variable or parameter is known not to exist. A store that fails to answer is not this."""


class _Known(NamedTuple):
    value: str
    version: object  # None if SSM gives the value without KMS, or only with it
    confirmed_at: float


class SecretStore:
    """Reads one parameter at a time and caches it briefly, because SSM allows only 40 reads a second.

    Decrypting is a KMS request, which costs money. So a SecureString that is already known is read without
    decryption, and decrypted again only if it has changed.
    """

    def __init__(self, aws: Callable[[str], Any]) -> None:
        self._aws = aws
        self._one_at_a_time = threading.Lock()
        self._values: dict[str, _Known] = {}  # by path
        self._failures: dict[str, tuple[float, str]] = {}  # by path, each with its time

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
        known = self._values.get(path)
        return known.value if known and time.monotonic() - known.confirmed_at <= _CACHE_SECONDS else None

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
        known = self._values.get(path)
        try:
            if not (known and known.version and known.version == _version(client.get_parameter(Name=path))):
                reply = client.get_parameter(Name=path, WithDecryption=True)
                version = None if path.startswith(_SECRETS_MANAGER) else _version(reply)
                known = _Known(str(reply["Parameter"]["Value"]), version, 0)
        except (BotoCoreError, ClientError) as error:
            raise_if_out_of_resources(error)
            self._failures[path] = (time.monotonic(), aws_cause(error))
            raise _unreadable(path, aws_cause(error)) from None
        self._values[path] = known._replace(confirmed_at=time.monotonic())
        return known.value


shared_store = functools.lru_cache(maxsize=1)(SecretStore)


def _version(reply: dict[str, Any]) -> object:
    """What changes with a SecureString's value. One that is deleted and made again starts at version 1."""
    parameter = reply["Parameter"]
    is_encrypted = parameter.get("Type") == "SecureString"
    return (parameter.get("Version"), parameter.get("LastModifiedDate")) if is_encrypted else None


def _unreadable(path: str, cause: str) -> UnresolvedReference:
    message = f"cannot read the SSM parameter {path} ({cause})"
    if cause == "ParameterNotFound":
        return SecretNotSet(f"{message}. Create it as a SecureString")
    return UnresolvedReference(f"the secret store failed: {message}")
