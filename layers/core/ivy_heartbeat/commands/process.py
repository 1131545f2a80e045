"""Runs a process to its end or to the deadline, keeping only the start and the end of what it prints."""

import contextlib
import os
import select
import selectors
import signal
import subprocess
import threading
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct, field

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
    # The last bytes of each. Of a short output, they are the same as the first.
    stdout_end: bytes = b""
    stderr_end: bytes = b""


class _Output(Struct):
    start: bytearray = field(default_factory=bytearray)
    end: bytearray = field(default_factory=bytearray)


def run(
    arguments: list[str],
    folder: Path,
    environ: Mapping[str, str],
    deadline: Deadline,
    keep: int,
    *,
    stdin: bytes = b"",
    on_start: Callable[[int], object] = lambda group: None,
) -> Ended:
    """Runs the command, and kills its process group at the deadline. Keeps `keep` bytes of each output.

    `on_start` is given the id of the process group as soon as the command runs.
    """
    with _starting:
        if not deadline.remaining():
            return Ended(None, b"", b"")
        process = subprocess.Popen(
            arguments,
            cwd=folder,
            env=environ,
            stdin=subprocess.PIPE if stdin else subprocess.DEVNULL,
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
            on_start(process.pid)
            stdout, stderr = _collect(process, deadline, keep, stdin)
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(deadline.remaining())
        finally:
            kill_group()
    timed_out = process.returncode == -signal.SIGKILL and not deadline.remaining()
    status = None if timed_out else process.returncode
    return Ended(status, bytes(stdout.start), bytes(stderr.start), bytes(stdout.end), bytes(stderr.end))


def _collect(
    process: "subprocess.Popen[bytes]", deadline: Deadline, keep: int, stdin: bytes
) -> tuple[_Output, _Output]:
    """Writes standard input and reads both outputs, until the process exits or the deadline passes."""
    assert process.stdout and process.stderr
    outputs = _Output(), _Output()
    with selectors.PollSelector() as pipes:  # poll needs no descriptor, and has no limit on their numbers
        pipes.register(process.stdout, selectors.EVENT_READ, outputs[0])
        pipes.register(process.stderr, selectors.EVENT_READ, outputs[1])
        if process.stdin:
            pipes.register(process.stdin, selectors.EVENT_WRITE, bytearray(stdin))
        while pipes.get_map() and deadline.remaining():
            exited = process.poll() is not None
            kept_more = False
            for pipe, _ in pipes.select(0 if exited else min(_POLL_SECONDS, deadline.remaining())):
                if process.stdin and pipe.fileobj is process.stdin:
                    if _write_some(pipe.fd, pipe.data):
                        pipes.unregister(process.stdin)
                        process.stdin.close()
                    continue
                piece = os.read(pipe.fd, _READ_BYTES)
                if not piece:
                    pipes.unregister(pipe.fileobj)
                elif room := keep - len(pipe.data.start):
                    pipe.data.start.extend(piece[:room])
                    kept_more = True
                pipe.data.end.extend(piece)
                del pipe.data.end[:-keep]
            if exited and not kept_more:
                break
    return outputs


def _write_some(descriptor: int, unsent: bytearray) -> bool:
    """Writes as much as cannot block, and removes it from `unsent`. True when there is no more to write."""
    try:
        del unsent[: os.write(descriptor, unsent[: select.PIPE_BUF])]
    except BrokenPipeError:  # the command does not read its input
        return True
    return not unsent
