"""What each task's check keeps from one run to the next.

It is a record of its own because the task's state is written twice for every result, and DynamoDB charges
each write by size.
"""

from msgspec import field

from ivy_heartbeat.blackboard.records import Repository
from ivy_heartbeat.blackboard.table import Item, Key
from ivy_heartbeat.model.clock import DAY
from ivy_heartbeat.model.record import JsonObject, Record
from ivy_heartbeat.model.task import Task

CHECK_STATES = "check-state"
RENEW_AFTER = 30 * DAY  # a state that is still in use is written again, so that it does not expire
_RETENTION = 400 * DAY  # longer than the longest interval


class CheckState(Record, kw_only=True):
    name: str  # of the task
    type: str = ""
    values: JsonObject = field(default_factory=dict)
    written_at: int = 0


class CheckStates(Repository[CheckState]):
    model = CheckState

    def key(self, record: CheckState) -> Key:
        return Key(CHECK_STATES, record.name)

    def expires_at(self, record: CheckState) -> int:
        return record.written_at + _RETENTION

    def stand_in(self, item: Item) -> JsonObject:
        return {"name": item.key.sort}

    def of(self, task: Task) -> CheckState:
        """Reads the task's check state. What an earlier, different task of that name left is ignored."""
        empty = CheckState(name=task.name, type=task.definition.type)
        stored = self._get(self.key(empty))
        if stored is None:
            return empty
        is_own = stored.type == empty.type and task.state.last_run_at is not None
        if is_own or stored.damaged:
            return stored
        return CheckState(name=empty.name, type=empty.type, revision=stored.revision)
