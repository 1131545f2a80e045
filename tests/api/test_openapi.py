import re
import subprocess
import sys
from pathlib import Path

from ivy_heartbeat.app.api.openapi import document
from ivy_heartbeat.app.server import serving
from tests.api.client import TOKEN

CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
# Half of the requests name records that exist, so that they get past the 404.
CONFIG = """
[dictionaries.names]
values = ["Think", "a/b 9%", "Site"]
[dictionaries.ids]
values = ["purpose", "hierarchy"]
[dictionaries.tokens]
values = ["nightly"]
[dictionaries.signals]
values = ["start", "fail", "0"]
[parameters]
"path.name" = { dictionary = "names", probability = 0.5 }
"path.id" = { dictionary = "ids", probability = 0.5 }
"path.token" = { dictionary = "tokens", probability = 0.5 }
"path.signal" = { dictionary = "signals", probability = 0.5 }
"""


def test_generated_requests_get_no_server_error_and_no_reply_outside_the_document(world):
    tasks = {
        "Think": {"type": "reflective_task", "prompt": "Why?"},
        "a/b 9%": {"type": "ping", "token": "nightly", "cron": "0 2 * * *"},
        "Site": {"type": "http", "enabled": False},
    }
    world.write(tasks, sync={"path": "vault"})
    world.beat()
    (world.folder / "schemathesis.toml").write_text(CONFIG)
    with serving(world.runtime, TOKEN, tick=False) as url:
        command = [Path(sys.executable).with_name("schemathesis"), "run", f"{url}/api/v1/openapi.json"]
        command += ["--header", f"Authorization: Bearer {TOKEN}", "--checks", CHECKS, "--no-color"]
        command += ["--seed", "1", "--max-examples", "10", "--phases", "coverage,fuzzing"]
        command += [
            "--generation-database",
            "none",
            "--suppress-health-check",
            "all",
            "--request-timeout",
            "120",
        ]
        run = subprocess.run(command, cwd=world.folder, capture_output=True, text=True, check=False)
    print(run.stdout)
    assert run.returncode == 0, run.stderr
    assert {"task_edited", "knowledge_updated", "memory_added"} <= {event.type for event in world.events()}


def test_every_reference_in_the_document_leads_somewhere():
    named = set(re.findall(r"#/components/schemas/([\w.-]+)", str(document())))
    assert named == document()["components"]["schemas"].keys()


def test_the_manual_lists_every_route_of_the_brain():
    manual = (Path(__file__).parents[2] / "docs/api.md").read_text(encoding="utf-8")
    routes = [
        f"`{method.upper()} {path.removeprefix('/api/v1/brain')}`"
        for path, operations in document()["paths"].items()
        for method in operations
        if path.startswith("/api/v1/brain")
    ]
    assert [route for route in routes if route not in manual] == []
