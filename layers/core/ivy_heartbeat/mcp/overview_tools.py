"""The tools that say how things stand and what has changed."""

from dataclasses import asdict
from typing import Annotated

from pydantic import Field

from ivy_heartbeat.brain.heart import heart_prompt, open_incidents
from ivy_heartbeat.history.feed import Change, changes_since
from ivy_heartbeat.mcp.installation import Installation
from ivy_heartbeat.mcp.replies import as_data, local_time, tick_warning
from ivy_heartbeat.model.agenda import AgendaEvent
from ivy_heartbeat.model.finding import Findings
from ivy_heartbeat.model.record import JsonObject
from ivy_heartbeat.model.structs import Frozen
from ivy_heartbeat.model.task import Task
from ivy_heartbeat.model.text import one_line
from ivy_heartbeat.reminders.agenda import read_agenda
from ivy_heartbeat.reminders.day import reminders_of_day
from ivy_heartbeat.services.mutes import list_mutes

MAX_LISTED = 50  # clients cut off a long reply
CHANGES_AT_ONCE = 40


class OverviewTools(Frozen):
    installation: Installation

    def pulse(self) -> JsonObject:
        """How things stand now. Call it first, and for "is anything wrong?" or "what is on today?".

        Gives every task's latest result and schedule (`heart`), the open incidents, most severe first, the
        mutes, and today's calendar events and reminders. It reads what the last checks stored, and runs none.
        """
        board, timezone = self.installation.board, self.installation.timezone()
        agenda = read_agenda(board, timezone)
        incidents = [_incident(task, timezone) for task in open_incidents(board, MAX_LISTED + 1)]
        reminders = [
            {"at": local_time(each.at, timezone), "message": one_line(each.message)}
            | ({"id": each.id} if each.id else {"task": each.task})
            for each in reminders_of_day(board, timezone)
        ]
        mutes = [
            {"covers": str(target), "until": local_time(until, timezone)}
            for target, until in list_mutes(board).items()
        ]
        return as_data(
            {
                **tick_warning(board),
                "now": local_time(board.clock(), timezone),
                "timezone": timezone,
                "heart": heart_prompt(board),
                **_listed("incidents", incidents),
                **_listed("mutes", mutes),
                "agenda": {
                    **_listed("events", [_event(each, timezone) for each in agenda.events]),
                    "calendars": agenda.calendars,
                    "couldNotRead": agenda.unread,
                    "readAt": local_time(agenda.read_at, timezone),
                },
                **_listed("reminders", reminders),
            }
        )

    def changes(
        self,
        cursor: Annotated[
            str | None, Field(description="From your last call, unchanged. Without it: the last 24 hours.")
        ] = None,
    ) -> JsonObject:
        """What is new since you last asked: watches' findings, and incidents that opened, changed or ended.

        Oldest first. Keep the `cursor` of the reply and pass it next time, and you get each change exactly
        once. While `hasMore` is true, call again at once.
        """
        board, timezone = self.installation.board, self.installation.timezone()
        feed = changes_since(board, cursor, CHANGES_AT_ONCE)
        return as_data(
            {
                **tick_warning(board),
                "cursor": feed.cursor,
                "hasMore": feed.has_more,
                "changes": [row for change in feed.items for row in _change_rows(change, timezone)],
            }
        )


def _listed(name: str, rows: list[JsonObject]) -> JsonObject:
    return {name: rows[:MAX_LISTED]} | ({f"{name}CutShort": True} if len(rows) > MAX_LISTED else {})


def _incident(task: Task, timezone: str) -> JsonObject:
    state = task.state
    assert state.incident
    return {
        "task": task.name,
        "severity": task.definition.severity,
        "status": state.last_status,
        "summary": state.last_summary,
        "openedAt": local_time(state.incident.opened_at, timezone),
        "acknowledged": state.incident.acknowledged_at is not None,
    }


def _event(event: AgendaEvent, timezone: str) -> JsonObject:
    times = {"start": local_time(event.start, timezone), "end": local_time(event.end, timezone)}
    when: JsonObject = {"allDay": True} if event.all_day else times
    return {"title": event.title, **when} | ({"location": event.location} if event.location else {})


def _change_rows(change: Change, timezone: str) -> list[JsonObject]:
    shared = {"at": local_time(change.at, timezone), "task": change.task}
    if isinstance(change, Findings):
        return [{"kind": "finding", **shared, **asdict(finding)} for finding in change.items]
    return [
        {
            "kind": f"incident_{change.kind}",
            **shared,
            "incidentId": change.incident_id,
            "status": change.status,
            "summary": change.summary,
        }
    ]
