import contextlib
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from ivy_heartbeat.checks.icmp import CHECK, IcmpConfig
from ivy_heartbeat.model.config import Mark
from tests.servers.tcp import has_ipv6
from tests.support import require

NOW, LOST = [0], []


@contextlib.contextmanager
def own_network(folder, permission):
    """Gives a function that runs a check in a new network namespace."""
    ip = shutil.which("ip", path=f"{os.environ.get('PATH', '')}:/usr/sbin:/sbin")
    require(ip and shutil.which("unshare"), "ip or unshare is missing: apt-get install iproute2 util-linux")
    unshare = ["unshare", "--user", "--net", *([] if permission == "none" else ["--map-root-user"])]
    require(subprocess.run([*unshare, "true"]).returncode == 0, "this user may not make a network namespace")
    command = [
        *unshare,
        sys.executable,
        "-m",
        "tests.checks.icmp_network",
        folder,
        permission,
        ip,
    ]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, cwd=Path(__file__).parents[2], **pipes) as process:

        def ping(host="127.0.0.1", *, delays=None, timeout_ms=30_000, **config):
            case = {
                "config": {"host": host, **config},
                "delays": delays,
                "timeout_ms": timeout_ms,
            }
            print(json.dumps(case), file=process.stdin, flush=True)
            return SimpleNamespace(**json.loads(process.stdout.readline()))

        yield ping


@pytest.fixture(scope="module", params=["ping socket", "raw socket"])
def ping(request, tmp_path_factory):
    with own_network(tmp_path_factory.mktemp("icmp"), request.param) as ping:
        yield ping


def verdict(result):
    return (result.status, *result.causes)


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost", "::1"])
def test_a_host_that_answers_is_ok(ping, host):
    if host == "::1" and not has_ipv6():
        pytest.skip("this machine has no IPv6")
    result = ping(host, count=2)
    details = result.details
    assert (result.status, result.summary) == ("ok", f"2 of 2 pings answered in {details['responseMs']:g} ms")
    assert details["lossPercent"] == 0 and details["minMs"] <= details["responseMs"] <= details["maxMs"]


def test_loss_is_an_alert_only_over_the_limit(ping):
    assert verdict(ping(delays=[LOST, NOW], count=2, timeout_ms=1000)) == ("ok",)
    result = ping(delays=[NOW, LOST, LOST], timeout_ms=1000)
    assert verdict(result) == ("alert", "loss")
    assert result.summary == "2 of 3 pings lost (67%), over the limit of 50%"


def test_a_reply_that_comes_twice_hides_no_loss(ping):
    result = ping(delays=[[0, 0, 0], LOST], count=2, max_loss_percent="0%", timeout_ms=1000)
    assert (verdict(result), result.details["received"]) == (("alert", "loss"), 1)


def test_a_silent_host_is_an_alert_within_the_deadline(ping):
    result = ping(delays=[LOST] * 3, max_loss_percent=100, timeout_ms=500)
    assert (verdict(result), result.summary) == (("alert", "unreachable"), "127.0.0.1 did not answer 3 pings")


def test_late_replies_out_of_order_are_slow_and_not_lost(ping):
    result = ping(delays=[[0.4], [0.05]], count=2, max_loss_percent=0, max_response_ms=100)
    assert verdict(result) == ("alert", "slow") and result.details["maxMs"] >= 400


def test_no_route_is_an_alert_but_a_machine_without_ipv6_is_an_error(ping):
    """The namespace has no route at all, so nothing is sent."""
    assert verdict(ping("192.0.2.1")) == ("alert", "unreachable")
    result = ping("2001:db8::1")
    assert result.status == "error" and "this machine could not ask" in result.summary


def test_only_a_result_with_no_echo_at_all_is_marked_offline(ping):
    assert ping(delays=[LOST], count=1, timeout_ms=300).is_offline
    assert ping("192.0.2.1").is_offline  # the namespace has no route
    assert not ping(delays=[NOW, LOST, LOST], timeout_ms=1000).is_offline


def test_without_permission_it_is_an_error_that_says_what_to_do(tmp_path):
    with own_network(tmp_path, "none") as ping:
        result = ping()
    assert result.status == "error" and "ping_group_range" in result.summary and not result.is_offline


def test_on_lambda_it_is_an_error_and_push_warns_of_it(world):
    world.set_host(on_lambda=True)
    result = world.evaluate("icmp", {"host": "127.0.0.1"})
    assert result.status == "error" and "type: tcp" in result.summary
    assert CHECK.lambda_obstacles({"host": "example.org"}) == [result.summary]


def test_the_api_can_edit_only_the_limits():
    assert IcmpConfig.keys_marked(Mark.EDITABLE) == {"max_loss_percent", "max_response_ms"}
