import json

import pytest

from infra.harness.emulator import FunctionError
from tests.world import markdown

LEAKY_HANDLER = """
import logging, warnings
from ivy_heartbeat.app.lambda_handler import lambda_handler

@lambda_handler
def handler(event, context):
    logging.getLogger("ivy_heartbeat.beat").info("ours")
    logging.getLogger("urllib3.connectionpool").warning("retrying %s", event["token"])
    logging.error(event["token"])
    warnings.warn(event["token"])
    raise KeyError(event["token"])
"""


def test_logs_hold_our_own_lines_but_no_event_no_library_s_line_and_no_foreign_error_text(harness, tmp_path):
    (tmp_path / "app.py").write_text(LEAKY_HANDLER)
    function = harness.function("BeatFunction", code=tmp_path)
    try:
        with pytest.raises(FunctionError, match=r"^IvyError: unexpected KeyError$"):
            function.invoke({"token": "hunter2"})
    finally:
        function.stop()

    log = harness.logs("BeatFunction")
    ours, failure = [json.loads(line) for line in log.splitlines() if line.startswith("{")]
    assert (ours["message"], failure["message"]) == ("ours", "unexpected KeyError")
    assert "app.py" in "".join(failure["stack"])
    assert "hunter2" not in log


def test_a_laptop_s_blackboard_moves_to_a_stack_that_is_already_beating(harness, world, site, tmp_path):
    world.path.write_text(markdown({"Site": {"type": "http", "url": site.url()}}))
    world.beat()
    assert world.cli("backup", tmp_path / "ivy.jsonl").exit_code == 0
    harness.beat()

    assert harness.cli("push", "--config", world.path).returncode == 0
    assert harness.cli("restore", tmp_path / "ivy.jsonl", "--replace").returncode == 0

    assert [result["item"]["name"] for result in harness.beat()["results"]] == ["Site"]
    assert harness.board().pulse.get().beat_count == 2


def test_the_worker_finishes_its_scheduled_test_only_if_it_can_read_its_jobs(harness):
    (target,) = harness.template["WorkerTestRule"]["Properties"]["Targets"]
    assert harness.deliver("WorkerFunction", [target["Input"]]).failed == []
    assert [call.operation for call in harness.calls()] == ["dynamodb:Query"]

    harness.aws("dynamodb").delete_table(TableName=harness.outputs["TableName"])
    assert harness.deliver("WorkerFunction", [target["Input"]]).failed == [target["Input"]]
