"""All repositories, over one table."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Generic, TypeVar

from msgspec import field, json

from ivy_heartbeat.blackboard.activity import SESSIONS, Events, PulseRecord, Sessions
from ivy_heartbeat.blackboard.channels import ChannelTroubles, UntoldIncidents
from ivy_heartbeat.blackboard.check_states import CheckStates
from ivy_heartbeat.blackboard.checklist import ChecklistRecord
from ivy_heartbeat.blackboard.findings import FindingsLog
from ivy_heartbeat.blackboard.history import IncidentEntries, Spans
from ivy_heartbeat.blackboard.jobs import JOBS, Jobs, QueueLeases
from ivy_heartbeat.blackboard.memories import Memories, MemoryTallyRecord
from ivy_heartbeat.blackboard.mutes import MutesRecord
from ivy_heartbeat.blackboard.outage_file import OutageFile
from ivy_heartbeat.blackboard.records import WAKE_PARTITION
from ivy_heartbeat.blackboard.reminders import REMINDERS, Reminders
from ivy_heartbeat.blackboard.sync import SyncedFiles, SyncRecord
from ivy_heartbeat.blackboard.table import (
    FORMAT_VERSION,
    Index,
    Range,
    Table,
    Write,
    commit,
    commit_groups,
    commit_separately,
)
from ivy_heartbeat.blackboard.tasks import STATES, Tasks
from ivy_heartbeat.blackboard.upgrade import upgraded_queue
from ivy_heartbeat.model.clock import Clock
from ivy_heartbeat.model.job import Job
from ivy_heartbeat.model.lazy import load
from ivy_heartbeat.model.record import time_key
from ivy_heartbeat.model.structs import Frozen

if TYPE_CHECKING:
    from ivy_heartbeat.blackboard.agenda import Agendas
    from ivy_heartbeat.blackboard.knowledge import KnowledgeEntries, SeedingRecord
    from ivy_heartbeat.blackboard.llm import ServerSupportRecord, Usage
    from ivy_heartbeat.blackboard.personas import Messages, Notes, People, Personas, Topics

R = TypeVar("R")


class Waking(Frozen):
    """What needs attention, with wake times, earliest first. An index can lag: read a record to be sure."""

    tasks: dict[str, int] = field(default_factory=dict)
    queues: dict[str, int] = field(default_factory=dict)
    sessions: dict[str, int] = field(default_factory=dict)
    reminders: dict[str, int] = field(default_factory=dict)


class _OnFirstUse(Generic[R]):
    """A repository that most ticks do not need. Its module is imported when it is first used."""

    def __init__(self, place: str) -> None:
        self._place = f"{__package__}.{place}"

    def __set_name__(self, _owner: type, name: str) -> None:
        self._name = name

    def __get__(self, board: "Blackboard", _owner: type) -> R:
        repository: R = vars(board).setdefault(self._name, load(self._place)(board.table, board.clock))
        return repository


class Blackboard:
    """Everything that is stored. Each attribute is the repository of one kind of record."""

    agendas: "_OnFirstUse[Agendas]" = _OnFirstUse("agenda:Agendas")
    knowledge: "_OnFirstUse[KnowledgeEntries]" = _OnFirstUse("knowledge:KnowledgeEntries")
    seeding: "_OnFirstUse[SeedingRecord]" = _OnFirstUse("knowledge:SeedingRecord")
    usage: "_OnFirstUse[Usage]" = _OnFirstUse("llm:Usage")
    server_support: "_OnFirstUse[ServerSupportRecord]" = _OnFirstUse("llm:ServerSupportRecord")
    personas: "_OnFirstUse[Personas]" = _OnFirstUse("personas:Personas")
    messages: "_OnFirstUse[Messages]" = _OnFirstUse("personas:Messages")
    notes: "_OnFirstUse[Notes]" = _OnFirstUse("personas:Notes")
    topics: "_OnFirstUse[Topics]" = _OnFirstUse("personas:Topics")
    people: "_OnFirstUse[People]" = _OnFirstUse("personas:People")

    def __init__(self, table: Table, clock: Clock, outage_file: OutageFile | None = None) -> None:
        self.outage_file = outage_file or OutageFile()
        self.table = table
        self.clock = clock
        self.checklist = ChecklistRecord(table, clock)
        self.pulse = PulseRecord(table, clock)
        self.tasks = Tasks(table, clock)
        self.check_states = CheckStates(table, clock)
        self.events = Events(table, clock)
        self.findings = FindingsLog(table, clock)
        self.spans = Spans(table, clock)
        self.incident_entries = IncidentEntries(table, clock)
        self.sessions = Sessions(table, clock)
        self.jobs = Jobs(table, clock)
        self.queue_leases = QueueLeases(table, clock)
        self.untold = UntoldIncidents(table, clock)
        self.channel_troubles = ChannelTroubles(table, clock)
        self.reminders = Reminders(table, clock)
        self.mutes = MutesRecord(table, clock)
        self.memories = Memories(table, clock)
        self.memory_tally = MemoryTallyRecord(table, clock)
        self.sync = SyncRecord(table, clock)
        self.synced_files = SyncedFiles(table, clock)

    def commit(self, *writes: Write) -> None:
        """Commits all the writes or none. Raises `Conflict` if any record has changed since it was read."""
        commit(self.table, *writes)

    def commit_separately(self, writes: Iterable[Write]) -> None:
        """Commits each write by itself. A conflict leaves that one out, and any other failure is raised."""
        commit_separately(self.table, writes)

    def commit_groups(self, groups: Iterable[Sequence[Write]]) -> None:
        """Commits each group of writes by itself. A conflict leaves that group out."""
        commit_groups(self.table, groups)

    def jobs_to_change(self, queue: str) -> list[Job]:
        """As `jobs.in_queue`, but first stores the jobs of earlier releases in the present format.

        Use it before writing any of them, which would lose what they say of their channel's knowledge.
        """
        items = self.table.query(Range(JOBS + queue))
        read = [(item, job) for item in items if (job := self.jobs.recover(item))]
        jobs = [job for _, job in read]
        old = {
            job.id: json.decode(item.data)
            for item, job in read
            if item.format < FORMAT_VERSION and not job.damaged
        }
        if not old:
            return jobs
        names = {job.notice.task for job in jobs if job.notice and job.notice.task}
        open_incidents = {each.name: each.incident_id for each in self.tasks.states.get_many(sorted(names))}
        for job, untold in reversed(list(upgraded_queue(jobs, old, open_incidents))):
            self.commit(self.jobs.put(job), *([self.untold.put(untold)] if untold else []))
        return self.jobs.in_queue(queue)

    def waking(self, until: int) -> Waking:
        """Finds the tasks, job queues, sessions and reminders that are due by `until`, in one index query."""
        waking = Waking()
        for sort, key in self.table.query_index(Index.WAKE, Range(WAKE_PARTITION, end=time_key(until))):
            if key.partition == STATES:
                waking.tasks[key.sort] = int(sort)
            elif key.partition == SESSIONS:
                waking.sessions[key.sort] = int(sort)
            elif key.partition == REMINDERS:
                waking.reminders[key.sort] = int(sort)
            elif key.partition.startswith(JOBS):
                waking.queues.setdefault(key.partition.removeprefix(JOBS), int(sort))
        return waking
