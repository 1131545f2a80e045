"""A default that cannot apply to a task is skipped, with the real check types."""

import pytest

from ivy_heartbeat.model.config import CheckConfig
from tests.servers.http import HttpServer, Reply


@pytest.fixture
def server():
    with HttpServer({"*": Reply()}) as server:
        yield server


def results(world, **options):
    return {each.claim.task.name: each.result for each in world.beat(**options).results}


def configs(world):
    world.tick()
    return {task.name: task.config for task in world.board.tasks.all()}


def problems(world):
    return [(each["name"], each["message"]) for each in world.cli_json("validate")["problems"]]


def test_min_cert_days_from_defaults_is_skipped_where_there_is_no_certificate(world, server, monkeypatch):
    monkeypatch.setenv("SITE", server.url())
    port = {"type": "tcp", "host": "127.0.0.1", "port": server.port}
    tasks = {
        "Plain": {"url": server.url()},
        "By reference": {"url": "${env:SITE}"},
        "Port": port,
        "Own": {"url": server.url(), "min_cert_days": 14},
        "Own on a port": port | {"min_cert_days": 14},
    }
    world.write(tasks, defaults={"type": "http", "min_cert_days": 14})
    statuses = {name: result.status for name, result in results(world).items()}
    assert statuses == dict.fromkeys(tasks, "ok") | {"Own": "error", "Own on a port": "error"}


@pytest.mark.parametrize(
    ("defaults", "own", "expected"),
    [
        ({"expect_text": "up", "max_response_ms": 9}, {"method": "head"}, {"max_response_ms", "method"}),
        ({"method": "HEAD"}, {"expect_json": "ok"}, {"expect_json"}),
        ({"method": "HEAD"}, {}, {"method"}),
    ],
)
def test_a_head_request_and_a_look_at_the_body_give_way_to_each_other(world, defaults, own, expected):
    world.write({"Site": {"type": "http", **own}}, defaults=defaults | {"enabled": False})
    assert (configs(world)["Site"].keys(), problems(world)) == (expected, [])


def test_a_default_that_contradicts_a_tasks_own_key_is_skipped(world):
    tasks = {
        "There": {},
        "Gone": {"expect_rcode": "NXDOMAIN"},
        "Mail": {"record": "MX", "expect_answer": "mx"},
    }
    defaults = {"type": "dns", "enabled": False, "host": "a.example", "expect_answer": "192.0.2.1"}
    world.write(tasks, defaults=defaults | {"max_response_ms": 50})
    stored = configs(world)
    assert problems(world) == []
    assert stored["There"]["expect_answer"] == ["192.0.2.1"]
    assert stored["Gone"] == {"host": "a.example", "expect_rcode": "NXDOMAIN", "max_response_ms": 50}


def test_so_is_one_that_a_task_gives_under_its_other_name(world):
    world.write(
        {"Mail": {"type": "email", "from_filter": "a@b.example"}}, defaults={"senders": "c@d.example"}
    )
    assert configs(world)["Mail"] == {"senders": ["a@b.example"]}


class Counting(CheckConfig):
    count: str = ""
    group: str = ""
    public: bool = False


def test_a_value_that_only_one_type_takes_goes_to_that_type_and_one_that_none_takes_stops_tasks(world):
    world.add_type("counting", None, Counting)
    tasks = {"Ping": {"type": "icmp", "host": "a.example"}, "Mine": {"type": "counting"}}
    world.write(tasks, defaults={"count": "many", "enabled": False})
    assert configs(world) == {"Ping": {"host": "a.example"}, "Mine": {"count": "many"}}
    world.write({"Ping": tasks["Ping"]}, defaults={"count": "many", "enabled": False})
    verdict = world.cli_json("validate")
    assert (verdict["taskCount"], verdict["problems"][0]["line"]) == (0, 3)


def test_a_key_of_a_type_that_no_task_has_is_only_a_warning(world):
    world.write({"Job": {"type": "ping"}}, defaults={"min_cert_days": 14})
    verdict = world.cli_json("validate")
    assert (verdict["problems"], len(verdict["warnings"])) == ([], 1)


def test_a_plug_in_keeps_its_own_keys_that_share_a_name_with_a_task_key(world):
    world.add_type("counting", None, Counting)
    world.write({"Mine": {"type": "counting", "group": "wheel"}}, defaults={"public": True, "enabled": False})
    assert configs(world)["Mine"] == {"group": "wheel", "public": True}
    definition = world.task("Mine").definition
    assert (definition.group, definition.public) == ("", False)


@pytest.mark.parametrize(("key", "meant"), [("host", "icmp"), ("Hostname", "icmp"), ("url", "http")])
def test_a_ping_task_with_a_target_stops_and_points_to_the_right_type(world, key, meant):
    world.write({"NAS": {"type": "ping", key: "nas.example"}})
    [(name, message)] = problems(world)
    assert (name, f"type: {meant}" in message, world.ran()) == ("NAS", True, [])
