"""The plain rules that decide, before any model is asked, whether a persona may speak. Pure."""

from ivy_heartbeat.model.clock import DAY, MINUTE, format_duration, to_datetime
from ivy_heartbeat.model.persona import Persona
from ivy_heartbeat.persona.situation import Situation
from ivy_heartbeat.schedule.hours import quiet_until

MAX_UNANSWERED = 3
LONGEST_WAIT = DAY
NO_TASK = "no enabled persona task"


def why_silent(persona: Persona, situation: Situation, *, check_queued: bool = False) -> str | None:
    """The reason why the persona must stay silent now, or None if the model may be asked."""
    now, settings, task = situation.now, situation.settings, situation.task_for(persona)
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
    if (left := _wait_left(persona, now)) > 0:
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
