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

# Processes start one at a time: starting takes seven file descriptors, while a running one holds two.
_starting = threading.Lock()
# How soon an exit is noticed while a child that was left behind keeps the pipes open.
_POLL_SECONDS = 0.05
_READ_BYTES = 64 * 1024


class Ended(NamedTuple):
    status: int | None  # None at the deadline; minus the signal's number if one ended it
    stdout: bytes
    stderr: bytes


def run(
    arguments: list[str], folder: Path, environ: Mapping[str, str], deadline: Deadline, keep: int
) -> Ended:
    """Runs the command, and kills its process group at the deadline. Keeps `keep` bytes of each output."""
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

    def kill_group() -> None:
        if process.returncode is None:  # once it has been waited for, another process may get its id
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)

    with process, deadline.stopping(kill_group):
        try:
            stdout, stderr = _collect(process, deadline, keep)
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(deadline.remaining())
        finally:
            kill_group()
    timed_out = process.returncode == -signal.SIGKILL and not deadline.remaining()
    return Ended(None if timed_out else process.returncode, bytes(stdout), bytes(stderr))


def _collect(
    process: "subprocess.Popen[bytes]", deadline: Deadline, keep: int
) -> tuple[bytearray, bytearray]:
    """Reads standard output and standard error until the process exits or the deadline passes."""
    assert process.stdout and process.stderr
    outputs = bytearray(), bytearray()
    with selectors.PollSelector() as pipes:  # poll needs no descriptor, and has no limit on their numbers
        pipes.register(process.stdout, selectors.EVENT_READ, outputs[0])
        pipes.register(process.stderr, selectors.EVENT_READ, outputs[1])
        while pipes.get_map() and deadline.remaining():
            exited = process.poll() is not None
            kept_more = False
            for pipe, _ in pipes.select(0 if exited else min(_POLL_SECONDS, deadline.remaining())):
                piece = os.read(pipe.fd, _READ_BYTES)
                if not piece:
                    pipes.unregister(pipe.fileobj)
                elif room := keep - len(pipe.data):
                    pipe.data.extend(piece[:room])
                    kept_more = True
            if exited and not kept_more:
                break
    return outputs
