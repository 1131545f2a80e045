"""Reads what earlier releases stored. The rest of the code knows only the present format."""

from ivy_heartbeat.model.record import JsonObject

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
