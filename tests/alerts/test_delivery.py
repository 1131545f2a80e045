import signal
import subprocess
import sys
import textwrap

import pytest

from ivy_heartbeat.beat.runtime import Budget
from ivy_heartbeat.beat.worker import handle_message
from ivy_heartbeat.model.clock import system_clock
from ivy_heartbeat.model.job import Message
from ivy_heartbeat.notices.delivery import LONGEST_WAIT
from tests.servers.http import Reply

BOTH_ENDS = [("alert", "Site"), ("recovered", "Site")]
QUEUE = Message("jobs", queue="channel:ops")


def test_a_check_that_fails_twenty_times_and_then_passes_sends_two_notices(either_scene, hook, ops):
    scene = either_scene
    scene.write({"Site": {}}, ops)
    for percent in range(80, 100):
        scene.trouble["Site"] = f"disk {percent}%"
        scene.beats()
    scene.trouble.clear()
    scene.beats(2)

    assert hook.told() == BOTH_ENDS
    assert len(hook.requests) == 2
    assert not scene.waiting()


def test_with_the_webhook_down_for_five_beats_both_notices_arrive_in_order(either_scene, hook, ops):
    scene = either_scene
    scene.write({"Site": {}}, ops)
    hook.status, scene.trouble["Site"] = 503, "down"
    scene.beats(2)
    scene.trouble.clear()
    scene.beats(3)
    assert [job.last_error for job in scene.waiting()] == ["the webhook answered 503"] * 2

    hook.status = 200
    scene.beats(2)

    assert hook.told() == BOTH_ENDS
    assert {request.json()["id"] for request in hook.requests[:-1]} == {hook.accepted[0]["id"]}


def test_when_one_of_two_channels_is_down_the_other_gets_exactly_one(scene, hook, other_hook, ops):
    scene.write({"Site": {}}, ops | {"chat": {"webhook": other_hook.url()}})
    hook.status, scene.trouble["Site"] = 500, "down"
    scene.beats(5)

    assert len(other_hook.requests) == 1
    assert len(hook.requests) >= 5


def test_killing_the_process_between_commit_and_send_loses_nothing(world, hook, ops):
    world.write({"Site": {"type": "custom", "command": "exit 1", "channels": ["ops"]}}, channels=ops)
    dies_at_handover = """
        import os, signal
        from ivy_heartbeat.app.cli.main import main
        from ivy_heartbeat.blackboard.message_queues import ThreadQueue

        ThreadQueue.send = lambda self, messages: messages and os.kill(os.getpid(), signal.SIGKILL)
        main()
    """
    arguments = ["check", "--config", world.path, "--db", world.db]
    killed = subprocess.run([sys.executable, "-c", textwrap.dedent(dies_at_handover), *arguments])
    world.clock.now = system_clock()
    assert killed.returncode == -signal.SIGKILL
    assert (world.task("Site").state.last_status, hook.requests) == ("alert", [])

    subprocess.run([sys.executable, "-m", "ivy_heartbeat", *arguments], check=True)

    assert hook.told() == [("alert", "Site")]
    assert len(world.events(task="Site")) == 1


def test_a_message_for_a_finished_job_sends_nothing(scene, hook, ops):
    scene.write({"Site": {}}, ops)
    scene.trouble["Site"] = "down"
    scene.beats()
    handle_message(scene.world.runtime, QUEUE, Budget())

    assert len(hook.requests) == 1


def test_a_second_worker_leaves_a_notice_that_is_being_sent_alone(scene, hook, ops):
    def meanwhile(_request):
        hook.routes["/hook"] = Reply()
        handle_message(scene.world.runtime, QUEUE, Budget())
        return Reply()

    hook.routes["/hook"] = meanwhile
    scene.write({"Site": {}}, ops)
    scene.trouble["Site"] = "down"
    scene.beats(2)

    assert len(hook.requests) == 1


def test_a_worker_that_is_nearly_out_of_time_starts_no_send(scene, hook, ops):
    scene.write({"Site": {}}, ops)
    scene.trouble["Site"] = "down"
    scene.world.tick()
    handle_message(scene.world.runtime, QUEUE, Budget(2))

    assert (hook.requests, [job.attempts for job in scene.waiting()]) == ([], [0])


def test_a_long_outage_is_tried_less_often_and_the_ticks_between_stay_idle(scene, hook, ops):
    scene.write({"Site": {"interval": "7d"}, "Shop": {"interval": "7d"}}, ops)
    hook.status, scene.trouble = 503, {"Site": "down", "Shop": "down"}
    scene.beats(2, every="5h")
    scene.world.beat()

    assert {job.not_before - scene.world.clock() for job in scene.waiting()} == {LONGEST_WAIT}
    scene.world.clock.advance("14m")
    scene.world.tick()
    assert scene.world.message_queue.messages == []


def test_a_laptop_that_slept_for_days_gives_nothing_up(scene, hook, ops):
    scene.write({"Site": {}}, ops)
    hook.status, scene.trouble["Site"] = 503, "down"
    scene.beats(10)
    scene.beats(2, every="3d")
    hook.status = 200
    scene.beats()

    assert hook.told() == [("alert", "Site")]


def test_reminders_do_not_pile_up_behind_an_outage(scene, hook, ops):
    scene.write({"Site": {"remind_every": "5m"}}, ops)
    scene.trouble["Site"] = "down"
    scene.beats()
    hook.status = 503
    scene.beats(10, every="5m")
    assert len(scene.waiting()) == 1

    hook.status = 200
    scene.beats()
    assert hook.told() == [("alert", "Site"), ("reminder", "Site")]


def test_a_channel_that_is_not_set_keeps_its_notices_until_it_is(scene, hook, ops):
    scene.write({"Site": {"channels": ["ops"]}}, {}, defaults={"channels": ["terminal"]})
    scene.trouble["Site"] = "down"
    scene.beats(3, every="2h")
    assert "the channel 'ops' is not set" in scene.waiting()[0].last_error

    scene.write({"Site": {}}, {"Ops": ops["ops"]})
    scene.beats()
    assert hook.told() == [("alert", "Site")]


def test_a_problem_that_stops_a_task_is_told_once(scene, hook, ops):
    for notes in ("one", "two"):
        scene.write({"Site": {"description": notes}, "Odd": {"type": "nonsense"}}, ops)
        scene.beats(2)

    assert hook.told() == [("alert", "checklist")]
    assert '"Odd"' in hook.accepted[0]["message"]


def test_a_misspelt_key_is_told_once_since_its_task_passes_without_it(scene, hook, ops):
    for notes in ("one", "two"):
        scene.write({"Site": {"type": "http", "url": hook.url("/up"), "expect_txt": notes}}, ops)
        hook.routes["/up"] = Reply()
        scene.beats(2)

    assert hook.told() == [("alert", "checklist")]
    assert "Did you mean 'expect_text'?" in hook.accepted[0]["message"]


@pytest.mark.parametrize("typo", [{"includes": ["Site"]}, {"include": None}])
def test_a_briefing_whose_include_cannot_be_read_is_not_sent(scene, hook, other_hook, ops, typo):
    briefing = {"type": "briefing", "interval": "1m", "channels": ["partner"]} | typo
    channels = ops | {"partner": {"webhook": other_hook.url()}}
    scene.write({"Site": {}, "Morning": briefing}, channels, defaults={"channels": ["ops"]})
    scene.beats(3)
    assert (hook.told(), other_hook.told()) == ([("alert", "checklist")], [])
