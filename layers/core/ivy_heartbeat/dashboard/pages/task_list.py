"""The list of tasks, and the event log."""

from flask import Blueprint
from werkzeug.wrappers import Response

from ivy_heartbeat.alerts.mutes import mutes_in_force
from ivy_heartbeat.blackboard.tasks import Rank
from ivy_heartbeat.dashboard import urls
from ivy_heartbeat.dashboard.context import current
from ivy_heartbeat.dashboard.paging import numbered
from ivy_heartbeat.dashboard.rendering import digest, render_page
from ivy_heartbeat.dashboard.task_form import config_form
from ivy_heartbeat.model.activity import RESULT_EVENT, Event
from ivy_heartbeat.model.task import MAX_NAME_LENGTH
from ivy_heartbeat.services.status import heartbeat_status
from ivy_heartbeat.services.task_edits import beat_now
from ivy_heartbeat.services.task_pages import trouble_first

TASKS_PER_PAGE = 20
EVENTS_PER_PAGE = 30

_TROUBLE = (Rank.ERROR, Rank.ALERT, Rank.FAULTY)
_RANKS_SHOWN = {"trouble": _TROUBLE, "fine": (Rank.NEW, Rank.FINE), "disabled": (Rank.DISABLED,)}

blueprint = Blueprint("task_list", __name__)


@blueprint.get("/security")
def tasks_or_events() -> Response:
    return _events() if urls.arg("tab") == "events" else _tasks()


@blueprint.post("/beat")
def beat() -> Response:
    beat_now(current.runtime)
    return urls.redirect_back("A beat is queued. It runs the tasks that are due.")


def _tasks() -> Response:
    status = heartbeat_status(current.board)
    words, ranks = urls.arg("q").casefold().split(), _RANKS_SHOWN.get(urls.arg("show"), tuple(Rank))
    matching = [
        each
        for each in status.ranked
        if each.rank in ranks and all(word in each.name.casefold() for word in words)
    ]
    number = urls.page_number()
    if urls.arg("edit"):  # a result may have moved the task to another page since the link was made
        positions = (index for index, each in enumerate(matching) if digest(each.name) == urls.arg("edit"))
        number = next((index // TASKS_PER_PAGE + 1 for index in positions), number)
    page = numbered(matching, number, TASKS_PER_PAGE)
    tasks = trouble_first(current.board, page.items, TASKS_PER_PAGE, None).items
    edited = next((task for task in tasks if digest(task.name) == urls.arg("edit")), None)
    return render_page(
        "tasks.html",
        status=status,
        in_trouble=sum(each.rank in _TROUBLE for each in status.ranked),
        page=page,
        tasks=tasks,
        mutes=mutes_in_force(current.board),
        edited=edited,
        config=config_form(current.runtime, edited) if edited else None,
    )


def _events() -> Response:
    show = urls.arg("show")

    def keep(event: Event) -> bool:
        if show == "trouble":
            return event.metadata.get("status") in ("alert", "error")
        return show != "other" or event.type != RESULT_EVENT

    task = urls.arg("task").strip()[:MAX_NAME_LENGTH] or None
    events = current.board.events.page(
        EVENTS_PER_PAGE, urls.cursor(), task=task, errors_only=show == "errors", keep=keep
    )
    return render_page("events.html", events=events)
