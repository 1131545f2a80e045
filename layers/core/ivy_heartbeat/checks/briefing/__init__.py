"""`briefing`: one message with what is wrong, the day's agenda and reminders, and what the watches found."""

from typing import Annotated

from pydantic import Field

from ivy_heartbeat.checks.base import MAX_STATE_BYTES, CheckContext, CheckType
from ivy_heartbeat.checks.briefing.contents import Contents, collect
from ivy_heartbeat.checks.briefing.news import state_after_listing
from ivy_heartbeat.checks.briefing.rewording import reworded
from ivy_heartbeat.checks.briefing.wording import plain_text, unread_section
from ivy_heartbeat.checks.timed import due_since, result_without_message
from ivy_heartbeat.model.clock import HOUR, MINUTE, format_duration, wall_time
from ivy_heartbeat.model.config import CheckConfig, OneOrMany, Unresolved
from ivy_heartbeat.model.errors import IvyError
from ivy_heartbeat.model.result import MAX_MESSAGE_LENGTH, Result
from ivy_heartbeat.model.schedule import Schedule
from ivy_heartbeat.model.structs import replace
from ivy_heartbeat.model.text import counted, printable, shorten
from ivy_heartbeat.net.reach import is_local_url
from ivy_heartbeat.reminders.wording import with_lateness
from ivy_heartbeat.schedule.timed import time_after

LATEST = 4 * HOUR  # a briefing that is later than this is dropped, unless that would lose something
# The share of the task's time limit in which calendars must answer. The rest is for the model.
_CALENDARS_SHARE = 0.8
_CALENDARS_SHARE_WITH_MODEL = 0.5


class BriefingConfig(CheckConfig):
    is_timed = True
    task_name_keys = ("include",)

    include: Unresolved[OneOrMany[str] | None] = None  # tasks or groups; None means all calendars and watches
    prompt: Unresolved[Annotated[str, Field(max_length=2000)]] = ""

    @classmethod
    def default_timeout_ms(cls, model_url: str) -> int | None:
        return 3 * MINUTE if is_local_url(model_url) else None  # a local model writes slowly


def evaluate(config: BriefingConfig, context: CheckContext) -> Result:
    if result := result_without_message(context):
        return result
    schedule, first_due = context.task.schedule, due_since(context)
    due_at = None if first_due is None else _latest_due(schedule, first_due, context.now)
    prompt = config.prompt.strip()
    share = _CALENDARS_SHARE_WITH_MODEL if prompt else _CALENDARS_SHARE
    contents = collect(config.include, context, calendar_seconds=share * context.deadline.remaining())
    # A laptop that is always opened late would otherwise never tell what only the briefing tells.
    is_needed = context.by_hand or schedule.at or any(each.is_owed for each in contents.news)
    if due_at is not None and context.now - due_at > LATEST and not is_needed:
        due = wall_time(due_at, schedule.timezone)
        return Result.ok(f"dropped: over {format_duration(LATEST)} late (due {due})", sent=False)

    message, shown = plain_text(contents)
    by_model, model_failure = False, ""
    if prompt:
        try:
            # Code names what could not be read, since a model may leave that out.
            parts = reworded(message, prompt, context), unread_section(contents)
            message, by_model = "\n\n".join(filter(None, parts)), True
        except IvyError as error:
            model_failure = str(error)
    if due_at is not None:
        message = with_lateness(message, due_at, context.now, schedule.timezone)
    result = _result(contents, by_model, model_failure)
    # The dashboard shows this text. A check's state is stored as it is given, so it is scrubbed here.
    text = shorten(context.secrets.scrub_result(printable(message)), MAX_MESSAGE_LENGTH)
    state = state_after_listing(contents.bookmarks, contents.news, shown)
    return replace(result, message=message).keeping(state | {"text": text})


def _latest_due(schedule: Schedule, first_due: int, now: int) -> int:
    """Gives the latest time at which it was due. It skips ahead, since many may have been missed."""
    recent = time_after(schedule, first_due, now - LATEST) if first_due < now - LATEST else None
    latest = recent if recent is not None and recent <= now else first_due
    while (at := time_after(schedule, latest, latest)) is not None and at <= now:
        latest = at
    return latest


def _result(contents: Contents, by_model: bool, model_failure: str) -> Result:
    """It is `ok` once the briefing is sent. A failing calendar or watch has an incident of its own."""
    counts = {
        "incident": len(contents.incidents),
        "event": len(contents.events),
        "reminder": len(contents.reminders),
        "finding": sum(each.count for each in contents.news),
    }
    held = ", ".join(counted(count, noun) for noun, count in counts.items() if count)
    phrases = [f"sent: {held}" if held else "sent"]
    if contents.unread:
        phrases.append(f"could not read {', '.join(list(contents.unread)[:3])}")
    if model_failure:
        phrases.append(f"not worded by the model: {model_failure}")
    details = {f"{noun}s": count for noun, count in counts.items()}
    return Result.ok("; ".join(phrases), sent=True, **details, unread=list(contents.unread), byModel=by_model)


CHECK = CheckType(BriefingConfig, evaluate, state_bytes=MAX_STATE_BYTES, runs_last=True)
