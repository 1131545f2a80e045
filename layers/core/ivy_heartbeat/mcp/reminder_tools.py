"""The tools for stored reminders."""

from typing import Annotated

from pydantic import Field

from ivy_heartbeat.mcp.installation import ACTOR, Installation
from ivy_heartbeat.mcp.replies import as_data, local_time, tick_warning
from ivy_heartbeat.model.record import JsonObject
from ivy_heartbeat.model.reminder import Reminder
from ivy_heartbeat.model.structs import Frozen
from ivy_heartbeat.reminders import stored
from ivy_heartbeat.reminders.channels import channels_at_delivery
from ivy_heartbeat.schedule.typed_time import FORMS, full_time, parse_when


class ReminderTools(Frozen):
    installation: Installation

    def remind(
        self,
        when: Annotated[str, Field(description=f"Like {FORMS}, in the checklist's time zone.")],
        message: Annotated[str, Field(description="The words that the user will get.")],
    ) -> JsonObject:
        """Sends the user a message once, at a later time, also when you are not running.

        Tell the user the time that was `understood`. The message goes to the user, never to an agent.
        One that repeats is a task in the checklist: see `checklist_guide`.
        """
        runtime, settings = self.installation.runtime, self.installation.settings()
        typed, timezone = parse_when(when, runtime.clock(), settings.timezone), settings.timezone
        reminder = stored.add_reminder(
            runtime.board, runtime.host, settings, at=typed.at, message=message, actor=ACTOR
        )
        return {
            "reminder": _view(reminder, timezone),
            "understood": f"{full_time(reminder.at, timezone)} ({timezone}). {typed.note or ''}".strip(),
            "goesTo": list(channels_at_delivery(reminder.channels, settings, runtime.host)),
            **tick_warning(runtime.board),
        }

    def list_reminders(self) -> JsonObject:
        """The one-time reminders that are still to be sent, soonest first. Repeating ones are tasks."""
        waiting, timezone = stored.list_reminders(self.installation.board), self.installation.timezone()
        return as_data({"reminders": [_view(each, timezone) for each in waiting]})

    def cancel_reminder(
        self, id: Annotated[str, Field(description="From `list_reminders` or `remind`.")]
    ) -> JsonObject:
        """Deletes a one-time reminder that has not been sent yet."""
        reminder = stored.cancel_reminder(self.installation.board, id, actor=ACTOR)
        return as_data({"cancelled": _view(reminder, self.installation.timezone())})


def _view(reminder: Reminder, timezone: str) -> JsonObject:
    return {"id": reminder.id, "at": local_time(reminder.at, timezone), "message": reminder.message}
