"""All repositories, over one table."""

from collections.abc import Iterable, Sequence
from typing import Any

from msgspec import field, json

from ivy_heartbeat.blackboard import activity, brain, jobs, llm, personas, tasks, timed
from ivy_heartbeat.blackboard.activity import SESSIONS, OutageFile
from ivy_heartbeat.blackboard.jobs import JOBS
from ivy_heartbeat.blackboard.records import SINGLETONS, WAKE_PARTITION, Repository
from ivy_heartbeat.blackboard.table import (
    FORMAT_VERSION,
    BlackboardError,
    Index,
    Item,
    Range,
    Table,
    Write,
    commit,
    commit_groups,
    commit_separately,
)
from ivy_heartbeat.blackboard.upgrade import upgraded_queue
from ivy_heartbeat.model.clock import Clock
from ivy_heartbeat.model.job import Job
from ivy_heartbeat.model.record import Frozen, Record, time_key


class Waking(Frozen):
    """What needs attention, with wake times, earliest first. An index can lag: read a record to be sure."""

    tasks: dict[str, int] = field(default_factory=dict)
    queues: dict[str, int] = field(default_factory=dict)
    sessions: dict[str, int] = field(default_factory=dict)
    reminders: dict[str, int] = field(default_factory=dict)


class Blackboard:
    """Everything that is stored. Each attribute is the repository of one kind of record."""

    def __init__(self, table: Table, clock: Clock, outage_file: OutageFile | None = None) -> None:
        self.outage_file = outage_file or OutageFile()
        self.table = table
        self.clock = clock
        self.checklist = tasks.ChecklistRecord(table, clock)
        self.pulse = activity.PulseRecord(table, clock)
        self.tasks = tasks.Tasks(table, clock)
        self.check_states = tasks.CheckStates(table, clock)
        self.events = activity.Events(table, clock)
        self.findings = tasks.FindingsLog(table, clock)
        self.spans = tasks.Spans(table, clock)
        self.incident_entries = tasks.IncidentEntries(table, clock)
        self.sessions = activity.Sessions(table, clock)
        self.jobs = jobs.Jobs(table, clock)
        self.queue_leases = jobs.QueueLeases(table, clock)
        self.untold = jobs.UntoldIncidents(table, clock)
        self.channel_troubles = jobs.ChannelTroubles(table, clock)
        self.reminders = timed.Reminders(table, clock)
        self.mutes = jobs.MutesRecord(table, clock)
        self.memories = brain.Memories(table, clock)
        self.memory_tally = brain.MemoryTallyRecord(table, clock)
        self.sync = brain.SyncRecord(table, clock)
        self.knowledge = brain.KnowledgeEntries(table, clock)
        self.seeding = brain.SeedingRecord(table, clock)
        self.agendas = timed.Agendas(table, clock)
        self.usage = llm.Usage(table, clock)
        self.server_support = llm.ServerSupportRecord(table, clock)
        self.personas = personas.Personas(table, clock)
        self.messages = personas.Messages(table, clock)
        self.notes = personas.Notes(table, clock)
        self.topics = personas.Topics(table, clock)
        self.people = personas.People(table, clock)
        self.synced_files = brain.SyncedFiles(table, clock)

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
        found = [job for _, job in read]
        old = {
            job.id: json.decode(item.data)
            for item, job in read
            if item.format < FORMAT_VERSION and not job.damaged
        }
        if not old:
            return found
        names = {job.notice.task for job in found if job.notice and job.notice.task}
        open_incidents = {each.name: each.incident_id for each in self.tasks.states.get_many(sorted(names))}
        for job, untold in reversed(list(upgraded_queue(found, old, open_incidents))):
            self.commit(self.jobs.put(job), *([self.untold.put(untold)] if untold else []))
        return self.jobs.in_queue(queue)

    def waking(self, until: int) -> Waking:
        """Finds the tasks, job queues, sessions and reminders that are due by `until`, in one index query."""
        waking = Waking()
        for sort, key in self.table.query_index(Index.WAKE, Range(WAKE_PARTITION, end=time_key(until))):
            if key.partition == tasks.STATES:
                waking.tasks[key.sort] = int(sort)
            elif key.partition == SESSIONS:
                waking.sessions[key.sort] = int(sort)
            elif key.partition == timed.REMINDERS:
                waking.reminders[key.sort] = int(sort)
            elif key.partition.startswith(JOBS):
                waking.queues.setdefault(key.partition.removeprefix(JOBS), int(sort))
        return waking


# By the partition's name up to its first #, and a singleton by its own name.
REPOSITORIES: dict[str, type[Repository[Any]]] = {
    "agenda": timed.Agendas,
    "channel-trouble": jobs.ChannelTroubles,
    "check-state": tasks.CheckStates,
    "checklist": tasks.ChecklistRecord,
    "event": activity.Events,
    "findings": tasks.FindingsLog,
    "incident": tasks.IncidentEntries,
    "job": jobs.Jobs,
    "knowledge": brain.KnowledgeEntries,
    "knowledge-seeding": brain.SeedingRecord,
    "lane": jobs.QueueLeases,
    "memory": brain.Memories,
    "memory-tally": brain.MemoryTallyRecord,
    "message": personas.Messages,
    "model-server": llm.ServerSupportRecord,
    "model-usage": llm.Usage,
    "mutes": jobs.MutesRecord,
    "note": personas.Notes,
    "person": personas.People,
    "persona": personas.Personas,
    "pulse": activity.PulseRecord,
    "reminder": timed.Reminders,
    "session": activity.Sessions,
    "span": tasks.Spans,
    "state": tasks.States,
    "sync": brain.SyncRecord,
    "synced": brain.SyncedFiles,
    "task": tasks.Definitions,
    "topic": personas.Topics,
    "untold": jobs.UntoldIncidents,
}


def repository_of(board: Blackboard, item: Item) -> Repository[Any]:
    partition, sort = item.key
    kind = sort if partition == SINGLETONS else partition.partition("#")[0]
    if kind not in REPOSITORIES:
        raise BlackboardError(f"{kind!r} is not a kind of record that this version knows")
    return REPOSITORIES[kind](board.table, board.clock)


def record_in(board: Blackboard, item: Item) -> Record:
    """Decodes an item of any kind. Raises `BlackboardError` unless it is sound and under its own key."""
    record: Record = repository_of(board, item).decode(item)
    return record
