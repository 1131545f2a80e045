import threading

from ivy_heartbeat.beat.runtime import Budget
from ivy_heartbeat.beat.worker import handle_message
from ivy_heartbeat.blackboard.message_queues import ThreadQueue
from ivy_heartbeat.model.record import replace
from ivy_heartbeat.model.result import Result
from tests.servers.http import Reply
from tests.support import wait_until


def beat_with_real_workers(world):
    queue = ThreadQueue(lambda message: handle_message(world.runtime, message, Budget()))
    world.runtime = replace(world.runtime, message_queue=queue)
    report = world.tick()
    queue.drain()
    return {each.claim.task.name: each.result.status for each in report.results}


def test_a_critical_alert_leaves_while_another_check_still_hangs(scene, hook, ops):
    alerted = threading.Event()
    hook.routes["/hook"] = lambda request: alerted.set() or Reply()
    # It hangs until the alert has arrived, and is an error if its timeout comes first.
    scene.world.add_type("hangs", lambda config, context: alerted.wait(60) and Result.ok("released"))
    scene.write({"Hangs": {"type": "hangs"}, "Till": {"severity": "critical"}}, ops)
    scene.trouble["Till"] = "down"

    assert beat_with_real_workers(scene.world) == {"Hangs": "ok", "Till": "alert"}


def test_forty_failures_that_end_one_after_another_are_one_message_on_a_phone(scene, hook):
    names = [f"Site {number}" for number in range(40)]

    def after_the_one_before(_config, context):
        if position := names.index(context.task.name):
            wait_until(lambda: scene.world.task(names[position - 1]).state.incident)
        return Result.alert("down")

    scene.world.add_type("probe", after_the_one_before)
    scene.write({name: {} for name in names}, {"phone": {"apprise": hook.url().replace("http", "json", 1)}})
    beat_with_real_workers(scene.world)

    assert [push["title"] for push in hook.accepted] == ["ivy-heartbeat: 40 alerts"]
