"""Each source gives one finding for one change, on real servers, whatever happens to the beat."""

import contextlib
import itertools
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.checks.ics import calendar, event
from tests.faults.injection import Fault
from tests.faults.simulation import Simulation
from tests.watch.watching import NAME, QUESTION, Watcher, entry
from tests.world import World

SOURCES = ["page", "feed", "mail", "calendar", "file", "log", "command"]


@pytest.fixture(params=SOURCES)
def source(request):
    """Call it with a `Watcher` for the source's keys, and a function that makes one new, urgent change."""
    numbers = itertools.count()

    def start(watch):
        keys, change = globals()[f"_{request.param}"](watch, request.getfixturevalue)
        return keys | {"ask": QUESTION, "every_change": True}, lambda: change(f"URGENT {next(numbers)}")

    return start


def _page(watch, _fixture):
    watch.serve("calm")
    return {"page": watch.url}, watch.serve


def _feed(watch, _fixture):
    watch.serve_feed(entry("Old"))
    return {"feed": watch.url}, lambda text: watch.serve_feed(entry(text, text + "!"), entry("Old"))


def _mail(watch, fixture):
    account = fixture("dovecot").account()
    deliver = lambda text: account.deliver(f"Subject: News\n\n{text}", watch.world.clock())  # noqa: E731
    return {"mail": account.config | {"imap_security": "none", "imap_port": fixture("dovecot").port}}, deliver


def _calendar(_watch, fixture):
    account = fixture("radicale").account()
    url = account.add_calendar("Work")
    meeting = lambda text: calendar(event(text, ":20260301T100000Z", ":20260301T110000Z"))  # noqa: E731
    keys = {"calendar": account.config | {"lookahead_hours": 2000}}
    return keys, lambda text: account.add_event(url, meeting(text))


def _file(watch, _fixture):
    return {"file": "*.txt"}, lambda text: watch.write(f"{text}.txt", text)


def _log(watch, _fixture):
    watch.write("app.log", "started\n")
    return {"file": "app.log", "only_added": True}, lambda text: watch.append("app.log", text + "\n")


def _command(watch, _fixture):
    watch.write("output", "calm")
    return {"command": ["cat", "output"]}, lambda text: watch.write("output", text)


def stored_findings(world):
    return [item for findings in world.board.findings.page(1000).items for item in findings.items]


@contextlib.contextmanager
def restarted(world):
    """Another process on the same files, which shares nothing else but the clock."""
    with contextlib.closing(World(world.folder)) as other:
        other.clock.now = world.clock.now
        yield other
        world.clock.now = other.clock.now


@pytest.mark.parametrize("question", [{}, {"ask": ""}])
def test_one_change_is_one_finding_across_restarts(watch, source, question):
    keys, change = source(watch)
    watch.define(**keys | question)
    counts = []
    for step in ("first look", "change", "same"):
        if step == "change":
            change()
        with restarted(watch.world) as world:
            counts.append(len(Watcher(world, watch.site, watch.model).found()))
    assert (counts, len(watch.messages)) == ([0, 1, 0], 1)


def test_two_beats_at_once_give_one_finding_for_one_call(watch, source):
    keys, change = source(watch)
    watch.define(**keys)
    watch.look()
    watch.model.calls.clear()
    change()
    watch.world.clock.advance("10m")
    together = threading.Barrier(2)

    def beat(_):
        with restarted(watch.world) as world:
            together.wait(30)
            world.beat()

    with ThreadPoolExecutor(2) as threads:
        list(threads.map(beat, range(2)))
    assert watch.found() == []
    assert (len(stored_findings(watch.world)), len(watch.messages), watch.calls) == (1, 1, 1)


def at_write(number, fault):
    writes = itertools.count()
    return lambda point: fault if point.kind == "write" and next(writes) == number else None


@pytest.mark.parametrize("fault", [Fault.FAIL, Fault.LOST_REPLY, Fault.KILL, Fault.OVERLAP, Fault.FREEZE])
def test_a_fault_at_each_write_loses_and_doubles_no_finding(watch, source, fault):
    world = watch.world
    keys, change = source(watch)
    watch.define(**keys, daily_calls=1000)
    simulation = Simulation(world, watch.site)
    simulation.calm_down()
    for number in itertools.count():
        change()
        world.clock.advance("10m")
        simulation.choose = at_write(number, fault)
        simulation.minute()
        simulation.calm_down()
        told = {each["id"]: each for each in simulation.accepted if each["kind"] == "message"}
        assert [len(each["findings"]) for each in told.values()] == [1] * (number + 1), simulation.struck[-1:]
        assert len(set(stored_findings(world))) == len(stored_findings(world)) == number + 1
        assert world.task(NAME).state.last_status == "ok"
        if len(simulation.struck) <= number:
            break
    written = {partition for _, point in simulation.struck for partition in point.puts}
    assert {"state", "model-usage", "check-state", f"findings#{NAME}", "job#channel:hook"} <= written


def writes_of_a_look(world):
    """Gives the kinds of record that the next beat writes."""
    table, written = world.board.table, []
    commit_each = table.commit_each

    def noting(commits):
        written.extend(write.key.partition.partition("#")[0] for writes in commits for write in writes)
        return commit_each(commits)

    table.commit_each = noting
    world.clock.advance("10m")
    assert len(world.ran()) == 1
    del table.commit_each
    return written


def test_a_look_that_finds_no_change_writes_what_an_http_check_does(watch, source, tmp_path):
    keys, change = source(watch)
    watch.define(**keys)
    (tmp_path / "http").mkdir()
    with contextlib.closing(World(tmp_path / "http")) as other:
        other.write({NAME: {"type": "http", "url": watch.site.url("/hook"), "interval": "10m"}})
        for world in (watch.world, other):
            world.beat()
        change()
        assert "check-state" in writes_of_a_look(watch.world)
        writes_of_a_look(other)
        assert writes_of_a_look(watch.world) == writes_of_a_look(other)
