"""Works out what a task's page shows of its results: their details, durations and phases, and the runbook."""

import functools
import re
from collections.abc import Sequence
from statistics import median_low
from typing import TYPE_CHECKING, Any, Literal

from markupsafe import Markup

from ivy_heartbeat.blackboard.activity import Event
from ivy_heartbeat.model.record import Frozen, JsonObject

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

MAX_DETAILS = 20

_SHOWN_ELSEWHERE = ("checkName", "checkType", "status", "severity")
_ACRONYMS = re.compile(r"\b(dns|tls|url|cpu|ip|id|ttl|json)\b")
_TIMES = range(10**11, 10**14)  # in epoch milliseconds, from 1973 to the year 5138
_LINKS = ("http://", "https://", "mailto:")
WIDTH, HEIGHT = 1000, 100  # of the plot's view box

# The details that `http` and `tcp` results give, in the order in which they happen.
_PHASES = {
    "dnsMs": "DNS lookup",
    "connectMs": "Connecting",
    "tlsMs": "TLS handshake",
    "firstByteMs": "Waiting for the server",
}


class Detail(Frozen):
    label: str
    kind: Literal["time", "duration", "other"]
    value: Any


def details_in_words(details: JsonObject) -> list[Detail]:
    shown = [(key, value) for key, value in details.items() if key not in _SHOWN_ELSEWHERE]
    return [_detail(key, value) for key, value in shown[:MAX_DETAILS]]


def _detail(key: str, value: object) -> Detail:
    if key.endswith("At") and (value is None or (type(value) is int and value in _TIMES)):
        return Detail(_label(key.removesuffix("At")), "time", value)
    if key.endswith("Ms") and isinstance(value, int | float):
        return Detail(_label(key.removesuffix("Ms")), "duration", round(value))
    if isinstance(value, bool):
        value = "yes" if value else "no"
    elif isinstance(value, list) and all(isinstance(each, str) for each in value):
        value = ", ".join(value) or None
    return Detail(_label(key), "other", "none" if value is None else value)


def _label(key: str) -> str:
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|_", " ", key).lower()
    words = _ACRONYMS.sub(lambda found: found[0].upper(), words)
    return words[:1].upper() + words[1:]


def runbook_html(notes: str) -> Markup:
    parser = _parser()
    tokens = parser.parse(notes)
    for token in tokens:
        token.attrs.pop("style", None)  # a table's alignment, which the content security policy would block
        if token.type in ("heading_open", "heading_close"):
            token.tag = "h3"  # below the heading of its card
    return Markup(parser.renderer.render(tokens, parser.options, {}))


@functools.cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    parser = MarkdownIt("commonmark", {"html": False})
    parser.validateLink = lambda url: url.lower().startswith(_LINKS)  # type: ignore[method-assign]
    return parser.enable(["table", "strikethrough"]).disable("image")


class Durations(Frozen, kw_only=True):
    count: int
    first_at: int
    last_at: int
    median_ms: int
    longest_ms: int
    top_ms: int  # the top of the plot's scale
    strokes: dict[str, str]  # an SVG path for each status
    marks: list[tuple[str, float]]  # the status and x position (in percent) of each failed result


def durations_plot(newest_first: Sequence[Event]) -> Durations | None:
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
    return Durations(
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
