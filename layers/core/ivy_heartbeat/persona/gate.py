"""The plain rules that decide, before any model is asked, whether a persona may speak. Pure."""

from collections.abc import Sequence

from ivy_heartbeat.model.clock import DAY, MINUTE, format_duration, to_datetime
from ivy_heartbeat.model.job import Job
from ivy_heartbeat.model.persona import Note, Persona
from ivy_heartbeat.persona.situation import Situation
from ivy_heartbeat.persona.wishes import due_follow_ups, in_force, why_quiet
from ivy_heartbeat.schedule.hours import quiet_until

MAX_UNANSWERED = 3
LONGEST_WAIT = DAY
NO_TASK = "no enabled persona task"


def why_silent(
    persona: Persona, situation: Situation, notes: Sequence[Note] = (), *, queued: Sequence[Job] = ()
) -> str | None:
    """The reason why the persona must stay silent now, or None if the model may be asked.

    `queued` holds the jobs in its queue.
    """
    task = situation.task_for(persona)
    if persona.damaged:  # it may have lost its `paused` or its count of unanswered messages
        return "its record is damaged"
    if persona.paused:
        return "paused"
    if task is None:
        return NO_TASK
    # While muted, its messages would be held back and then arrive all at once.
    if task.name in situation.muted:
        return "muted"
    if persona.unanswered >= MAX_UNANSWERED:
        return f"{persona.unanswered} messages are unanswered; it waits for the human"
    if cause := failed_try(queued):
        return f"its check-in failed, and is tried again: {cause}"
    return _why_not_now(persona, situation, in_force(notes, persona, situation.now), bool(queued))


def failed_try(queued: Sequence[Job]) -> str:
    """Why the last try at a check-in failed, or "" if none did. An answer has its own `AnswerState`."""
    failed = (
        job for job in queued if job.failing_since is not None and job.request and not job.request.is_answer
    )
    return next((job.last_error for job in failed), "")


def _why_not_now(
    persona: Persona, situation: Situation, notes: Sequence[Note], check_queued: bool
) -> str | None:
    now, settings = situation.now, situation.settings
    if wish := why_quiet(notes, persona, now, settings.timezone):
        return wish
    # A follow-up gets one check at its time, whatever the wait.
    is_due = any((note.at or 0) > (persona.last_heartbeat or 0) for note in due_follow_ups(notes, now))
    if (left := _wait_left(persona, now)) > 0 and not is_due:
        return f"too soon (next check in {format_duration(-(-left // MINUTE) * MINUTE)})"
    if check_queued:
        return "a check is already queued"
    if until := quiet_until(settings.quiet_hours, settings.timezone, now):
        return f"quiet hours (until {to_datetime(until, settings.timezone):%H:%M})"
    if not situation.has_calls_left:
        return "the daily call limit is reached"
    return None


def wait(persona: Persona) -> int:
    """The time between checks. It doubles with each "no" and each unanswered message, up to a day."""
    doubled = persona.heartbeat_delay_ms << min(persona.declined_count + persona.unanswered, 32)
    return max(persona.heartbeat_delay_ms, min(doubled, LONGEST_WAIT))


def _wait_left(persona: Persona, now: int) -> int:
    times = [at for at in (persona.last_message_at, persona.last_heartbeat) if at is not None]
    # A time far ahead was taken from a clock that was wrong, and must not silence the persona until then.
    starts = [at for at in times or [persona.created_at] if at <= now + LONGEST_WAIT]
    return max(starts, default=0) + wait(persona) - now
