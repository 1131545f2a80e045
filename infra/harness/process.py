"""A server process on loopback."""

import contextlib
import socket
import subprocess
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

import psutil

HOST = "127.0.0.1"
_START_SECONDS = 120


class HarnessError(Exception):
    pass


def free_ports(count: int) -> list[int]:
    with contextlib.ExitStack() as stack:
        return [stack.enter_context(socket.create_server((HOST, 0))).getsockname()[1] for _ in range(count)]


class Server:
    def __init__(
        self, command: Sequence[object], port: int, *, folder: Path, environ: Mapping[str, str], log: Path
    ) -> None:
        self.url = f"http://{HOST}:{port}"
        with log.open("ab") as output:
            self._process = subprocess.Popen(
                [str(part) for part in command],
                cwd=folder,
                env=environ,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
            )
        give_up_at = time.monotonic() + _START_SECONDS
        while not _listens(port):
            if self._process.poll() is not None or time.monotonic() > give_up_at:
                self.stop()
                raise HarnessError(f"{command[0]} did not start:\n{log.read_text(errors='replace')[-2000:]}")
            time.sleep(0.02)

    def stop(self) -> None:
        """Kills it and all that it started. All are suspended first, so that none logs the end of another."""
        if self._process.poll() is None:
            server = psutil.Process(self._process.pid)
            processes = [server, *server.children(recursive=True)]
            for action in (psutil.Process.suspend, psutil.Process.kill):
                for process in processes:
                    with contextlib.suppress(psutil.NoSuchProcess):
                        action(process)
        self._process.wait()


def _listens(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0
