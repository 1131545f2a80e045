"""Reads what earlier releases stored. The rest of the code knows only the present format."""

from collections.abc import Iterator, Mapping, Sequence

from ivy_heartbeat.model.job import Job, Untold
from ivy_heartbeat.model.record import JsonObject, replace

# What formats 1 and 2 put in the place of a task's name, in a notice that belongs to no task.
_OWN_TITLES = ("checklist", "heartbeat", "personas", "Reminder")


def upgraded_fields(partition: str, fields: JsonObject) -> JsonObject:
    """Gives the fields of a record of format 1 or 2 as format 3 has them."""
    notice = fields.get("notice")
    if partition.startswith("job#") and isinstance(notice, dict):
        title = notice.get("check")
        is_of_task = title not in _OWN_TITLES or any(
            map(notice.get, ("incident_id", "findings", "instruction"))
        )
        return fields | {"notice": notice | {"title": title, "task": title if is_of_task else None}}
    return fields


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
