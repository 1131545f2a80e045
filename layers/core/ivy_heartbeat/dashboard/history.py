"""Sums up a task's latest results: their durations, their phases, and the SVG paths that plot them."""

from collections.abc import Sequence
from statistics import median_low

from ivy_heartbeat.model.activity import Event
from ivy_heartbeat.model.record import JsonObject
from ivy_heartbeat.model.structs import Frozen

WIDTH, HEIGHT = 1000, 100  # of the plot's view box

# The details that `http` and `tcp` results give, in the order in which they happen.
_PHASES = {
    "dnsMs": "DNS lookup",
    "connectMs": "Connecting",
    "tlsMs": "TLS handshake",
    "firstByteMs": "Waiting for the server",
}


class History(Frozen, kw_only=True):
    count: int
    first_at: int
    last_at: int
    median_ms: int
    longest_ms: int
    top_ms: int  # the top of the plot's scale
    strokes: dict[str, str]  # an SVG path for each status
    marks: list[tuple[str, float]]  # the status and x position (in percent) of each failed result


def summarize(newest_first: Sequence[Event]) -> History | None:
    if not newest_first:
        return None
    first_at, last_at = newest_first[-1].at, newest_first[0].at
    durations = [event.duration_ms or 0 for event in newest_first]
    top_ms = _round_up(max(durations))
    strokes = {"ok": "", "alert": "", "error": ""}
    marks = []
    for event, duration in zip(newest_first, durations, strict=True):
        status = event.metadata["status"]
        share = (event.at - first_at) / (last_at - first_at) if last_at > first_at else 0.5
        strokes[status] += f"M{share * WIDTH:.1f} {HEIGHT}v-{max(1.5, HEIGHT * duration / top_ms):.1f}"
        if status != "ok":
            marks.append((status, round(100 * share, 1)))
    return History(
        count=len(durations),
        first_at=first_at,
        last_at=last_at,
        median_ms=median_low(durations),
        longest_ms=max(durations),
        top_ms=top_ms,
        strokes=strokes,
        marks=marks,
    )


class Phase(Frozen, kw_only=True):
    name: str
    latest_ms: int
    median_ms: int
    start: float  # of its bar, in percent of all the medians together
    width: float


def phases(newest_first: Sequence[Event]) -> list[Phase]:
    """Splits the response time of the results that got an answer. Empty for a type that has no phases."""
    answered = [times for event in newest_first if (times := _phase_times(event.metadata))]
    if not answered:
        return []
    medians = {name: median_low(times.get(name, 0) for times in answered) for name in answered[0]}
    total, start, found = sum(medians.values()) or 1, 0.0, []
    for name, median in medians.items():
        width = 100 * median / total
        found.append(
            Phase(name=name, latest_ms=answered[0][name], median_ms=median, start=start, width=width)
        )
        start += width
    return found


def _phase_times(details: JsonObject) -> dict[str, int]:
    times = {name: details[key] for key, name in _PHASES.items() if isinstance(details.get(key), int)}
    if "Connecting" not in times or not isinstance(details.get("responseMs"), int):
        return {}
    return times | {"Receiving": max(0, details["responseMs"] - sum(times.values()))}


def _round_up(milliseconds: int) -> int:
    power: int = 10 ** (len(str(max(milliseconds, 10))) - 1)
    return next(step * power for step in (1, 2, 4, 6, 8, 10) if step * power >= milliseconds)
