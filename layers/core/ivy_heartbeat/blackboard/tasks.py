"""Task definitions and task state, each found by the task's exact name."""

from collections.abc import Callable, Mapping, Sequence
from enum import StrEnum
from typing import Literal, NamedTuple

from ivy_heartbeat.blackboard.records import Repository, retry_on_conflict, wake_key
from ivy_heartbeat.blackboard.table import Index, Item, Key, Range, Table, Write, commit
from ivy_heartbeat.model.clock import DAY, Clock, is_known_zone
from ivy_heartbeat.model.errors import NotFound
from ivy_heartbeat.model.record import JsonObject
from ivy_heartbeat.model.schedule import Schedule
from ivy_heartbeat.model.structs import replace
from ivy_heartbeat.model.task import MAX_NAME_LENGTH, Task, TaskDefinition, TaskState

DEFINITIONS = "task"
STATES = "state"
REMOVED_STATE_RETENTION = 30 * DAY
_FOUND_BY_TYPE = ("calendar", "persona", "ping", "reminder", "watch")


class Rank(StrEnum):
    """Orders tasks trouble first."""

    ERROR = "1"
    ALERT = "2"
    FAULTY = "3"
    NEW = "4"  # not run yet
    FINE = "5"
    DISABLED = "6"


_RANK_OF_STATUS = {"error": Rank.ERROR, "alert": Rank.ALERT, "ok": Rank.FINE, None: Rank.NEW}


class RankedName(NamedTuple):
    rank: Rank
    name: str


def rank_of(state: TaskState) -> Rank:
    if state.standing != "scheduled":
        return Rank.FAULTY if state.standing == "faulty" else Rank.DISABLED
    if state.incident and state.last_status == "ok":  # it has not yet passed for long enough
        return Rank.ALERT
    return _RANK_OF_STATUS[state.last_status]


class Definitions(Repository[TaskDefinition]):
    model = TaskDefinition

    def key(self, record: TaskDefinition) -> Key:
        return Key(DEFINITIONS, record.name)

    def indexes(self, record: TaskDefinition) -> Mapping[Index, Key]:
        places = {Index.LISTING: Key("public", record.name)} if record.public else {}
        if record.type in _FOUND_BY_TYPE:
            places[Index.SUBSET] = Key(f"type#{record.type}", record.name)
        return places

    def stand_in(self, item: Item) -> JsonObject:
        return {"name": item.key.sort, "type": "unknown"}

    def recover(self, item: Item) -> TaskDefinition | None:
        """Also marks a definition as damaged if this machine does not know one of its time zones."""
        found = super().recover(item)
        if found is None:
            return None
        zones = [found.schedule.timezone, *[window.timezone for window in found.maintenance]]
        if all(map(is_known_zone, zones)):
            return found
        return replace(found, schedule=Schedule(), maintenance=(), damaged=True)

    def all(self) -> list[TaskDefinition]:
        return self._all(Range(DEFINITIONS))


class States(Repository[TaskState]):
    model = TaskState

    def key(self, record: TaskState) -> Key:
        return Key(STATES, record.name)

    def indexes(self, record: TaskState) -> Mapping[Index, Key]:
        # A lease does not move the wake time: that would cost two more writes for each result.
        wake_times = [] if record.review_at is None else [record.review_at]
        if record.due_at is not None:
            wake_times.append(max(record.due_at, record.queued_until or 0))
        places = {Index.WAKE: wake_key(min(wake_times))} if wake_times else {}
        if record.standing == "removed":
            return places
        places[Index.LISTING] = Key("rank", rank_of(record) + record.name)
        if record.pings.token_hash:
            places[Index.SUBSET] = Key("ping", record.pings.token_hash)
        return places

    def expires_at(self, record: TaskState) -> int | None:
        return None if record.removed_at is None else record.removed_at + REMOVED_STATE_RETENTION

    def stand_in(self, item: Item) -> JsonObject:
        return {"name": item.key.sort, "first_seen_at": self._clock()}

    def all(self) -> list[TaskState]:
        return self._all(Range(STATES))

    def get_many(self, names: Sequence[str]) -> list[TaskState]:
        return self._get_many(Key(STATES, name) for name in names)


class Tasks:
    def __init__(self, table: Table, clock: Clock) -> None:
        self._table = table
        self.definitions = Definitions(table, clock)
        self.states = States(table, clock)

    def get(self, name: str) -> Task:
        found = self.get_many([name]) if 0 < len(name) <= MAX_NAME_LENGTH else []
        if not found:
            raise NotFound(f"there is no task named {name[:MAX_NAME_LENGTH]!r}")
        return found[0]

    def get_many(self, names: Sequence[str]) -> list[Task]:
        """Reads the tasks that exist, in the order asked for."""
        pairs = [(Key(DEFINITIONS, name), Key(STATES, name)) for name in names]
        items = self._table.get_many([key for pair in pairs for key in pair])
        found = [
            (self.definitions.recover(items[definition]), self.states.recover(items[state]))
            for definition, state in pairs
            if definition in items and state in items
        ]
        return [Task(definition, state) for definition, state in found if definition and state]

    def get_with_removed(self, names: Sequence[str]) -> list[Task]:
        """As `get_many`, and then those that have left the checklist while their incident is still open."""
        tasks = self.get_many(names)
        missing = sorted(set(names) - {task.name for task in tasks})
        states = self.states.get_many(missing) if missing else []
        return tasks + [Task(state.removed_definition, state) for state in states if state.removed_definition]

    def all(self) -> list[Task]:
        """Reads all tasks, in checklist order."""
        states = {state.name: state for state in self.states.all()}
        definitions = sorted(self.definitions.all(), key=lambda definition: definition.position)
        return [Task(each, states[each.name]) for each in definitions if each.name in states]

    def ranked(self, first: Rank = Rank.ERROR, last: Rank = Rank.DISABLED) -> list[RankedName]:
        """Lists task names, failing ones first. It reads only an index, which is enough to count and page."""
        span = Range("rank", start=first, end=str(int(last) + 1))
        return [
            RankedName(Rank(entry.sort[0]), entry.key.sort)
            for entry in self._table.query_index(Index.LISTING, span)
        ]

    def of_type(self, check_type: Literal["calendar", "persona", "ping", "reminder", "watch"]) -> list[Task]:
        entries = self._table.query_index(Index.SUBSET, Range(f"type#{check_type}"))
        return self.get_many([entry.key.sort for entry in entries])

    def public(self) -> list[Task]:
        """Reads the tasks of the status page, in checklist order, and no others."""
        entries = self._table.query_index(Index.LISTING, Range("public"))
        tasks = [
            task for task in self.get_many([each.key.sort for each in entries]) if task.definition.public
        ]
        return sorted(tasks, key=lambda task: task.definition.position)

    def names_with_token(self, token_hash: str) -> list[str]:
        entries = self._table.query_index(Index.SUBSET, Range("ping", start=token_hash, end=token_hash))
        return [entry.key.sort for entry in entries]

    def update(self, name: str, change: Callable[[Task], tuple[TaskState, Sequence[Write]]]) -> Task:
        """Commits the state that `change` gives with its other writes, and asks again after a conflict."""

        def attempt() -> Task:
            task = self.get(name)
            state, writes = change(task)
            put = self.states.put(state)
            commit(self._table, put, *writes)
            return Task(task.definition, replace(state, revision=put.item.revision))

        return retry_on_conflict(attempt)
