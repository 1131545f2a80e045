"""The plain rules that decide, before any model is asked, whether a persona may speak. Pure."""

from dataclasses import dataclass, replace

from ivy_heartbeat.model.checklist import Settings
from ivy_heartbeat.model.clock import DAY, MINUTE, format_duration, to_datetime
from ivy_heartbeat.model.persona import ChatMessage, Persona
from ivy_heartbeat.schedule.hours import quiet_until

MAX_UNANSWERED = 3
LONGEST_WAIT = DAY
NO_TASK = "no enabled persona task"


@dataclass(frozen=True, kw_only=True)
class Circumstances:
    now: int
    settings: Settings
    has_task: bool = True
    muted: bool = False
    check_queued: bool = False
    calls_left: bool = True


def why_silent(persona: Persona, circumstances: Circumstances) -> str | None:
    """None when the model may be asked."""
    now, settings = circumstances.now, circumstances.settings
    if persona.paused:
        return "paused"
    if not circumstances.has_task:
        return NO_TASK
    if circumstances.muted:  # or its messages would be held back, and then come all at once
        return "muted"
    if persona.unanswered >= MAX_UNANSWERED:
        return f"{persona.unanswered} messages are unanswered; it waits for the human"
    if (left := _wait_left(persona, now)) > 0:
        return f"too soon (next check in {format_duration(-(-left // MINUTE) * MINUTE)})"
    if circumstances.check_queued:
        return "a check is already queued"
    if until := quiet_until(settings.quiet_hours, settings.timezone, now):
        return f"quiet hours (until {to_datetime(until, settings.timezone):%H:%M})"
    if not circumstances.calls_left:
        return "the daily call limit is reached"
    return None


def wait(persona: Persona) -> int:
    doubled = persona.heartbeat_delay_ms << min(persona.declined_count + persona.unanswered, 32)
    return max(persona.heartbeat_delay_ms, min(doubled, LONGEST_WAIT))


def _wait_left(persona: Persona, now: int) -> int:
    times = [at for at in (persona.last_message_at, persona.last_heartbeat) if at is not None]
    # A time far ahead was taken from a clock that was wrong, and must not silence the persona until then.
    starts = [at for at in times or [persona.created_at] if at <= now + LONGEST_WAIT]
    return max(starts, default=0) + wait(persona) - now


def after_no(persona: Persona, now: int) -> Persona:
    return replace(persona, last_heartbeat=now, declined_count=persona.declined_count + 1)


def after_message(persona: Persona, message: ChatMessage, *, is_check_in: bool = False) -> Persona:
    """For the newest message. A persona's first after the human's is an answer, and awaits none."""
    if message.role == "human":
        return replace(
            persona,
            last_message_at=message.timestamp,
            last_human_at=message.timestamp,
            human_turns=persona.human_turns + 1,
            owes_answer=True,
            declined_count=0,
            unanswered=0,
        )
    unanswered = persona.unanswered + (is_check_in or not persona.owes_answer)
    return replace(persona, last_message_at=message.timestamp, owes_answer=False, unanswered=unanswered)
