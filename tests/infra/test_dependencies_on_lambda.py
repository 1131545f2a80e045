import json

import pytest

from tests.servers.http import Reply
from tests.world import markdown

SITES = [f"Site {number}" for number in range(30)]


@pytest.mark.parametrize("router_first", [True, False])
def test_a_router_and_thirty_sites_split_over_workers_give_one_alert_and_one_recovery(
    harness, site, router_first
):
    keys = {"type": "http", "url": site.url("/page"), "timeout_seconds": 120, "channels": ["ops"]}
    tasks = {"Router": keys} | dict.fromkeys(SITES, keys | {"depends_on": "Router"})
    harness.put_checklist(markdown(tasks, channels={"ops": {"webhook": site.url("/hook")}}))
    batches = [["Router"], SITES[:15], SITES[15:]]

    for status, event in ((503, {}), (200, {"force": True})):
        site.routes["/page"] = Reply(status)
        assert harness.invoke("BeatFunction", event)["queued"] == 31
        for names in batches if router_first else reversed(batches):
            body = json.dumps({"kind": "tasks", "tasks": names})
            assert not harness.deliver("CheckWorkerFunction", [body]).failed
            assert not harness.deliver("WorkerFunction", ['{"kind": "jobs", "queue": "channel:ops"}']).failed
        harness.pump()

    posts = [request.json() for request in site.requests if request.method == "POST"]
    assert [(each["kind"], each["check"]) for each in posts] == [("alert", "Router"), ("recovered", "Router")]
    assert not harness.board().jobs.waiting(10).items
