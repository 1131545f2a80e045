"""`ivy-heartbeat serve` as a process of its own."""

import contextlib
import json
import os
import signal
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from tests.api.client import HttpClient
from tests.support import hear_signals


@dataclass
class Served:
    process: subprocess.Popen
    announced: dict
    api: HttpClient


@contextlib.contextmanager
def serve_process(folder, *options, **environment):
    """With `folder` as its home, on the checklist.md there. Standard error goes to serve.log."""
    command = [sys.executable, "-m", "ivy_heartbeat", "serve", "--port", "0", "--json", *options]
    environment = os.environ | {"HOME": str(folder), "IVY_CONFIG": str(folder / "checklist.md")} | environment
    with (
        (folder / "serve.log").open("w") as log,
        subprocess.Popen(
            command, env=environment, stdout=subprocess.PIPE, stderr=log, text=True, preexec_fn=hear_signals
        ) as process,
    ):
        try:
            announced = json.loads("".join(iter(lambda: process.stdout.readline() or "}\n", "}\n")) + "}")
            token = environment.get("IVY_API_TOKEN") or Path(announced["token"]).read_text().strip()
            yield Served(process, announced, HttpClient(announced["url"], token))
        finally:
            process.send_signal(signal.SIGTERM)
            try:
                process.wait(60)
            finally:
                process.kill()
