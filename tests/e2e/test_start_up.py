"""What most runs of `check` do loads none of the slow libraries."""

import subprocess
import sys

import pytest

from ivy_heartbeat import checks
from tests.servers.http import HttpServer, Reply

SLOW = {"pydantic", "yaml", "markdown_it", "boto3", "rich", "pycurl"}
SCRIPT = (
    "import atexit, sys; atexit.register(lambda: print(*sys.modules, file=sys.stderr));"
    "from ivy_heartbeat.__main__ import main; main()"
)


@pytest.mark.parametrize(
    ("options", "loaded", "said"),
    [
        ([], set(), "0 checked"),
        (["--dry-run"], set(), "0 would run"),
        (["--force"], {"pycurl"}, "1 checked, 0 alerts, 0 skipped"),
    ],
)
def test_a_known_checklist_of_plain_probes(world, options, loaded, said):
    def check(*options):
        command = [sys.executable, "-c", SCRIPT, "check", "--config", world.path, "--db", world.db, *options]
        return subprocess.run(command, capture_output=True, text=True, check=True)

    with HttpServer({"/": Reply()}) as site:
        world.write({"Site": {"type": "http", "url": site.url(), "expect_status": 200}})
        check()
        run = check(*options)
    assert said in run.stdout
    assert SLOW & set(run.stderr.split()) == loaded


def test_the_names_for_plug_ins_are_there_though_some_load_late():
    assert set(checks.__all__) <= set(dir(checks))
    assert all(getattr(checks, name) for name in checks.__all__)
    assert not hasattr(checks, "Missing")
