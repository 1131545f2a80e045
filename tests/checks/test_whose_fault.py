"""A fault of the secret store or of this process is never blamed on what is checked."""

import contextlib
import errno
import resource
from types import SimpleNamespace

import boto3
import pytest
from botocore.config import Config

from ivy_heartbeat.checks import Result
from ivy_heartbeat.system.secrets import shared_store
from tests.checks.ics import calendar
from tests.servers.http import HttpServer, Reply
from tests.support import free_port

PARAMETER = Reply(body={"Parameter": {"Value": "s3cret-value"}})


@pytest.fixture
def site():
    with HttpServer({"/": Reply()}) as server:
        server.routes["/hangs"] = server.stall
        yield server


@pytest.fixture
def ssm(world):
    """A server in SSM's place, asked by the real client."""
    with HttpServer() as server:
        config = Config(retries={"total_max_attempts": 1})
        client = boto3.Session().client("ssm", endpoint_url=server.url(), config=config)
        world.set_host(environ={}, on_lambda=True, ssm_prefix="/ivy/", aws=lambda service: client)
        yield server
    shared_store.cache_clear()


@pytest.mark.parametrize("fault", ["hangs", "throttles"])
@pytest.mark.parametrize("type", ["http", "custom", "email", "email with only the port in SSM"])
def test_a_failing_secret_store_is_named(world, ssm, site, type, fault):
    ssm.routes["/"] = ssm.stall if fault == "hangs" else Reply(400, {"__type": "ThrottlingException"})
    config = {
        "http": {"url": site.url(), "headers": {"X-Key": "${ssm:KEY}"}},
        "custom": {"command": "echo ${ssm:KEY}"},
        "email": {},
    }.get(type, {"imap_host": "127.0.0.1", "imap_user": "ada", "imap_pass": "s3cret"})
    result = world.evaluate(type.split()[0], config, timeout_ms=200 if fault == "hangs" else 30_000)
    assert result.status == "error"
    assert result.summary.startswith("the secret store failed: cannot read the SSM parameter /ivy/")
    assert ("no answer" if fault == "hangs" else "ThrottlingException") in result.summary


@pytest.mark.parametrize(("store_seconds", "blamed"), [(10, "the secret store"), (5, "the site")])
def test_a_timeout_is_the_fault_of_a_store_that_used_up_much_of_the_time(
    world, ssm, monkeypatch, store_seconds, blamed
):
    def time_out(config, context):
        context.secrets.resolve("${ssm:KEY}")
        context.deadline.expire()
        return Result.alert("the site did not answer")

    ssm.routes["/"] = PARAMETER
    clock = SimpleNamespace(monotonic=lambda: store_seconds * len(ssm.requests))
    monkeypatch.setattr("ivy_heartbeat.system.secrets.time", clock)
    world.add_type("late", time_out)
    result = world.evaluate("late", {}, timeout_ms=30_000)
    assert result.summary.startswith(blamed)
    assert result.status == ("alert" if blamed == "the site" else "error")


def test_a_timeout_is_the_sites_fault_when_the_secret_was_known_already(world, ssm, site):
    ssm.routes["/"] = PARAMETER
    headers = {"X-Key": "${ssm:KEY}"}
    assert world.evaluate("http", {"url": site.url(), "headers": headers}).status == "ok"
    ssm.routes["/"] = ssm.stall
    result = world.evaluate("http", {"url": site.url("/hangs"), "headers": headers}, timeout_ms=300)
    assert (result.status, result.causes) == ("alert", ("unreachable",))


@contextlib.contextmanager
def no_free_descriptors():
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    # The three standard streams use these up. At 0, `poll` would fail in the servers of other tests.
    resource.setrlimit(resource.RLIMIT_NOFILE, (3, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)


@pytest.mark.parametrize(
    "case",
    [
        "http",
        "http by name",
        "http with a secret file",
        "custom",
        "email",
        "calendar",
        "system_health",
        "tcp",
        "tcp by name",
        "dns",
        "dns by name",
        "icmp",
    ],
)
def test_running_out_of_file_descriptors_is_named(world, case):
    (world.folder / "a.ics").write_text(calendar())
    (world.folder / "key").write_text("s3cret")
    port = free_port()
    config = {
        "http": {"url": f"http://127.0.0.1:{port}/"},
        "http by name": {"url": f"http://localhost:{port}/"},
        "http with a secret file": {"url": f"http://127.0.0.1:{port}/", "body": "${file:key}"},
        "custom": {"command": "true"},
        "email": {"imap_host": "127.0.0.1", "imap_port": port, "imap_user": "ada", "imap_pass": "s3cret"},
        "calendar": {"source": "a.ics"},
        "system_health": {},
        "tcp": {"host": "127.0.0.1", "port": port},
        "tcp by name": {"host": "localhost", "port": port},
        "dns": {"host": "example.test", "server": f"127.0.0.1:{port}"},
        "dns by name": {"host": "example.test", "server": f"localhost:{port}"},
        "icmp": {"host": "127.0.0.1", "count": 1},
    }[case]
    world.evaluate(case.split()[0], config)  # so that everything is imported
    with no_free_descriptors():
        result = world.evaluate(case.split()[0], config)
    assert result.status == "error"
    assert result.summary.startswith("ivy-heartbeat has run out of file descriptors")


@pytest.mark.parametrize(
    "shortage", [OSError(errno.ENOMEM, "no memory"), RuntimeError("can't start new thread")]
)
def test_a_shortage_that_a_check_does_not_catch_is_named(world, shortage):
    def evaluate(config, context):
        raise ValueError("a library wrapped it") from shortage

    world.add_type("careless", evaluate)
    assert world.evaluate("careless", {}).summary.startswith("ivy-heartbeat has run out of ")
