"""What `doctor` says of one thing that it has looked at."""

from collections.abc import Iterator
from functools import partial
from typing import Literal, NamedTuple

# fault: checks or notices are being lost. warning: they may be. unknown: it was not looked at.
Level = Literal["ok", "warning", "fault", "unknown"]


class Diagnosis(NamedTuple):
    level: Level
    text: str
    remedy: str = ""


ok = partial(Diagnosis, "ok")
warning = partial(Diagnosis, "warning")
fault = partial(Diagnosis, "fault")
unknown = partial(Diagnosis, "unknown")


def or_ok(trouble: Iterator[Diagnosis], text: str) -> Iterator[Diagnosis]:
    """Yields the trouble or, if there is none, an `ok` with this text."""
    yield next(trouble, ok(text))
    yield from trouble
