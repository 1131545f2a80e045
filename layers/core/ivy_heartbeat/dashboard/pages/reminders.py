"""The reminders that are still to come, and the forms that add and cancel one."""

from collections.abc import Callable

from flask import Blueprint
from werkzeug.wrappers import Response

from ivy_heartbeat.dashboard import forms, urls
from ivy_heartbeat.dashboard.context import ACTOR, current
from ivy_heartbeat.dashboard.paging import numbered
from ivy_heartbeat.dashboard.rendering import render_page, sentence
from ivy_heartbeat.model.errors import InvalidInput, NotFound, Refused
from ivy_heartbeat.model.reminder import MAX_REMINDER_LENGTH
from ivy_heartbeat.reminders.channels import channels_at_delivery, usable_channels
from ivy_heartbeat.reminders.coming import ComingReminder, coming_reminders
from ivy_heartbeat.reminders.stored import add_reminder, cancel_reminder
from ivy_heartbeat.schedule.typed_time import TypedTime, full_time, parse_when
from ivy_heartbeat.services.status import tick_status

REMINDERS_PER_PAGE = 20

blueprint = Blueprint("reminders", __name__)


@blueprint.get("/reminders")
def reminder_list() -> Response:
    settings, host, number = current.checklist.settings, current.runtime.host, urls.page_number()
    # One more than this page needs, to learn whether another page follows.
    coming = coming_reminders(
        current.board, current.outline.of_type("reminder"), number * REMINDERS_PER_PAGE + 1
    )
    return render_page(
        "reminders.html",
        status=tick_status(current.board),
        page=numbered(coming, number, REMINDERS_PER_PAGE),
        late=current.deliveries.of_reminders(current.outline.of_type("reminder")),
        held_until=mute_finder(),
        channels=usable_channels(settings, host),
        goes_to=lambda names: channels_at_delivery(names, settings, host),
        max_length=MAX_REMINDER_LENGTH,
    )


@blueprint.get("/reminders/time")
def time_understood() -> Response:
    """Says how a time would be read. The form asks while the user types."""
    try:
        text = _in_words(_read_time(urls.arg("when")))
    except InvalidInput as error:
        text = sentence(str(error))
    return Response(text, mimetype="text/plain")


@blueprint.post("/reminders/add")
def add() -> Response:
    if not current.checklist.location:
        raise Refused(
            "reminders take their time zone and channels from the checklist, and none has been read yet"
        )
    try:
        typed = _read_time(forms.field("when"))
    except InvalidInput as error:
        raise forms.invalid("when", str(error)) from None
    reminder = add_reminder(
        current.board,
        current.runtime.host,
        current.checklist.settings,
        at=typed.at,
        message=forms.field("message"),
        channels=[forms.field("channel")] if forms.field("channel") else [],
        actor=ACTOR,
    )
    said = f"The reminder is set for {_in_words(typed)}"
    if until := mute_finder()(ComingReminder(at=reminder.at, message="", channels=())):
        said += f" A mute will hold it until {full_time(until, current.checklist.settings.timezone)}."
    return urls.redirect_back(said, f"reminder-{reminder.id}")


@blueprint.post("/reminders/cancel")
def cancel() -> Response:
    try:
        reminder = cancel_reminder(current.board, forms.field("reminder"), actor=ACTOR)
    except NotFound:  # reworded, because the original names an id and a command
        raise NotFound("that reminder has been sent or cancelled already") from None
    return urls.redirect_back(f"The reminder is cancelled: {reminder.message}", "coming")


def mute_finder() -> Callable[[ComingReminder], int | None]:
    """Gives a function that tells until when a mute will hold a reminder, if one lasts past its time."""
    mutes, outline = current.board.mutes.get(), current.outline
    return lambda each: mutes.muted_until(each.task, outline.of(each.task).groups, each.at)


def _read_time(typed: str) -> TypedTime:
    return parse_when(typed, current.now, current.checklist.settings.timezone)


def _in_words(typed: TypedTime) -> str:
    timezone = current.checklist.settings.timezone
    return f"{full_time(typed.at, timezone)} ({timezone}). {typed.note}".strip()
