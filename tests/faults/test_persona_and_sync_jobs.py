"""Each kind of fault at each read, write and send of a persona's jobs and of a sync job."""

import itertools

import pytest

from ivy_heartbeat.brain.sync import request_sync, sync_now, sync_status
from ivy_heartbeat.llm.budget import CallBudget
from ivy_heartbeat.model.clock import DAY
from ivy_heartbeat.model.job import Message
from ivy_heartbeat.persona.conversation import add_message
from ivy_heartbeat.persona.directory import MessageInput, PersonaInput, personas
from tests.brain.teaching import remember, teach
from tests.faults.injection import Fault
from tests.faults.simulation import STRIKES_AT, Simulation, at_point, may_repeat_a_notice
from tests.servers.model import ModelServer, yes

# Unlike each other, so that the filter for repeats cannot hide a doubled message.
TEXTS = ["How was the run?", "Did Mia call back?", "Fancy some chess tonight?", "Rain is due at six."]

pytestmark = [pytest.mark.parametrize("fault", Fault), pytest.mark.parametrize("backend", ["sqlite"])]


@pytest.fixture
def model():
    with ModelServer(decide=yes()) as server:
        yield server


def strike_each_point(new_world, webhook, fault, prepare, verify):
    """Runs the waiting jobs once for each point, with the fault there. Gives the points that were struck."""
    points = []
    for number in itertools.count():
        with new_world() as world:
            simulation = Simulation(world, webhook)
            prepare(simulation)
            simulation.choose = at_point(number, fault)
            simulation.work()
            if not simulation.struck:
                break
            [(_, point)] = simulation.struck
            points.append(point)
            simulation.calm_down()
            try:
                verify(simulation, point)
                assert not world.board.jobs.waiting(1).items
                assert not world.events(errors_only=True)
            except AssertionError as failure:
                failure.add_note(f"{fault} at point {number}: {point}")
                raise
    return points


@pytest.mark.parametrize("is_answer", [False, True], ids=["a check-in", "an answer"])
def test_a_persona_sends_exactly_one_message(new_world, webhook, model, fault, is_answer):
    def prepare(simulation):
        world, model.write, model.calls = simulation.world, list(TEXTS), []
        personas(world.board).create(PersonaInput(id="ivy", name="Ivy", heartbeat_delay_ms=DAY))
        world.write(
            {"Personas": {"type": "persona", "interval": "1m", "channels": ["ops"]}},
            model=model.settings(),
            channels={"ops": {"webhook": webhook.url("/hook")}},
        )
        world.clock.advance("1m" if is_answer else "1d")
        simulation.tick()
        if is_answer:
            question = MessageInput(role="human", content="Any news?", reply=True)
            add_message(world.board, world.runtime.host, world.message_queue, "ivy", question)
            simulation.messages += world.message_queue.messages

    def verify(simulation, point):
        board = simulation.world.board
        stored = [each for each in board.messages.page("ivy", 10).items if each.role == "persona"]
        told = {(notice["messageId"], notice["message"]) for notice in simulation.accepted}
        assert len(stored) == 1
        assert told == {(stored[0].id, stored[0].content)}
        assert simulation.repeats() <= may_repeat_a_notice(fault, point)
        assert board.personas.get("ivy").unanswered == (0 if is_answer else 1)
        needed = 1 if is_answer else 2
        assert needed <= len(model.calls) <= CallBudget(board, "UTC", 50).today().calls <= needed + 1

    points = strike_each_point(new_world, webhook, fault, prepare, verify)
    assert {point.kind for point in points} == STRIKES_AT[fault]
    assert {"message#ivy", "model-usage"} <= {name for point in points for name in point.puts}


def test_a_sync_job_ends_with_every_file_written_and_none_taken_for_edited(new_world, webhook, fault):
    def prepare(simulation):
        world = simulation.world
        world.write({"Site": {"type": "probe"}}, sync={"path": "vault"})
        simulation.tick()
        teach(world, "Running", "Long runs are on Sundays")
        remember(world, "Mia moved to Bern")
        assert request_sync(world.board, world.runtime.host, world.message_queue, seconds=0) is None
        simulation.messages.append(Message("jobs", queue="sync"))

    def verify(simulation, _point):
        world = simulation.world
        status = sync_status(world.board)
        assert (status.failure, status.last.left_alone) == ("", 0)
        sync_now(world.board, world.runtime.host, "undisturbed", actor="test")
        assert files_in(world.folder / "vault") == files_in(world.folder / "undisturbed") != {}

    points = strike_each_point(new_world, webhook, fault, prepare, verify)
    assert any("job#sync" in point.deletes for point in points)


def files_in(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}
