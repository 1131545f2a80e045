"""A table with TableCapacity=free-tier, and no burst capacity to speak of."""

import json
import time
from math import ceil
from types import SimpleNamespace

import pytest

from ivy_heartbeat.app.operations.backup import restore
from ivy_heartbeat.blackboard.table import Throttled
from ivy_heartbeat.model.result import Result
from tests.world import World

UNITS_PER_SECOND, SAVED_UNITS = 15, 30
TASKS = {f"Task {number}": {"type": "fine", "interval": "5m"} for number in range(40)}


class SmallTable:
    """Stands between botocore and moto, and admits writes as its units allow. Waiting takes no time."""

    def __init__(self, process):
        self._process = process
        self.now = self._spent_until = 0.0
        self.units_per_second = UNITS_PER_SECOND
        self.refused = 0

    def sleep(self, seconds):
        self.now += seconds

    def __call__(self, stubber, request):
        body = json.loads(request.body)
        writes = [next(iter(each.values())) for each in body.get("TransactItems", [])]
        units = 2 * sum(map(_units, writes)) if writes else _units(body) * ("ConditionExpression" in body)
        saved = min(SAVED_UNITS, (self.now - self._spent_until) * self.units_per_second)
        if units > saved:
            self.refused += 1
            reply = {"__type": "ProvisionedThroughputExceededException", "message": "slow down"}
            if writes:
                reasons = [{"Code": "ThrottlingError"}] * len(writes)
                reply = {"__type": "TransactionCanceledException", "CancellationReasons": reasons}
            return 400, {}, json.dumps(reply)
        if units:
            self._spent_until = self.now - (saved - units) / self.units_per_second
        return self._process(stubber, request)


def _units(write):
    return max(1, ceil(sum(len(str(*value.values())) for value in write.get("Item", {}).values()) / 1024))


@pytest.fixture
def table(dynamodb_world, monkeypatch):
    from moto.core.botocore_stubber import BotocoreStubber

    table = SmallTable(BotocoreStubber.process_request)
    monkeypatch.setattr(BotocoreStubber, "process_request", lambda stubber, request: table(stubber, request))
    waiting = SimpleNamespace(**vars(time) | {"sleep": table.sleep, "monotonic": lambda: table.now})
    for module in ("botocore.endpoint", "ivy_heartbeat.blackboard.dynamodb"):
        monkeypatch.setattr(f"{module}.time", waiting)
    dynamodb_world.add_type("fine", lambda *_: Result.ok("fine"))
    return table


def test_a_push_is_stored_and_run_although_the_table_admits_no_large_transaction(dynamodb_world, table):
    world = dynamodb_world
    world.write({name: keys | {"enabled": name == "Task 39"} for name, keys in TASKS.items()})

    report = world.tick()

    assert (table.refused > 0, report.errors, len(report.results)) == (True, [], 1)
    assert len(world.board.tasks.all()) == len(TASKS)
    assert report.checklist.digest


def test_a_push_that_runs_out_of_time_is_finished_by_the_next_ticks(dynamodb_world, table):
    world, stored = dynamodb_world, []
    world.write({name: keys | {"enabled": False} for name, keys in TASKS.items()})

    while not world.board.checklist.get().digest and len(stored) < 10:
        ends_at = table.now + 35
        assert not world.tick(budget=SimpleNamespace(remaining=lambda at=ends_at: at - table.now)).errors
        stored.append(len(world.board.tasks.all()))

    assert stored[0] < stored[-1] == len(TASKS)


def test_a_restore_waits_for_the_table(dynamodb_world, table, tmp_path_factory):
    laptop = World(tmp_path_factory.mktemp("laptop"))
    laptop.write({f"Task {number}": {"type": "memory_status", "enabled": False} for number in range(150)})
    laptop.tick()
    assert laptop.cli("backup", laptop.folder / "backup.jsonl").exit_code == 0
    laptop.close()

    restore(dynamodb_world.board, laptop.folder / "backup.jsonl", replace_all=False, location=None)

    assert table.refused
    assert len(dynamodb_world.board.tasks.all()) == 150


def test_a_table_that_admits_nothing_fails_the_tick_and_says_what_to_do(dynamodb_world, table):
    table.units_per_second = 0
    dynamodb_world.write(TASKS)
    with pytest.raises(Throttled, match="TableCapacity=on-demand"):
        dynamodb_world.tick()
