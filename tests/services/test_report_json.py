import json

from ivy_heartbeat.app.operations.report_json import lambda_reply
from ivy_heartbeat.model.result import Result


def test_a_lambda_reply_is_cut_to_fit_and_keeps_the_trouble(world):
    def wordy(config, context):
        return Result("alert" if context.task.name == "499" else "ok", "done", {"lines": ["x" * 1500] * 10})

    world.add_type("wordy", wordy)
    world.write({str(number): {"type": "wordy"} for number in range(500)})
    reply = lambda_reply(world.runtime, world.tick())
    assert len(json.dumps(reply)) < 6_000_000
    assert (reply["checked"], reply["truncated"], reply["results"][-1]["status"]) == (500, True, "alert")


def test_only_a_dry_run_on_lambda_lists_the_tasks_that_are_not_due(world):
    world.write({"On": {"type": "custom", "command": "true"}, "Off": {"type": "custom", "enabled": False}})
    world.beat()
    idle, dry = (lambda_reply(world.runtime, world.tick(dry_run=dry_run)) for dry_run in (False, True))
    assert [(len(reply["dueResults"]), reply["skipped"], reply["disabled"]) for reply in (idle, dry)] == [
        (0, 1, 1),
        (2, 1, 1),
    ]
