"""Reads what earlier releases stored. The rest of the code knows only the present format."""

from collections.abc import Iterator, Mapping, Sequence

import msgspec

from ivy_heartbeat.blackboard.table import Item, Range, Table
from ivy_heartbeat.model.job import Job, Untold
from ivy_heartbeat.model.record import JsonObject, replace, time_key
from ivy_heartbeat.model.task import cause_digest

# What formats 1 and 2 put in the place of a task's name, in a notice that belongs to no task.
_OWN_TITLES = ("checklist", "heartbeat", "personas", "Reminder")


def upgraded_data(item: Item, table: Table) -> str:
    """Gives the JSON of an item as format 3 has it. Only jobs and task states were different before."""
    kind, name = item.key.partition.partition("#")[0], item.key.sort
    fields = fields_of(item.data) if item.is_old and kind in ("job", "state") else {}
    if isinstance(notice := fields.get("notice"), dict):
        title = notice.get("check")
        is_of_task = title not in _OWN_TITLES or any(
            map(notice.get, ("incident_id", "findings", "instruction"))
        )
        notice |= {"title": title, "task": title if is_of_task else None}
    elif isinstance(incident := fields.get("incident"), dict):
        # Format 1 kept no history, so its incident has no id. It gets the same one at each reading.
        if not incident.get("id") and isinstance(opened_at := incident.get("opened_at"), int):
            incident |= {"id": f"{time_key(opened_at)}-{cause_digest(name)}", "lacks_opening": True}
        if incident.get("channels") is None:  # format 1 told whichever channels the task had
            stored = table.query(Range("task", start=name, end=name))
            definition = fields_of(stored[0].data) if stored else {}
            incident["channels"] = definition.get("channels", ["terminal"])
    else:
        return item.data
    return msgspec.json.encode(fields).decode()


def upgraded_message(fields: JsonObject) -> JsonObject:
    """Reads a message that release 0.1 sent, and that was still in SQS during the upgrade."""
    return fields | {"queue": fields["lane"], "kind": "jobs"} if fields.get("lane") else fields


def fields_of(data: str) -> JsonObject:
    """Gives a record's fields, or none if it is too damaged."""
    try:
        return msgspec.json.decode(data, type=JsonObject)
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        return {}


def upgraded_queue(
    jobs: Sequence[Job], old_fields: Mapping[str, JsonObject], open_incidents: Mapping[str, str]
) -> Iterator[tuple[Job, Untold | None]]:
    """Gives each older job of a channel's queue as it is to be stored, with the record that it calls for.

    `old_fields` holds those jobs as they are stored, by id, and `open_incidents` the incident ids by task.
    Format 2 marked the first alert of an incident in its job. Format 1 kept neither that nor the incident.
    """
    seen_tasks, seen_incidents = set(), set()
    for job in _with_incident_ids(jobs, old_fields, open_incidents):
        notice, fields, untold = job.notice, old_fields.get(job.id), None
        if notice and notice.incident_id:
            if fields and "addressees" in fields:
                is_first, may_know = fields.get("opens"), bool(fields.get("started"))
            else:  # nothing says whether a task's oldest alert is the first of its incident
                is_first, may_know = notice.kind == "alert", notice.task not in seen_tasks
            if is_first and notice.incident_id not in seen_incidents:
                untold = Untold(channel=job.channel, incident_id=notice.incident_id, may_know=may_know)
            seen_tasks.add(notice.task)
            seen_incidents.add(notice.incident_id)
        if fields and notice and "addressees" not in fields:
            was_held = job.not_before and not job.attempts
            job = replace(job, addressees=(job.channel,), hold="mute" if was_held else None)
        if fields:
            yield job, untold


def _with_incident_ids(
    jobs: Sequence[Job], old_fields: Mapping[str, JsonObject], open_incidents: Mapping[str, str]
) -> list[Job]:
    """Gives the notices of format 1 their incidents. Each recovery or closure ends one."""
    incident_of, newest_first = dict(open_incidents), []
    for job in reversed(jobs):
        notice, fields = job.notice, old_fields.get(job.id)
        if notice and notice.task and notice.incident_id:
            incident_of[notice.task] = notice.incident_id
        elif notice and notice.task and notice.kind != "message" and fields:
            if notice.is_end:
                incident_of[notice.task] = job.id
            if "addressees" not in fields or notice.incident_id == "":
                job = replace(job, notice=replace(notice, incident_id=incident_of.get(notice.task) or None))
        newest_first.append(job)
    return newest_first[::-1]
