"""Every kind of record, for what handles items of all kinds at once."""

from typing import Any

from ivy_heartbeat.blackboard import (
    activity,
    agenda,
    channels,
    check_states,
    checklist,
    findings,
    history,
    jobs,
    knowledge,
    llm,
    memories,
    mutes,
    personas,
    reminders,
    sync,
    tasks,
)
from ivy_heartbeat.blackboard.board import Blackboard
from ivy_heartbeat.blackboard.records import SINGLETONS, Repository
from ivy_heartbeat.blackboard.table import BlackboardError, Item
from ivy_heartbeat.model.record import Record

# By the partition's name up to its first #, and a singleton by its own name.
REPOSITORIES: dict[str, type[Repository[Any]]] = {
    "agenda": agenda.Agendas,
    "channel-trouble": channels.ChannelTroubles,
    "check-state": check_states.CheckStates,
    "checklist": checklist.ChecklistRecord,
    "event": activity.Events,
    "findings": findings.FindingsLog,
    "incident": history.IncidentEntries,
    "job": jobs.Jobs,
    "knowledge": knowledge.KnowledgeEntries,
    "knowledge-seeding": knowledge.SeedingRecord,
    "lane": jobs.QueueLeases,
    "memory": memories.Memories,
    "memory-tally": memories.MemoryTallyRecord,
    "message": personas.Messages,
    "model-server": llm.ServerSupportRecord,
    "model-usage": llm.Usage,
    "mutes": mutes.MutesRecord,
    "note": personas.Notes,
    "person": personas.People,
    "persona": personas.Personas,
    "pulse": activity.PulseRecord,
    "reminder": reminders.Reminders,
    "session": activity.Sessions,
    "span": history.Spans,
    "state": tasks.States,
    "sync": sync.SyncRecord,
    "synced": sync.SyncedFiles,
    "task": tasks.Definitions,
    "topic": personas.Topics,
    "untold": channels.UntoldIncidents,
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
