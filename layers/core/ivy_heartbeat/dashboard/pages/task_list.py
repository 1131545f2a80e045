"""The list of tasks. It keeps the checklist's order, so that no result and no click moves a row."""

from flask import Blueprint
from werkzeug.wrappers import Response

from ivy_heartbeat.blackboard.tasks import Rank, RankedName
from ivy_heartbeat.dashboard import urls
from ivy_heartbeat.dashboard.context import current
from ivy_heartbeat.dashboard.pages.events import event_log
from ivy_heartbeat.dashboard.paging import numbered
from ivy_heartbeat.dashboard.rendering import digest, render_page
from ivy_heartbeat.dashboard.task_form import config_form
from ivy_heartbeat.model.search import holds_every_word
from ivy_heartbeat.services.mutes import list_mutes, mutes_covering
from ivy_heartbeat.services.outline import IN_TROUBLE
from ivy_heartbeat.services.status import heartbeat_status
from ivy_heartbeat.services.task_edits import beat_now

TASKS_PER_PAGE = 20

_RANKS_SHOWN = {"trouble": IN_TROUBLE, "fine": (Rank.NEW, Rank.FINE), "disabled": (Rank.DISABLED,)}
_TYPES_SHOWN = {"watches": ("watch",), "timed": ("reminder", "briefing")}

blueprint = Blueprint("task_list", __name__)


@blueprint.get("/security")
def tasks_or_events() -> Response:
    return event_log() if urls.arg("tab") == "events" else _task_list()


@blueprint.post("/beat")
def beat() -> Response:
    beat_now(current.runtime)
    return urls.redirect_back("A beat is queued. It runs the tasks that are due.")


def _task_list() -> Response:
    status = heartbeat_status(current.board)
    matching = [each.name for each in _filtered(current.outline.in_order(status.ranked))]
    number, edit = urls.page_number(), urls.arg("edit")
    if edit:  # the list may have changed since the link was made
        positions = (index for index, name in enumerate(matching) if digest(name) == edit)
        number = next((index // TASKS_PER_PAGE + 1 for index in positions), number)
    page = numbered(matching, number, TASKS_PER_PAGE)
    tasks = current.board.tasks.get_many(page.items)
    edited = next((task for task in tasks if digest(task.name) == edit), None)
    mutes = list_mutes(current.board)
    expected = set(current.outline.survey(current.board, status.ranked, current.now).named("maintenance"))
    return render_page(
        "tasks.html",
        status=status,
        in_trouble=sum(each.rank in IN_TROUBLE and each.name not in expected for each in status.ranked),
        in_maintenance=len(expected),
        groups=current.outline.groups,
        page=page,
        tasks=tasks,
        mutes_of=lambda task: mutes_covering(mutes, [task.definition]),
        edited=edited,
        config=config_form(current.runtime, edited) if edited else None,
    )


def _filtered(ranked: list[RankedName]) -> list[RankedName]:
    """Applies the filters. `keep` names the rows that the user has acted on, which stay in any status."""
    search, group, show = urls.arg("q"), urls.arg("group"), urls.arg("show")
    ranks, types, kept = _RANKS_SHOWN.get(show), _TYPES_SHOWN.get(show), urls.arg("keep").split("-")
    outline = current.outline
    return [
        each
        for each in ranked
        if holds_every_word(search, each.name)
        and (not group or outline.of(each.name).in_group(group))
        and (not types or outline.of(each.name).type in types)
        and (not ranks or each.rank in ranks or digest(each.name) in kept)
    ]
