"""What `doctor` looks at, and what it says."""

from collections.abc import Mapping
from typing import Literal, NamedTuple

from ivy_heartbeat.beat.runtime import Runtime
from ivy_heartbeat.model.record import Frozen

# fault: checks or notices are being lost. warning: they may be. unknown: it was not looked at.
Level = Literal["ok", "warning", "fault", "unknown"]


class Installation(Frozen, kw_only=True):
    runtime: Runtime
    db: str
    stack: str = ""  # its name; empty on a laptop
    outputs: Mapping[str, str]  # of the stack
    may_ask_model: bool = False


class Diagnosis(NamedTuple):
    level: Level
    text: str
    remedy: str = ""


def ok(text: str) -> Diagnosis:
    return Diagnosis("ok", text)


def warning(text: str, remedy: str) -> Diagnosis:
    return Diagnosis("warning", text, remedy)


def fault(text: str, remedy: str) -> Diagnosis:
    return Diagnosis("fault", text, remedy)


def unknown(text: str, remedy: str) -> Diagnosis:
    return Diagnosis("unknown", text, remedy)
