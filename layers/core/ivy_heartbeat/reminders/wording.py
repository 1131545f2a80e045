"""How a reminder says that it is late."""

from ivy_heartbeat.model.clock import format_age, wall_time
from ivy_heartbeat.schedule.timed import LATE_AFTER


def is_late(due_at: int, now: int) -> bool:
    return now - due_at > LATE_AFTER


def with_lateness(message: str, due_at: int, now: int, timezone: str) -> str:
    if not is_late(due_at, now):
        return message
    return f"{message}\n({format_age(now - due_at)} late: this was due {wall_time(due_at, timezone)})"
