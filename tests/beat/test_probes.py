"""Probes have no thread each, and are contained as other checks are.

Only a task that is meant to time out has a short timeout, so that a busy machine fails no test.
"""

import socket
import threading
import time

import pytest

from ivy_heartbeat.checks.base import CheckType, Probe
from ivy_heartbeat.model.config import CheckConfig
from ivy_heartbeat.model.record import replace
from ivy_heartbeat.model.result import Result
from ivy_heartbeat.net import loop
from ivy_heartbeat.net.deadline import Deadline
from ivy_heartbeat.net.loop import shared_loop
from ivy_heartbeat.net.messages import Request
from ivy_heartbeat.net.transfer import Transfer
from tests.servers.http import HttpServer, Reply
from tests.support import wait_until


@pytest.fixture
def site():
    with HttpServer({"/": Reply(body="fine")}) as server:
        yield server


def results(report):
    return {each.claim.task.name: each.result for each in report.results}


def http_tasks(count, url, **keys):
    return {f"Site {n}": {"type": "http", "url": url, "timeout_seconds": 60, **keys} for n in range(count)}


def add_probe(world, url, assess, **options):
    probe = Probe(Request(url), assess, **options)
    world.runtime.checks["probe"] = CheckType(CheckConfig, lambda *_: probe, is_probe=True)


def test_many_probes_wait_at_once_without_a_thread_each(world, site):
    def ours():
        return sum(thread.name == "background" for thread in threading.enumerate())

    before, meanwhile = ours(), []
    all_arrived = threading.Barrier(100, lambda: meanwhile.append(ours()), timeout=25)
    site.routes["/"] = lambda request: (all_arrived.wait(), Reply())[1]
    world.write(http_tasks(100, site.url()))
    assert [each.status for each in results(world.tick()).values()] == ["ok"] * 100
    assert meanwhile[0] - before <= 2  # the HTTP loop and the pause detector


def test_a_result_gives_the_time_of_each_phase(world):
    with HttpServer({"/": lambda request: threading.Event().wait(0.05) or Reply()}, tls=True) as server:
        url = server.url().replace("127.0.0.1", "localhost")
        details = world.evaluate("http", {"url": url, "verify_tls": "false"}).details
    phases = [details[key] for key in ("dnsMs", "connectMs", "tlsMs", "firstByteMs")]
    assert min(phases) >= 0 and phases[-1] >= 50
    assert sum(phases) <= details["responseMs"] + 3  # each is rounded


@pytest.mark.parametrize("needs_body", [False, True])
@pytest.mark.parametrize("assess", [lambda answer: 1 / 0, lambda answer: "fine"])
def test_an_assessment_that_raises_or_gives_nonsense_affects_its_own_task(world, site, assess, needs_body):
    add_probe(world, site.url(), assess, needs_body=needs_body)
    world.write({"Bad": {"type": "probe"}, **http_tasks(1, site.url())})
    assert {name: each.status for name, each in results(world.tick()).items()} == {
        "Bad": "error",
        "Site 0": "ok",
    }


def test_an_assessment_that_hangs_is_an_error_and_holds_up_no_other_probe(world, site):
    assessing = threading.Event()

    def evaluate(config, context):
        def hang_past_the_deadline(answer):
            assessing.set()
            context.deadline.expire()
            site.closing.wait()

        return Probe(Request(site.url()), hang_past_the_deadline, needs_body=True)

    world.runtime.checks["probe"] = CheckType(CheckConfig, evaluate, is_probe=True)
    site.routes["/later"] = lambda request: assessing.wait(60) and Reply(body="fine")
    later = http_tasks(1, site.url("/later"), expect_text="fine")
    world.write({"Hangs": {"type": "probe", "timeout_seconds": 60}, **later})
    ended = results(world.tick())
    assert (ended["Hangs"].status, ended["Hangs"].causes, ended["Site 0"].status) == (
        "error",
        ("timeout",),
        "ok",
    )


def test_a_slow_secret_holds_up_no_other_probe(world, site):
    class Waiting(dict):
        def __getitem__(self, name):
            if name == "KEY":
                wait_until(lambda: site.requests)
            return super().__getitem__(name)

    world.set_host(environ=Waiting(KEY="hunter2"))
    keyed = {"type": "http", "url": site.url(), "headers": {"X-Key": "${env:KEY}"}}
    world.write({"A": keyed, **http_tasks(1, site.url())})
    assert [each.status for each in results(world.tick()).values()] == ["ok", "ok"]
    assert [request.headers["X-Key"] for request in site.requests] == [None, "hunter2"]


