"""How soon a critical alert reaches a webhook while another check of its beat hangs."""

import statistics
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

from tests.benchmarks.figures import Figure
from tests.servers.http import HttpServer, Reply
from tests.world import markdown


def seconds_until_alert():
    """From the start of the `check` process. The other check hangs until the alert has arrived."""
    alerted, times = threading.Event(), []

    def receive(_request):
        times.append(time.perf_counter())
        alerted.set()
        return Reply()

    routes = {"/hook": receive, "/down": Reply(503), "/hangs": lambda request: alerted.wait(60) and Reply()}
    with HttpServer(routes) as server, tempfile.TemporaryDirectory() as folder:
        tasks = {
            "Till": {"type": "http", "url": server.url("/down"), "severity": "critical", "channels": ["ops"]},
            "Hangs": {"type": "http", "url": server.url("/hangs")},
        }
        checklist = Path(folder, "checklist.md")
        checklist.write_text(markdown(tasks, channels={"ops": {"webhook": server.url("/hook")}}))
        arguments = ["check", "--config", checklist, "--db", Path(folder, "blackboard.db")]
        started = time.perf_counter()
        subprocess.run([sys.executable, "-m", "ivy_heartbeat", *arguments], check=True, capture_output=True)
    return times[0] - started


def measure():
    seconds = statistics.median(seconds_until_alert() for _ in range(3))
    return [Figure("A critical alert while another check hangs", seconds, "s", limit=5)]
