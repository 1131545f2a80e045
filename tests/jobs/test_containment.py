"""Whatever is wrong with one job gives that job an error, and the others go on."""

import json
import logging

import pytest

from ivy_heartbeat.blackboard.activity import new_event
from ivy_heartbeat.blackboard.job_handling import Done, GiveUp, QueueType, Retry
from ivy_heartbeat.blackboard.job_runner import run_queue
from ivy_heartbeat.blackboard.table import Key, Put
from ivy_heartbeat.model.job import Job
from ivy_heartbeat.model.record import new_id, new_token, replace
from ivy_heartbeat.notices.channels import webhook
from ivy_heartbeat.notices.policy import checklist_notice, delivery_jobs
from tests.servers.http import HttpServer, Reply


@pytest.fixture
def hook():
    with HttpServer({"*": Reply()}) as server:
        yield server


def set_up(world, hook):
    channels = {name: {"webhook": hook.url(f"/{name}")} for name in ("ops", "phone")}
    world.write({"Think": {"type": "reflective_task"}}, channels=channels)
    world.beat()


def queue_notice(world, text, channel="ops", **changes):
    [job] = delivery_jobs(checklist_notice(text, world.clock()), [channel])
    return world.board.jobs.save(replace(job, **changes))


def damage(world, key, data):
    item = world.board.table.get_many([key])[key]
    world.board.commit(Put(replace(item, data=data(item.data), revision=new_token()), item.revision))


def arrived(hook):
    return sorted((request.path, request.json()["message"]) for request in hook.requests)


def errors(world):
    return [(event.type, event.summary) for event in reversed(world.events(errors_only=True))]


def waiting(world):
    return world.board.jobs.waiting(100).items


@pytest.mark.parametrize(
    "data",
    [lambda text: text[:40], lambda text: json.dumps(json.loads(text) | {"notice": 7})],
    ids=["cut short", "a field of the wrong type"],
)
def test_a_job_that_cannot_be_decoded_is_given_up_and_the_others_arrive(either_world, hook, data):
    world = either_world
    set_up(world, hook)
    damage(world, world.board.jobs.key(queue_notice(world, "first")), data)
    queue_notice(world, "second")
    queue_notice(world, "third", "phone")
    world.beat()

    lost = ("/ops", "A notice for the channel 'ops' is lost, because its record is damaged.")
    assert (arrived(hook), waiting(world)) == ([lost, ("/ops", "second"), ("/phone", "third")], [])
    assert errors(world) == [
        ("job_given_up", "gave up a job in the queue 'channel:ops': its record is damaged")
    ]


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"queue": "pigeon:ops"}, "no handler for 'DeliverNotice'"),
        ({"queue": "ops"}, "no handler for 'DeliverNotice'"),
        ({"next_step": "Teleport"}, "no handler for 'Teleport'"),
        ({"notice": None}, "it holds no notice"),
    ],
)
def test_a_job_of_an_unknown_queue_or_kind_is_given_up_and_not_delivered(world, hook, changes, reason):
    set_up(world, hook)
    queue_notice(world, "first", **changes)
    queue_notice(world, "second")
    world.beat()

    *lost, second = arrived(hook)
    assert (second, waiting(world)) == (("/ops", "second"), [])
    assert [reason in text for _, text in lost] == [True] * ("queue" not in changes)
    assert [(type, reason in summary) for type, summary in errors(world)] == [("job_given_up", True)]


def test_a_damaged_lease_does_not_lock_its_queue(world, hook):
    set_up(world, hook)
    queue_notice(world, "first")
    with world.board.jobs.hold("channel:ops"):
        damage(world, Key("lane", "channel:ops"), lambda text: "{")
    world.beat()
    assert arrived(hook) == [("/ops", "first")]


def test_a_bug_in_a_channel_holds_up_only_the_notice_that_meets_it(world, hook, monkeypatch, caplog):
    real_send = webhook.send

    def send_with_a_bug(request):
        if request.message.notices[0].message == "first":
            raise KeyError("a-secret")
        real_send(request)

    set_up(world, hook)
    queue_notice(world, "first")
    queue_notice(world, "second")
    queue_notice(world, "third", "phone")
    with monkeypatch.context() as patch:
        patch.setattr(webhook, "send", send_with_a_bug)
        for _ in range(3):
            world.beat()
            world.clock.advance("1m")

    assert arrived(hook) == [("/ops", "second"), ("/phone", "third")]
    assert errors(world) == [
        ("job_failed", "could not do a job in the queue 'channel:ops': unexpected KeyError")
    ]
    assert "send_with_a_bug" in logged_stacks(caplog)
    world.beat()
    assert (("/ops", "first") in arrived(hook), waiting(world)) == (True, [])


def logged_stacks(caplog):
    formatter = logging.Formatter()
    return "".join(formatter.format(each) + "".join(getattr(each, "stack", [])) for each in caplog.records)


def new_job(world, kind, queue="chores"):
    return Job(id=new_id(world.clock()), queue=queue, next_step=kind, created_at=world.clock())


def run_chores(world, handlers, minutes=1):
    for _ in range(minutes):
        queue_type = QueueType(handlers=handlers)
        run_queue("chores", queue_type, world.board, world.runtime.host, world.message_queue, lambda: 60)
        world.clock.advance("1m")


def test_a_handler_that_raises_has_its_tries_while_later_jobs_go_on(world, caplog):
    calls = []

    def divide(attempt):
        calls.append("divide")
        return 1 / 0

    handlers = {"Divide": divide, "Sweep": lambda attempt: calls.append("sweep") or Done()}
    world.board.commit(*(world.board.jobs.put(new_job(world, kind)) for kind in handlers))
    run_chores(world, handlers, minutes=10)

    assert (calls, waiting(world)) == (["divide", "sweep", "divide", "divide"], [])
    assert [type for type, _ in errors(world)] == ["job_failed", "job_given_up"]
    assert "in divide" in logged_stacks(caplog)


def test_a_job_that_is_done_leaves_its_writes_and_announces_its_new_jobs(world):
    event = new_event("swept", "Swept", world.clock(), actor="test")
    follow_up = new_job(world, "Mop", "other")
    world.board.jobs.save(new_job(world, "Sweep"))
    run_chores(world, {"Sweep": lambda attempt: Done([world.board.events.put(event)], [follow_up])})

    assert (waiting(world), [each.type for each in world.events()]) == ([follow_up], ["swept"])
    assert [message.queue for message in world.message_queue.messages] == ["other"]


@pytest.mark.parametrize(("outcome", "tries"), [(Retry("no broom"), 3), (GiveUp("no broom"), 1)])
def test_later_jobs_wait_until_a_failing_one_is_given_up(world, outcome, tries):
    calls = []
    handlers = {
        "Sweep": lambda attempt: calls.append("sweep") or outcome,
        "Mop": lambda attempt: calls.append("mop") or Done(),
    }
    world.board.commit(*(world.board.jobs.put(new_job(world, kind)) for kind in handlers))
    run_chores(world, handlers, minutes=10)

    assert calls == ["sweep"] * tries + ["mop"]
    assert errors(world) == [("job_given_up", "gave up a job in the queue 'chores': no broom")]