def test_names_whose_lookup_hangs_hold_up_no_healthy_site(world, site, monkeypatch):
    def look_up(host, *_, **__):
        if host != b"healthy.invalid":
            site.closing.wait()
        return [(socket.AF_INET, socket.SOCK_STREAM, 0, "", ("127.0.0.1", 0))]

    monkeypatch.setattr(socket, "getaddrinfo", look_up)
    timeouts = {f"dead{n}": 1 for n in range(30)} | {"healthy": 60}
    world.write(
        {
            name: {"type": "http", "url": f"http://{name}.invalid:{site.port}/", "timeout_seconds": seconds}
            for name, seconds in timeouts.items()
        }
    )
    ended = results(world.tick())
    assert ended.pop("healthy").status == "ok"
    assert [each.causes for each in ended.values()] == [("unreachable",)] * 30


def test_every_check_of_a_server_whose_handshakes_hang_is_an_alert(world):
    with socket.create_server(("127.0.0.1", 0), backlog=256) as silent:
        url = f"https://127.0.0.1:{silent.getsockname()[1]}/"
        world.write(http_tasks(80, url, timeout_seconds=2, verify_tls=False))
        assert [each.causes for each in results(world.tick()).values()] == [("unreachable",)] * 80


def test_stopping_a_beat_closes_its_connections_and_records_no_alert(world):
    world.runtime = replace(world.runtime, stopping=threading.Event())
    with socket.create_server(("127.0.0.1", 0)) as listener:
        accepted = []
        threading.Thread(
            target=lambda: (accepted.append(listener.accept()[0]), world.runtime.stopping.set())
        ).start()
        world.write(http_tasks(1, f"http://127.0.0.1:{listener.getsockname()[1]}/", timeout_seconds=600))
        assert world.tick().results == []
        with accepted[0] as connection:
            connection.settimeout(20)
            while connection.recv(4096):  # raises unless the other end closes
                pass


def test_a_site_is_not_called_slow_for_time_that_this_process_took(world, site):
    held = threading.Event()

    def hold_up_the_loop(_piece):
        held.set()
        time.sleep(1 + time.monotonic() - started)  # for most of the response time, however long that is

    def answer(_request):
        if not held.is_set():
            transfer = Transfer(Request(site.url()), Deadline(30), hold_up_the_loop, id)
            shared_loop().start(transfer)
            held.wait(20)
        return Reply()

    site.routes["/quick"] = answer
    assessments = iter([Result.alert("too slow").because("slow"), Result.ok("fine")])
    add_probe(world, site.url("/quick"), lambda answer: next(assessments))
    world.write({"Site": {"type": "probe", "timeout_seconds": 60}})
    started = time.monotonic()
    assert results(world.tick())["Site"].status == "ok"
    assert [request.path for request in site.requests].count("/quick") == 2


def test_probes_that_stall_keep_their_deadlines_and_hold_up_no_others(world):
    with HttpServer({"/": Reply()}, tls=True) as server:
        server.routes["/stalls"] = server.stall
        task = {"type": "http", "ca_file": str(server.ca_file)}
        stalling = task | {"url": server.url("/stalls"), "timeout_seconds": 2}
        world.write({f"Stalls {n}": stalling for n in range(8)} | http_tasks(20, server.url(), **task))
        ended = results(world.tick()).values()
    assert [each.causes for each in ended] == [("unreachable",)] * 8 + [()] * 20


def test_the_wait_for_a_turn_is_not_taken_from_the_timeout_so_no_request_is_sent_twice(world, monkeypatch):
    monkeypatch.setattr(loop, "HANDSHAKES_PER_SERVER", 1)
    monkeypatch.setattr(loop, "_PATIENCE_SHARE", 10)
    delays = [1]  # the first handshake keeps the second task waiting for half of its timeout
    with HttpServer({"/": Reply()}, tls=True) as server:
        server.routes["/stalls"] = server.stall
        server.tls_context.sni_callback = lambda *_: time.sleep(delays.pop() if delays else 0)
        task = {"type": "http", "method": "POST", "verify_tls": False}
        waits = task | {"url": server.url("/stalls"), "timeout_seconds": 2}
        world.write(http_tasks(1, server.url(), **task) | {"Waits": waits})
        ended = results(world.tick()).values()
    assert [each.causes for each in ended] == [(), ("unreachable",)]
    assert [request.path for request in server.requests].count("/stalls") <= 1
