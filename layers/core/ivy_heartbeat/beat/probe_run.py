"""Sends a probe's request without a thread of its own, and keeps the answer until it is assessed."""

import threading
from collections.abc import Callable
from contextlib import nullcontext
from tempfile import SpooledTemporaryFile

from ivy_heartbeat.checks.base import Probe
from ivy_heartbeat.model.record import replace
from ivy_heartbeat.model.result import Result
from ivy_heartbeat.net.deadline import Deadline
from ivy_heartbeat.net.errors import FetchError
from ivy_heartbeat.net.loop import Loop, loop_for
from ivy_heartbeat.net.messages import Response
from ivy_heartbeat.net.transfer import Outcome, Transfer

# Longer bodies are kept on disk and assessed one at a time, so that hundreds of them take little memory.
_SMALL_BODY_BYTES = 64_000
_one_large_body = threading.Lock()
_HELD_UP_SHARE = 0.25
# In a large beat a probe waits for its turn. Taken from a short timeout, that would have it time out through
# no fault of its server, and be sent again. This much fits the margins of a lease and of a Lambda.
_FREE_WAIT_SECONDS = 5


class ProbeRun:
    """`on_answer` is called once `assess` can be, usually on the HTTP loop's thread. It must not wait."""

    def __init__(self, probe: Probe, deadline: Deadline, on_answer: Callable[[], object]) -> None:
        self._probe = probe
        self._deadline = deadline
        self._on_answer = on_answer
        self._body = SpooledTemporaryFile(_SMALL_BODY_BYTES) if probe.needs_body else None  # noqa: SIM115
        self._loop: Loop | None = None
        self._outcome: Outcome | None = None

    @property
    def has_body(self) -> bool:
        """True if there is a body to assess, which may take long."""
        return self._body is not None and not isinstance(self._outcome, Exception)

    @property
    def was_held_up(self) -> bool:
        """True if this process may have caused much of the response time."""
        outcome = self._outcome
        return (
            isinstance(outcome, Response) and outcome.timings.held_up > _HELD_UP_SHARE * outcome.timings.total
        )

    def send(self) -> None:
        """Returns at once. Raises `OutOfResources` if the HTTP loop cannot start."""
        sink = self._body.write if self._body else len
        try:
            transfer = Transfer(self._probe.request, self._deadline, sink, self._answered)
        except FetchError as failure:
            self._answered(failure)
        else:
            transfer.free_wait_seconds = _FREE_WAIT_SECONDS
            self._loop = loop_for(transfer)
            self._loop.start(transfer)

    def interrupt(self) -> None:
        """Ends the request, after its deadline was ended early."""
        if self._outcome is None and self._loop is not None:
            self._loop.look_at_deadlines()

    def assess(self) -> Result:
        """Raises what the check raises, and any failure of the request that is not a `FetchError`."""
        outcome = self._outcome
        assert outcome is not None
        with self._body or nullcontext():
            if isinstance(outcome, FetchError):
                return self._probe.assess(outcome)
            if isinstance(outcome, Exception):
                raise outcome
            if self._body is None:
                return self._probe.assess(outcome)
            with _one_large_body if self._body.tell() > _SMALL_BODY_BYTES else nullcontext():
                self._body.seek(0)
                return self._probe.assess(replace(outcome, body=self._body.read()))

    def _answered(self, outcome: Outcome) -> None:
        self._outcome = outcome
        self._on_answer()
