"""A query parameter is used or refused, never dropped."""

import re

import pytest

from ivy_heartbeat.app.server import serving
from tests.api.client import HEARTBEAT, TOKEN, HttpClient
from tests.dashboard.test_forms import HUGE

LOG = f"{HEARTBEAT}/log"


@pytest.mark.parametrize("typed", ["checkname", "check_name", "CheckName"])
def test_a_misspelt_parameter_is_refused_with_the_right_one(api, typed):
    message = api.send("GET", LOG, **{typed: "x"}).refusal(400)
    assert message == f"unknown query parameter '{typed}'. Did you mean 'checkName'?"


def test_a_parameter_like_no_other_is_refused_with_those_that_exist(api):
    assert "checkName, group, status, search, since, until, limit, cursor" in api.send(
        "GET", LOG, zzz=""
    ).refusal(400)
    assert "takes none" in api.send("GET", f"{HEARTBEAT}/prompt", zzz="1").refusal(400)
    api.send("GET", "/no/such/route", zzz="1").refusal(404)


def test_every_route_refuses_an_unknown_parameter_and_changes_nothing(world, api):
    bodies = {
        "/brain/knowledge": {"topic": "a", "content": "b"},
        "/brain/knowledge/x": {"content": "b"},
        "/brain/memories": {"type": "semantic", "content": "b"},
        "/brain/heartbeat/tasks/x": {"enabled": False},
        "/personas/x/messages": {"role": "human", "content": "b"},
    }
    routes = {
        path: methods for path, methods in api.get("/openapi.json")["paths"].items() if "/ping/" not in path
    }
    assert len(routes) > 20
    for template, methods in routes.items():
        path = re.sub("{.*?}", "x", template).removeprefix("/api/v1")
        for method, operation in methods.items():
            body = bodies.get(path, {"name": "a"}) if "requestBody" in operation else None
            assert "'zzz'" in api.send(method.upper(), path, body, zzz="1").refusal(400), (method, path)
    assert (list(world.board.table.scan()), world.message_queue.messages) == ([], [])


def test_a_parameter_with_two_values_is_refused_on_lambda_and_under_serve(world, api):
    with serving(world.runtime, TOKEN, tick=False) as url:
        for client in (api, HttpClient(url)):
            message = client.send("GET", LOG, checkName=["A", "B"]).refusal(400)
            assert "'checkName' is given more than once" in message
            assert client.get(LOG, checkName=["A, B", "A, B"])["entries"] == []


def test_a_ping_counts_whatever_its_query(world, api):
    token = "0123456789abcdef0123456789abcdef"
    world.write({"Backup": {"type": "ping", "token": token, "interval": "1d"}})
    world.beat()
    answer = api.send("GET", f"/ping/{token}/fail", headers={}, rid=["1", "2"], msg="OK")
    assert (answer.status, answer.text) == (200, "OK")
    world.work()
    world.beat()
    assert api.task("Backup")["lastStatus"] == "alert"


@pytest.mark.parametrize("huge", [*HUGE, 10**13, 10**30, -(10**30), 1e308], ids=lambda value: str(value)[:30])
def test_no_parameter_or_field_answers_a_huge_number_with_a_500(world, api, huge):
    world.write({"Job": {"type": "log_anomalies"}}, timezone="Pacific/Kiritimati")
    world.beat()
    document, failed = api.get("/openapi.json"), []
    valid = {"message": "a", "name": "a", "topic": "a", "content": "a", "type": "semantic", "role": "human"}
    for template, methods in document["paths"].items():
        path = re.sub("{.*?}", "Job", template).removeprefix("/api/v1")
        for method, operation in methods.items():
            names = [each["name"] for each in operation.get("parameters", []) if each["in"] == "query"]
            requests = [(None, {name: huge}) for name in names]
            for model in re.findall(r"schemas/(\w+)", str(operation.get("requestBody"))):
                schema = document["components"]["schemas"][model]
                body = {name: valid.get(name, "a") for name in schema.get("required", [])}
                requests += [(body | {name: huge}, {}) for name in schema["properties"]]
            for body, query in requests:
                if api.send(method.upper(), path, body, **query).status >= 500:
                    failed.append((method, path, [*(body or query)]))
    assert failed == []
