"""The routes for stored reminders."""

from pydantic import Field

from ivy_heartbeat.api.schemas import ACTOR, Body, Done, Reply, Served, UndeliveredView, new_router
from ivy_heartbeat.model.errors import InvalidInput, Refused
from ivy_heartbeat.reminders import stored
from ivy_heartbeat.schedule.typed_time import FORMS, parse_when
from ivy_heartbeat.services.deliveries import Deliveries

router = new_router()


class ReminderBody(Body):
    at: int | None = Field(None, description="Epoch milliseconds. Give either this or `when`.")
    when: str | None = Field(None, description=f"Like {FORMS}, in the checklist's time zone.")
    message: str
    channels: list[str] = Field(default_factory=list, description="In place of the default channels.")


class ReminderView(Reply):
    id: str
    at: int
    message: str
    channels: list[str] = Field(description="Empty for the default channels.")


class OneReminder(Reply):
    reminder: ReminderView


class DueReminder(UndeliveredView):
    message: str


class ReminderList(Reply):
    reminders: list[ReminderView]
    undelivered: list[DueReminder] = Field(
        description="Those that are due, for each channel that is owed one."
    )


@router.get("/reminders", summary="List the stored reminders that wait, soonest first")
def list_reminders(runtime: Served) -> ReminderList:
    waiting = stored.list_reminders(runtime.board)
    return ReminderList(
        reminders=[ReminderView.model_validate(each) for each in waiting],
        undelivered=[DueReminder.model_validate(each) for each in Deliveries(runtime.board).of_reminders()],
    )


@router.post("/reminders", summary="Set a reminder", status_code=201)
def add_reminder(runtime: Served, body: ReminderBody) -> OneReminder:
    if (body.at is None) == (body.when is None):
        raise InvalidInput(f"give either 'at', in epoch milliseconds, or 'when', like {FORMS}")
    checklist = runtime.board.checklist.get()
    settings, at = checklist.settings, body.at
    if at is None:
        if not checklist.location:
            raise Refused("no tick has loaded the checklist yet, so its time zone is not known. Try again")
        at = parse_when(body.when or "", runtime.clock(), settings.timezone).at
    reminder = stored.add_reminder(
        runtime.board,
        runtime.host,
        settings,
        at=at,
        message=body.message,
        channels=body.channels,
        actor=ACTOR,
    )
    return OneReminder(reminder=ReminderView.model_validate(reminder))


@router.delete("/reminders/<id>", summary="Cancel a reminder that has not been sent")
def cancel_reminder(runtime: Served, id: str) -> Done:
    return Done(message=f"cancelled the reminder {stored.cancel_reminder(runtime.board, id, actor=ACTOR).id}")
