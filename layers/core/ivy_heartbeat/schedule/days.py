"""Where local days begin and end."""

from datetime import datetime, time, timedelta

from ivy_heartbeat.model.clock import to_datetime
from ivy_heartbeat.schedule.typed_time import on_the_clock


def start_of_day(at: int, timezone: str, days_later: int = 0) -> int:
    """Gives the first moment of the local day that holds `at`, or of a later day."""
    day = to_datetime(at, timezone).date() + timedelta(days=days_later)
    return on_the_clock(datetime.combine(day, time()), timezone).at
