"""Faults at the edges of a process: its blackboard, its queue and its time."""

import inspect
from enum import StrEnum
from typing import NamedTuple

from ivy_heartbeat.blackboard.table import BlackboardError, Delete, Put


class Fault(StrEnum):
    FAIL = "fail"  # nothing is done, and the answer is an error
    LOST_REPLY = "lost reply"  # it is done, and the answer is an error all the same
    KILL = "kill"  # the process ends here, and cleans nothing up
    OVERLAP = "overlap"  # another tick and its workers run first
    FREEZE = "freeze"  # the same, but so much later that every lease has run out
    OUT_OF_TIME = "out of time"  # the Lambda's time is up from here on


class Point(NamedTuple):
    """A moment at which a fault can strike."""

    kind: str  # read, write, queue, send (before the channel has it) or sent (after)
    site: tuple[str, ...] = ()  # the product's functions that led here, innermost first
    puts: frozenset[str] = frozenset()  # the partitions in which a write stores something
    deletes: frozenset[str] = frozenset()  # and those from which it deletes


class Killed(BaseException):
    pass


class Process:
    """One invocation. It is the `Table`, the `MessageQueue` and the `Budget` of the code that it runs."""

    def __init__(self, simulation, seconds):
        self._simulation = simulation
        self._table = simulation.world.board.table
        self.seconds = seconds
        self.dead = False

    def remaining(self):
        return self.seconds

    def get_many(self, keys):
        return self._read(self._table.get_many, keys) if keys else {}

    def query(self, span):
        return self._read(self._table.query, span)

    def query_index(self, index, span):
        return self._simulation.lagging(index, span, self._read(self._table.query_index, index, span))

    def commit_each(self, commits):
        return [self._commit(writes) for writes in commits]

    def purge(self, now):
        self._read(self._table.purge, now)

    def send(self, messages, delay_ms=0):
        unsent = []
        for message in messages:
            fault = self._reach("queue")
            if fault != Fault.FAIL:
                self._simulation.messages.append(message)
            if fault in (Fault.FAIL, Fault.LOST_REPLY):
                unsent.append(message)
        return unsent

    def _read(self, operation, *arguments):
        if self._reach("read") in (Fault.FAIL, Fault.LOST_REPLY):
            raise BlackboardError("the read failed")
        return operation(*arguments)

    def _commit(self, writes):
        self._simulation.note_slots(writes)
        puts = frozenset(write.item.key.partition for write in writes if isinstance(write, Put))
        deletes = frozenset(write.key.partition for write in writes if isinstance(write, Delete))
        fault = self._reach("write", puts, deletes)
        failure = None if fault == Fault.FAIL else self._table.commit_each([writes])[0]
        return BlackboardError("the write failed") if fault in (Fault.FAIL, Fault.LOST_REPLY) else failure

    def _reach(self, kind, *partitions):
        fault = None if self.dead else self._simulation.strike(self, Point(kind, _call_site(), *partitions))
        if self.dead:
            raise Killed
        return fault


def _call_site():
    frame, names = inspect.currentframe().f_back.f_back, []
    while frame:
        if frame.f_globals["__name__"].startswith("ivy_heartbeat."):
            names.append(frame.f_code.co_qualname)
        frame = frame.f_back
    return tuple(names)
