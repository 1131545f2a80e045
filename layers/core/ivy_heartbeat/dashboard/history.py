"""Sums up a task's latest results: their durations, and the SVG paths that plot them."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median_low

from ivy_heartbeat.model.activity import Event

WIDTH, HEIGHT = 1000, 100  # of the plot's view box


@dataclass(frozen=True, kw_only=True)
class History:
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


def _round_up(milliseconds: int) -> int:
    power: int = 10 ** (len(str(max(milliseconds, 10))) - 1)
    return next(step * power for step in (1, 2, 4, 6, 8, 10) if step * power >= milliseconds)
