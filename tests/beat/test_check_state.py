import pytest

from ivy_heartbeat.model.result import Result


def run(world):
    [evaluated] = world.beat(force=True).results
    return evaluated.result


def counter(config, context):
    count = context.state.get("count", 0) + 1
    return Result.ok(str(count)).keeping({"count": count})


def test_state_starts_empty_and_reaches_the_next_run(either_world):
    either_world.add_type("counter", counter)
    either_world.write({"Task": {"type": "counter"}})
    assert [run(either_world).summary for _ in range(3)] == ["1", "2", "3"]


@pytest.mark.parametrize("fails", [False, True])
def test_a_run_that_does_not_call_keeping_leaves_the_state(world, fails):
    def meddle(config, context):
        context.state["count"] = 99
        return 1 / 0 if fails else Result.ok("looked")

    world.add_type("counter", counter)
    world.write({"Task": {"type": "counter"}})
    run(world)
    world.add_type("counter", meddle)
    run(world)
    world.add_type("counter", counter)
    assert run(world).summary == "2"


def test_an_unchanged_state_is_not_written_again(world):
    world.add_type("steady", lambda config, context: Result.ok("x").keeping({"seen": (1, 2)}))
    world.write({"Task": {"type": "steady"}})
    run(world)
    before = world.board.check_states.of(world.task("Task")).revision
    run(world)
    assert before and world.board.check_states.of(world.task("Task")).revision == before


def test_a_task_that_changes_its_type_starts_afresh(world):
    world.add_type("counter", counter)
    world.add_type("other", counter)
    world.write({"Task": {"type": "counter"}})
    run(world)
    world.write({"Task": {"type": "other"}})
    assert [run(world).summary for _ in range(2)] == ["1", "2"]


def test_the_state_of_a_result_that_lost_its_lease_is_dropped_with_it(world):
    def overtaken(config, context):
        result = counter(config, context).keeping({"count": 50})
        world.add_type("counter", counter)
        world.clock.advance("5m")
        world.beat(force=True)
        return result

    world.add_type("counter", overtaken)
    world.write({"Task": {"type": "counter"}})
    assert world.beat().results == []
    assert run(world).summary == "2"
