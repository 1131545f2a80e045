"""Each `unsure` is brought once, and only to people."""

import itertools
import re

import pytest

from tests.faults.injection import Fault
from tests.faults.simulation import Simulation
from tests.servers.http import Reply
from tests.servers.model import Leaning
from tests.watch.test_guarantees import at_write
from tests.watch.watching import NAME, QUESTION, item_in, says_yes_to_urgent

BRIEFING = {"type": "briefing", "cron": "0 7 * * *", "channels": ["hook"]}


@pytest.fixture
def define(watch):
    """Writes a watch of a file's lines, beside other tasks. The model is unsure of lines with "maybe"."""

    def write(others=None, **keys):
        task = {"type": "watch", "file": "a.txt", "each": "line", "ask": QUESTION, "interval": "1h"}
        channels = {
            "hook": {"webhook": watch.site.url("/hook")},
            "agent": {"webhook": watch.site.url("/agent"), "format": "agent"},
        }
        tasks = {NAME: task | {"channels": ["hook"]} | keys} | (others or {})
        watch.world.write(tasks, channels=channels, model=watch.model.settings())

    watch.world.clock.set("2027-03-01T09:00:00Z")
    watch.site.routes["/agent"] = Reply()
    watch.model.write = lambda call: Leaning(0.4) if "maybe" in item_in(call) else says_yes_to_urgent(call)
    watch.write("a.txt", "calm\nmaybe one\n")
    return write


def hours(watch, count):
    for _ in range(count // 4):
        watch.look("4h")


def brought(watch, text="maybe"):
    """Gives the task of each message that holds the text."""
    return [notice["check"] for notice in watch.messages if text in notice["message"]]


def test_now_brings_a_doubt_at_once_with_the_id_to_correct_it_by(watch, define):
    define(unsure="now", once=True)
    result = watch.look()
    assert (result.findings, "1 doubt" in result.summary, "resting" in result.summary) == ((), True, False)
    hours(watch, 28)
    (message,) = watch.messages
    (id,) = re.findall(r"• (\w+): maybe one", message["message"])
    assert watch.world.cli("watch", "correct", NAME, id, "no").exit_code == 0


def test_never_brings_none(watch, define):
    define({"Morning": BRIEFING}, unsure="never")
    hours(watch, 52)
    assert brought(watch) == []


@pytest.mark.parametrize("keys", [{}, {"keep_items": False}])
def test_later_is_one_message_a_day_also_for_items_that_have_left(watch, define, keys):
    define(**keys)
    watch.look()
    watch.write("a.txt", "maybe two\n")
    hours(watch, 20)
    watch.write("a.txt", "calm\n")
    assert watch.messages == []
    hours(watch, 52)
    assert (len(watch.messages), brought(watch, "maybe one"), brought(watch, "maybe two")) == (
        1,
        [NAME],
        [NAME],
    )


def test_a_doubt_of_added_lines_is_brought(watch, define):
    define(only_added=True, unsure="now")
    watch.look()
    watch.append("a.txt", "maybe two\n")
    hours(watch, 8)
    assert (brought(watch, "maybe one"), brought(watch, "maybe two")) == ([], [NAME])


@pytest.mark.parametrize(
    ("others", "bringer"),
    [
        ({"Morning": BRIEFING}, "Morning"),
        ({"Morning": BRIEFING | {"cron": "0 7 * * 4"}}, "Morning"),
        ({"Morning": BRIEFING, "Evening": BRIEFING | {"cron": "0 19 * * *"}}, "Evening"),
        ({"Morning": BRIEFING | {"include": ["Morning"]}}, NAME),
        ({"Morning": BRIEFING | {"enabled": False}}, NAME),
        ({"Morning": BRIEFING | {"channels": ["hook", "agent"], "instruction": "Plan my day"}}, NAME),
    ],
)
def test_the_next_briefing_that_includes_the_watch_brings_it_or_else_the_watch(
    watch, define, others, bringer
):
    define(others)
    hours(watch, 108)
    assert brought(watch) == [bringer]
    assert "doubts" not in watch.world.board.check_states.of(watch.world.task(NAME)).values


def test_an_agent_gets_findings_but_no_doubt(watch, define):
    watch.append("a.txt", "URGENT\n")
    define(unsure="now", channels=["hook", "agent"], instruction="Deal with it")
    watch.look()
    (request,) = (each for each in watch.site.requests if each.path == "/agent")
    assert (b"URGENT" in request.body, b"maybe" in request.body, brought(watch)) == (True, False, [NAME])


@pytest.mark.parametrize(("others", "muted"), [({}, NAME), ({"Morning": BRIEFING}, "Morning")])
def test_a_mute_only_puts_a_doubt_off(watch, define, others, muted):
    define(others)
    watch.look()
    assert watch.world.cli("mute", muted, "--for", "3d").exit_code == 0
    hours(watch, 68)
    assert watch.messages == []
    hours(watch, 52)
    assert brought(watch) == [muted]


def test_a_weekly_watch_does_not_keep_its_doubts_for_a_week(watch, define):
    define(interval="7d")
    watch.look()
    assert brought(watch) == [NAME]


def test_a_watch_that_comes_to_rest_sends_its_doubts_first(watch, define):
    define(once=True)
    watch.look()
    watch.append("a.txt", "URGENT\n")
    assert (watch.found("1h"), brought(watch)) == (["URGENT"], [NAME])


@pytest.mark.parametrize("channels", [["hook"], []])
def test_a_flood_of_doubts_is_brought_whole(watch, define, channels):
    watch.write("a.txt", "".join(f"maybe {number}.\n" for number in range(70)))
    define({"Morning": BRIEFING}, daily_calls=1000, channels=channels)
    hours(watch, 52)
    numbers = re.findall(r"maybe (\d+)\.", "".join(notice["message"] for notice in watch.messages))
    assert sorted(map(int, numbers)) == list(range(70))


def test_a_doubt_that_the_user_has_answered_is_neither_brought_nor_told_again(watch, define):
    define()
    watch.look()
    (id,) = (
        each["id"]
        for each in watch.world.cli_json("watch", "items", NAME)["items"]
        if "maybe" in each["title"]
    )
    watch.world.cli("watch", "correct", NAME, id, "yes")
    watch.model.write = lambda call: "Yes" if "maybe" in item_in(call) else "No"
    define(ask="Could it be urgent?")
    hours(watch, 28)
    assert brought(watch) == [NAME]


@pytest.mark.parametrize("fault", [Fault.FAIL, Fault.LOST_REPLY, Fault.KILL])
def test_a_fault_at_each_write_loses_and_doubles_no_doubt(watch, define, fault):
    define(unsure="now", daily_calls=1000, interval="10m")
    simulation = Simulation(watch.world, watch.site)
    simulation.calm_down()
    for number in itertools.count():
        watch.write("a.txt", f"maybe {number}.")
        watch.world.clock.advance("10m")
        simulation.choose = at_write(number, fault)
        simulation.minute()
        simulation.calm_down()
        told = {each["id"]: each["message"] for each in simulation.accepted}
        assert sum(f"maybe {number}." in message for message in told.values()) == 1, simulation.struck[-1:]
        if len(simulation.struck) <= number:
            break
