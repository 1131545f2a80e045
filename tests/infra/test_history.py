"""The history and the routes at the root, through API Gateway's stage and the built functions."""

import re

import urllib3

from tests.api.client import HEARTBEAT, HttpClient
from tests.world import markdown


def test_the_history_and_the_public_routes_work_on_a_stack(harness, site):
    def get(path, token=""):
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        return urllib3.request("GET", harness.api_url + path, headers=headers, retries=False, timeout=120)

    assert [get(path).status for path in ("/healthz", "/status", "/metrics")] == [503, 404, 401]
    shop = {"type": "http", "url": site.url("/down"), "public": True}
    harness.put_checklist(markdown({"Shop/é 9%": shop, "Private": {"type": "http", "url": site.url()}}))
    harness.beat()

    page = get("/status").data.decode()
    assert "Shop/é 9%" in page and "Private" not in page and "127.0.0.1" not in page
    assert get(re.search(r'href="/live(/static/status[^"]*)"', page)[1]).status == 200
    assert "Shop/é 9%: down" in get("/badge/Shop%2F%C3%A9%209%25.svg").data.decode()
    assert [get(path).status for path in ("/healthz", "/badge/Private.svg")] == [200, 404]

    token = harness.cli("token", "--read-only").stdout.strip()
    assert 'ivy_task_up{group="",task="Private"} 1.0' in get("/metrics", token).data.decode()
    api = HttpClient(harness.api_url, token)
    assert [each["check"] for each in api.get(f"{HEARTBEAT}/incidents")["incidents"]] == ["Shop/é 9%"]
    assert [each["uptimePercent"] for each in api.get(f"{HEARTBEAT}/uptime")["items"]] == [0, 100]
    assert len(api.get(f"{HEARTBEAT}/log", search="SHOP", since="1h")["entries"]) == 1
    api.send("POST", f"{HEARTBEAT}/beat").refusal(403)
