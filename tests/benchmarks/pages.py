"""The whole command-line process on pages that have not changed, beside urlwatch."""

import contextlib
import json
import os
import shutil
import statistics
import sys
import tempfile
from pathlib import Path

from ivy_heartbeat.net.deadline import Deadline
from ivy_heartbeat.net.fetch import Request, fetch
from tests.benchmarks.beat import DueChecks, Lab, listening
from tests.benchmarks.figures import Figure, interleaved_medians, run_process
from tests.support import free_port

RUNS = 5
SELECTOR = "header"  # a small part of the page, which spares urlwatch the most work
KINDS = (  # of `pages_server.py`, each with the most that we may take of urlwatch's time
    ("same", "200 unchanged pages of 150 KB", 0.5),
    ("etag", "The same, with ETags", 0.8),
    ("script", "The same, with a script that differs at each request", 1.0),
)


class Urlwatch:
    """Jobs with urlwatch's quickest filters, and a cache in which it has seen their pages."""

    def __init__(self, lab, url, count):
        self.folder = Path(tempfile.mkdtemp(dir=lab.folder))
        jobs = [
            {"url": f"{url}{n}", "filter": [{"css": SELECTOR}, {"html2text": "re"}]} for n in range(count)
        ]
        (self.folder / "urls").write_text("\n---\n".join(map(json.dumps, jobs)))
        assert self.run("cache").output.count("NEW: ") >= count

    def run(self, cache):
        files = {"urls": "urls", "config": "config", "hooks": "hooks.py", "cache": cache}
        options = [f"--{option}={self.folder / name}" for option, name in files.items()]
        environment = os.environ | {"HOME": str(self.folder), "no_proxy": "127.0.0.1"}
        return run_process([Path(sys.executable).with_name("urlwatch"), *options], env=environment)

    def seconds(self):
        shutil.copy(self.folder / "cache", self.folder / "copy")
        usage = self.run("copy")
        assert not usage.output, usage.output[:500]
        return usage.seconds


def due_watches(lab, url, count):
    return DueChecks(lab, url, count, url_key="page", type="watch", select=SELECTOR)


def measure():
    with contextlib.ExitStack() as stack:
        lab, port = Lab(stack), free_port()
        command = [sys.executable, "-I", Path(__file__).with_name("pages_server.py"), str(port)]
        site = f"http://{stack.enter_context(listening(command, port))}"

        def bodies_sent():
            return int(fetch(Request(f"{site}/bodies"), Deadline(10)).body)

        watches = {}
        for kind, name, limit in KINDS:
            ours = watches[kind] = due_watches(lab, f"{site}/{kind}/", 200)
            times = interleaved_medians(
                RUNS, ours=ours.seconds, peer=Urlwatch(lab, f"{site}/{kind}/", 200).seconds
            )
            yield Figure(name, times["ours"], "s", times["peer"], "urlwatch", limit)
        before = bodies_sent()
        watches["etag"].seconds()
        yield Figure("Bodies fetched of 200 pages with ETags", bodies_sent() - before, "bodies", limit=0)
        watches["same"].seconds(first_run=True)
        yield Figure(
            "200 pages, peak memory", max(each.peak_mb for each in watches.values()), "MB", limit=200
        )
        many = due_watches(lab, f"{site}/same/", 2000)
        few, seconds = (
            statistics.median(each.seconds() for _ in range(3)) for each in (watches["same"], many)
        )
        yield Figure("2,000 unchanged pages", seconds, "s", few, "200 of them", 11)
        yield Figure("2,000 unchanged pages, peak memory", many.peak_mb, "MB", limit=200)
