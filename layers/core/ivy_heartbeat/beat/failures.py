"""Collects what goes wrong with a tick itself, so that one failed step does not stop the others."""

import contextlib
import logging
from collections.abc import Iterable, Iterator

from ivy_heartbeat.blackboard.table import StoreUnavailable
from ivy_heartbeat.model.errors import IvyError

logger = logging.getLogger(__name__)


class Failures:
    def __init__(self) -> None:
        self.errors: list[Exception] = []

    def add(self, errors: Iterable[Exception]) -> None:
        self.errors += errors

    @contextlib.contextmanager
    def contained(self) -> Iterator[None]:
        """Notes an error and goes on. A full or locked store is raised: every later step would fail too."""
        try:
            yield
        except StoreUnavailable:
            raise
        except Exception as error:
            if not isinstance(error, IvyError):
                logger.exception("a step of the tick failed")
            self.errors.append(error)
