import re
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from ivy_heartbeat.app.api import openapi
from ivy_heartbeat.app.api.app import Resolver
from ivy_heartbeat.app.api.schemas import Done, Served, new_router
from ivy_heartbeat.app.operations.access import StackToken, token_in_file
from ivy_heartbeat.blackboard.table import BlackboardError
from ivy_heartbeat.model.errors import IvyError
from tests.api.client import HEARTBEAT, TOKEN, EventClient

_resolver = Resolver(openapi.all_routers())
ROUTES = [
    (route.method, re.sub(r"<\w+>", "1", route.path.removeprefix("/api/v1")))
    for route in _resolver._static_routes + _resolver._dynamic_routes
]
WRONG = [
    "",
    "Bearer",
    "Bearer ",
    TOKEN,
    f"Basic {TOKEN}",
    f"Bearer {TOKEN}x",
    f"Bearer {TOKEN[:-1]}",
    "Bearer é",
]


def test_every_route_but_ping_is_closed_without_the_token(world, api):
    closed = [(method, path) for method, path in ROUTES if not path.startswith("/ping/")]
    assert len(closed) >= 20
    assert len(ROUTES) == sum(map(len, openapi.document()["paths"].values()))
    for method, path in closed:
        for headers in [{}, *({"Authorization": wrong} for wrong in WRONG)]:
            answer = api.send(method, path, {"enabled": False}, headers=headers)
            answer.refusal(401)
            assert answer.headers["WWW-Authenticate"] == "Bearer"
        assert api.send(method, path).status != 401
    assert not world.message_queue.messages[1:]  # only the one beat that was asked for with the token


def test_with_no_token_set_nothing_is_served(world):
    api = EventClient(world.runtime, token=lambda: "")
    for method, path in ROUTES:
        assert api.send(method, path, headers={"Authorization": "Bearer "}).status == 401


def test_a_new_route_is_closed_without_saying_so(world):
    router = new_router()

    @router.get("/pingpong")
    def pingpong() -> Done:
        return Done(message="pong")

    api = EventClient(world.runtime, served=[router])
    api.send("GET", "/pingpong", headers={}).refusal(401)
    assert api.get("/pingpong") == {"message": "pong"}


@pytest.mark.parametrize("path", ["/ping/../brain/knowledge", "/ping/%2E%2E%2Fbrain%2Fknowledge", "/ping/"])
def test_the_open_path_leads_to_no_other_route(api, path):
    api.send("GET", path, headers={}).refusal(404)


def test_the_header_and_its_scheme_may_come_in_any_letter_case(api):
    assert api.send("GET", f"{HEARTBEAT}/status", headers={"authorization": f"bearer  {TOKEN}"}).status == 200


def test_a_custom_domains_base_path_is_ignored(api):
    event = {"httpMethod": "GET", "path": f"/ivy/api/v1{HEARTBEAT}/status"}
    assert api.api(event)["statusCode"] == 401
    assert api.api(event | {"headers": {"Authorization": f"Bearer {TOKEN}"}})["statusCode"] == 200


def test_the_token_file_is_made_once_and_for_its_owner_alone(tmp_path):
    path = tmp_path / "new" / "token"
    with ThreadPoolExecutor() as pool:
        (token,) = set(pool.map(token_in_file, [path] * 8))
    assert len(token) >= 43
    assert (list(path.parent.iterdir()), path.stat().st_mode & 0o777) == ([path], 0o600)


def test_a_token_file_that_a_person_saved_is_read_and_closed_to_others(tmp_path):
    path = tmp_path / "token"
    path.write_bytes(b"\xef\xbb\xbfmy-own-token\r\n")
    path.chmod(0o644)
    assert (token_in_file(path), path.stat().st_mode & 0o777) == ("my-own-token", 0o600)
    path.write_text("\n")
    with pytest.raises(IvyError, match="is empty"):
        token_in_file(path)


def test_a_stacks_replaced_token_takes_over_within_five_minutes(world, aws):
    secret = aws("secretsmanager").create_secret(Name="token", SecretString="old")["ARN"]
    token = StackToken(world.runtime, "", secret)
    assert token() == "old"
    aws("secretsmanager").put_secret_value(SecretId=secret, SecretString="new")
    assert token() == "old"
    world.clock.advance("5m")
    assert token() == "new"
    assert StackToken(world.runtime, "given", secret)() == "given"


def test_a_token_that_cannot_be_read_closes_the_api_but_loses_no_ping(world, aws):
    world.write({"Backup": {"type": "ping", "token": "nightly"}})
    world.beat()
    api = EventClient(world.runtime, token=StackToken(world.runtime, "", "deleted"))
    assert "Secrets Manager" in api.send("GET", f"{HEARTBEAT}/status").refusal(503)
    assert api.send("GET", "/ping/nightly", headers={}).text == "OK"


@pytest.mark.parametrize(("failure", "status"), [(BlackboardError("the disk is full"), 503), (KeyError, 500)])
def test_a_failure_is_logged_by_its_route_and_not_by_its_path(
    world, api, monkeypatch, caplog, failure, status
):
    token = "nightly-7f3a9c"

    def fail(token_hash):
        raise failure(token) if failure is KeyError else failure

    monkeypatch.setattr(world.board.tasks, "names_with_token", fail)
    refusal = api.send("GET", f"/ping/{token}").refusal(status)
    assert "GET /api/v1/ping/{token}" in caplog.text
    assert token not in caplog.text + refusal


def test_requests_in_flight_together_neither_wait_for_each_other_nor_mix(world):
    router, all_inside = new_router(), threading.Barrier(8)

    @router.post("/echo/<name>")
    def echo(runtime: Served, name: str, body: Done, word: str) -> Done:
        all_inside.wait(60)
        return Done(message=f"{name} {body.message} {word}")

    api = EventClient(world.runtime, served=[router])
    with ThreadPoolExecutor(8) as pool:
        answers = pool.map(lambda n: api.send("POST", f"/echo/{n}", {"message": str(n)}, word=n), range(400))
        assert [answer.json["message"] for answer in answers] == [f"{n} {n} {n}" for n in range(400)]
