"""A stored `http` config that is read without pydantic means what it means with it."""

import pytest

from ivy_heartbeat.beat.evaluate import plain_config
from ivy_heartbeat.checks.http import CHECK, PlainHttpConfig
from ivy_heartbeat.checks.http.config import HttpConfig
from ivy_heartbeat.model.checklist import Mark
from ivy_heartbeat.model.record import replace
from ivy_heartbeat.model.task import Overrides, Task, TaskDefinition, TaskState
from tests.servers.http import HttpServer, Reply

TYPED = {
    "url": [" HTTPS://example.org/a?b=1 "],
    "method": ["post", "GET"],
    "follow_redirects": ["no", True],
    "verify_tls": ["false"],
    "ca_file": ["ca.pem", None],
    "client_cert": ["me.pem"],
    "client_key": ["me.key"],
    "expect_status": ["200", 204, "2XX", "200-399", "200, 3xx", ["200"]],
    "expect_text": ["200", ""],
    "reject_text": ["down", ["a", "b"], []],
    "expect_regex": ["a+", ["a", "b"]],
    "reject_regex": ["b+"],
    "expect_json": ["status == 'ok'", ""],
    "max_response_ms": ["500"],
    "min_cert_days": ["0", 14],
}


def task_with(typed):
    definition = TaskDefinition(name="Site", type="http", config=HttpConfig.normalize(typed))
    return Task(definition, TaskState(name="Site", first_seen_at=0))


def test_the_plain_keys_are_all_but_the_secret_ones():
    plain = HttpConfig.model_fields.keys() - HttpConfig.keys_marked(Mark.SECRET)
    assert set(PlainHttpConfig.__struct_fields__) == plain == TYPED.keys()


@pytest.mark.parametrize("typed", [{}, *({key: value} for key in TYPED for value in TYPED[key])], ids=str)
def test_every_key_has_the_value_that_validation_gives(typed):
    plain = plain_config(CHECK, task_with(typed))
    assert {key: getattr(plain, key) for key in HttpConfig.model_fields} == dict(HttpConfig(**typed))


@pytest.mark.parametrize(
    "typed",
    [
        {"url": "${env:URL}"},
        {"headers": {"X-Key": "k"}},
        {"body": "x"},
        {"proxy": "http://proxy.example.org"},
    ],
)
def test_a_config_with_a_reference_or_a_secret_key_is_not_plain(typed):
    assert plain_config(CHECK, task_with(typed)) is None


def test_a_config_that_the_api_has_edited_is_not_plain():
    task = task_with({"url": "http://example.org"})
    edited = replace(task.state, overrides=Overrides(config={"expect_text": "up"}))
    assert plain_config(CHECK, replace(task, state=edited)) is None


def test_a_token_in_the_url_stays_out_of_the_result_when_the_server_repeats_it(world):
    with HttpServer({"/": Reply(302, headers={"Location": "/hunter2"}), "/hunter2": Reply()}) as server:
        result = world.evaluate("http", {"url": server.url("/?token=hunter2")})
    assert (result.status, result.details["finalUrl"]) == ("ok", server.url("/********"))
