"""Ends a command if this process dies while the command runs."""

import subprocess
from typing import Self

# The second `read` returns only when the pipe closes, which the system does however its writer ends.
_SCRIPT = 'read group || exit; read nothing; kill -s KILL -- "-$group"'


class Watchdog:
    """A small process that kills a process group if this process dies inside the `with` block.

    A command runs in a session of its own, so it would otherwise live on with nothing to enforce its timeout.
    """

    def __init__(self) -> None:
        self.is_watching = False

    def __enter__(self) -> Self:
        self._process = subprocess.Popen(
            ["/bin/sh", "-c", _SCRIPT],
            bufsize=0,
            env={},
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,  # so that Ctrl-C does not reach it
        )
        return self

    def watch(self, group: int) -> None:
        assert self._process.stdin
        self.is_watching = True
        self._process.stdin.write(b"%d\n" % group)

    def __exit__(self, *_: object) -> None:
        with self._process:
            self._process.kill()
