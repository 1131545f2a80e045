"""The routes that need no sign-in: the status page, badges, health and metrics."""

import functools
import unicodedata
from collections import Counter
from collections.abc import Sequence
from datetime import date
from itertools import groupby

from flask import Blueprint, current_app, request
from werkzeug.wrappers import Response

from ivy_heartbeat.app.dashboard.access import public
from ivy_heartbeat.app.dashboard.context import current, href
from ivy_heartbeat.app.dashboard.rendering import render_text, static_version
from ivy_heartbeat.app.operations.access import check_bearer, status_and_message
from ivy_heartbeat.app.operations.public_status import KEPT_FOR, PublicStatus, PublicStatusCache, PublicTask
from ivy_heartbeat.app.operations.status import tick_status
from ivy_heartbeat.blackboard.history import Condition, Uptime
from ivy_heartbeat.model.clock import SECOND, format_length
from ivy_heartbeat.model.errors import NotFound
from ivy_heartbeat.model.record import Frozen
from ivy_heartbeat.model.text import one_line

# Both keep the page within the 6 MB that a Lambda may return.
MAX_TASKS = 2000
MAX_TOOLTIPS = 20_000

_BAD_DAY_PERCENT = 95  # a day below this is red, and one between this and 100 is amber
_BADGE_COLOURS: dict[Condition, str] = {
    "up": "#1b7045",
    "warning": "#8f5400",
    "down": "#b3261e",
    "maintenance": "#27609f",
    "paused": "#5a645d",
    "unknown": "#5a645d",
}
_MAY_BE_CACHED = {"Cache-Control": f"public, max-age={KEPT_FOR // SECOND}"}
_REFUSALS = {401: "Send either token as `Authorization: Bearer <token>`", 404: "Not found"}

blueprint = Blueprint("monitoring", __name__)
blueprint.record_once(lambda setup: setup.app.extensions.update(public_status=PublicStatusCache()))


@blueprint.get("/healthz")
@public
def health() -> Response:
    running = tick_status(current.board).running
    return Response("ok\n" if running else "not ticking\n", 200 if running else 503, mimetype="text/plain")


@blueprint.get("/status")
@public
def status_page() -> Response:
    return Response(
        page_html(_public_status(), request.script_root), mimetype="text/html", headers=_MAY_BE_CACHED
    )


@blueprint.get("/badge/<path:file_name>")
@public
def badge(file_name: str) -> Response:
    tasks = _public_status().tasks
    # The app has taken leading and doubled slashes out of the path, and a name may have had some.
    as_routed = (task for name, task in tasks.items() if "/" in name and _as_routed(name) == file_name)
    task = tasks.get(file_name.removesuffix(".svg")) or next(as_routed, None)
    if task is None or not file_name.endswith(".svg"):
        raise NotFound("no public task has this name")
    return Response(badge_svg(task), mimetype="image/svg+xml", headers=_MAY_BE_CACHED)


@blueprint.get("/metrics")
@public
def metrics() -> Response:
    check_bearer(request.headers.get("Authorization", ""), current.token, request.method)
    from ivy_heartbeat.app.operations.metrics import CONTENT_TYPE, metrics_text  # slow to import

    return Response(metrics_text(current.board), content_type=CONTENT_TYPE)


@blueprint.errorhandler(Exception)
def refuse(error: Exception) -> Response:
    """Answers with the status alone. Anyone can read this, and an error's text may name a path or a table."""
    status, _ = status_and_message(error, f"{request.method} {request.url_rule}")
    headers = {"WWW-Authenticate": "Bearer"} if status == 401 else {}
    return Response(f"{_REFUSALS.get(status, 'Unavailable')}\n", status, headers, mimetype="text/plain")


def _public_status() -> PublicStatus:
    status: PublicStatus = current_app.extensions["public_status"].get(current.board)
    if not status.tasks:
        raise NotFound("no task is public")
    return status


def _as_routed(name: str) -> str:
    return "/".join(filter(None, f"{name}.svg".split("/")))


