"""Runs a process to its end or to the deadline, keeping only the start of what it prints."""

import contextlib
import os
import selectors
import signal
import subprocess
import threading
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from ivy_heartbeat.net.deadline import Deadline

# Starting a process takes seven file descriptors for a moment; a running one holds two.
_starting = threading.Lock()
# How soon an exit is noticed while a child that was left behind keeps the pipes open.
_LOOK_SECONDS = 0.05
_READ_BYTES = 64 * 1024


class Ended(NamedTuple):
    status: int | None  # None at the deadline; minus the signal's number if one ended it
    stdout: bytes
    stderr: bytes


def run(
    arguments: list[str], folder: Path, environ: Mapping[str, str], deadline: Deadline, keep: int
) -> Ended:
    with _starting:
        if not deadline.remaining():
            return Ended(None, b"", b"")
        process = subprocess.Popen(
            arguments,
            cwd=folder,
            env=environ,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=True,
        )

    def end_group() -> None:
        if process.returncode is None:  # afterwards its id may be another's
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)

    with process, deadline.stopping(end_group):
        try:
            stdout, stderr = _collect(process, deadline, keep)
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(deadline.remaining())
        finally:
            end_group()
    timed_out = process.returncode == -signal.SIGKILL and not deadline.remaining()
    return Ended(None if timed_out else process.returncode, bytes(stdout), bytes(stderr))


def _collect(
    process: "subprocess.Popen[bytes]", deadline: Deadline, keep: int
) -> tuple[bytearray, bytearray]:
    assert process.stdout and process.stderr
    outputs = bytearray(), bytearray()
    with selectors.PollSelector() as pipes:  # takes no descriptor of its own, and any number of them
        pipes.register(process.stdout, selectors.EVENT_READ, outputs[0])
        pipes.register(process.stderr, selectors.EVENT_READ, outputs[1])
        while pipes.get_map() and deadline.remaining():
            exited = process.poll() is not None
            kept_more = False
            for pipe, _ in pipes.select(0 if exited else min(_LOOK_SECONDS, deadline.remaining())):
                piece = os.read(pipe.fd, _READ_BYTES)
                if not piece:
                    pipes.unregister(pipe.fileobj)
                elif room := keep - len(pipe.data):
                    pipe.data.extend(piece[:room])
                    kept_more = True
            if exited and not kept_more:
                break
    return outputs