class Bars(Frozen):
    """A task's days as SVG paths, one unit wide each. The style sheet cuts the lines into bars."""

    paths: dict[str, str]  # by the kind of day
    tooltips: list[tuple[int, str]]  # a day's position, and its figures


@functools.lru_cache(maxsize=1)
def page_html(status: PublicStatus, _root: str) -> str:
    """The page's links depend on the app's root, so that is part of the cache's key."""
    style_sheet, script = (
        href(f"/static/{name}", v=static_version(name)) for name in ("status.css", "status.js")
    )
    tasks = list(status.tasks.values())
    with_tooltips = sum(task.by_day.periods_down for task in tasks) <= MAX_TOOLTIPS
    groups: dict[str, list[PublicTask]] = {}
    for task in tasks[:MAX_TASKS]:
        groups.setdefault(task.group, []).append(task)
    mood, headline = _headline(Counter(task.condition for task in tasks))
    return render_text(
        "status.html",
        status=status,
        groups=groups,
        bars_of=lambda task: day_bars(status.days, task.by_day.up_ms, task.by_day.down_ms, with_tooltips),
        mood=mood,
        headline=headline,
        left_out=max(0, len(tasks) - MAX_TASKS),
        style_sheet=style_sheet,
        script=script,
    )


def badge_svg(task: PublicTask) -> str:
    label, value = one_line(task.name, 40), str(task.condition)
    if task.uptime.percent is not None:
        value += f" · {task.uptime}"
    return render_text(
        "badge.svg",
        label=label,
        value=value,
        label_width=_text_width(label),
        value_width=_text_width(value),
        colour=_BADGE_COLOURS[task.condition],
    )


def _headline(counts: Counter[Condition]) -> tuple[Condition, str]:
    """Sums the tasks up, worst first. It says that all is up only if all that runs has been seen to be."""

    def services(condition: Condition) -> str:
        return "1 service is" if counts[condition] == 1 else f"{counts[condition]:,} services are"

    if counts["down"]:
        return "down", f"{services('down')} down"
    if counts["unknown"]:
        if counts["unknown"] + counts["paused"] == counts.total():
            return "unknown", "The status is unknown"
        return "unknown", f"{services('unknown')} not being checked"
    if counts["maintenance"]:
        return "maintenance", f"{services('maintenance')} in maintenance"
    if counts["paused"] == counts.total():
        return "paused", "Checks are paused"
    return "up", "All checked services are up" if counts["paused"] else "All services are up"


def day_bars(days: list[date], up: Sequence[int], down: Sequence[int], with_tooltips: bool = True) -> Bars:
    """Draws the days. `up` and `down` are the milliseconds of each."""
    paths: dict[str, str] = {}
    position = 0
    for kind, run in groupby(map(_kind_of_day, up, down)):
        length = len(list(run))
        paths[kind] = paths.get(kind, "") + f"M{position} 1h{length}"
        position += length
    figures = zip(days, up, down, strict=True)
    tooltips = [
        (position, f"{day.day} {day:%b}: {Uptime(up_ms, down_ms)}, down for {format_length(down_ms)}")
        for position, (day, up_ms, down_ms) in enumerate(figures)
        if with_tooltips and down_ms
    ]
    return Bars(paths, tooltips)


def _kind_of_day(up_ms: int, down_ms: int) -> Condition:
    if not down_ms:
        return "up" if up_ms else "unknown"
    return "warning" if 100 * up_ms / (up_ms + down_ms) >= _BAD_DAY_PERCENT else "down"


def _text_width(text: str) -> int:
    """Estimates a width in pixels. The badge stretches its text to exactly this, whatever the font."""

    def width(character: str) -> float:
        if unicodedata.east_asian_width(character) in "WF" or character in "MWmw%@":
            return 11
        return 4 if character in " .,:;'!|·fijlrtI()/-" else 7.7 if character.isupper() else 6.8

    return round(sum(width(each) for each in text if not unicodedata.combining(each)))
