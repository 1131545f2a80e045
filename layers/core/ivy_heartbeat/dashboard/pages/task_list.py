"""The list of tasks, and the event log."""

from werkzeug.wrappers import Response

from ivy_heartbeat.alerts.mutes import mutes_in_force
from ivy_heartbeat.blackboard.tasks import Rank
from ivy_heartbeat.dashboard.paging import numbered
from ivy_heartbeat.dashboard.rendering import digest
from ivy_heartbeat.dashboard.routes import Routes
from ivy_heartbeat.dashboard.task_form import config_fields
from ivy_heartbeat.dashboard.visit import Visit
from ivy_heartbeat.model.activity import RESULT_EVENT, Event
from ivy_heartbeat.model.task import MAX_NAME_LENGTH
from ivy_heartbeat.services.status import heartbeat_status
from ivy_heartbeat.services.task_edits import beat_now
from ivy_heartbeat.services.task_pages import trouble_first

TASKS_PER_PAGE = 20
EVENTS_PER_PAGE = 30

_TROUBLE = (Rank.ERROR, Rank.ALERT, Rank.FAULTY)
_RANKS_SHOWN = {"trouble": _TROUBLE, "fine": (Rank.NEW, Rank.FINE), "disabled": (Rank.DISABLED,)}

routes = Routes()


@routes.page("/security")
def security(visit: Visit) -> Response:
    return _events(visit) if visit.arg("tab") == "events" else _tasks(visit)


@routes.action("/beat")
def beat(visit: Visit) -> Response:
    beat_now(visit.runtime)
    return visit.go_back("A beat is queued. It runs the tasks that are due.")


def _tasks(visit: Visit) -> Response:
    status = heartbeat_status(visit.board)
    words, ranks = visit.arg("q").casefold().split(), _RANKS_SHOWN.get(visit.arg("show"), tuple(Rank))
    matching = [
        each
        for each in status.ranked
        if each.rank in ranks and all(word in each.name.casefold() for word in words)
    ]
    number = visit.page_number()
    if visit.arg("edit"):  # a result may have moved the task to another page since the link was made
        places = (index for index, each in enumerate(matching) if digest(each.name) == visit.arg("edit"))
        number = next((index // TASKS_PER_PAGE + 1 for index in places), number)
    page = numbered(matching, number, TASKS_PER_PAGE)
    tasks = trouble_first(visit.board, page.items, TASKS_PER_PAGE, None).items
    edited = next((task for task in tasks if digest(task.name) == visit.arg("edit")), None)
    return visit.page(
        "tasks.html",
        status=status,
        in_trouble=sum(each.rank in _TROUBLE for each in status.ranked),
        page=page,
        tasks=tasks,
        mutes=mutes_in_force(visit.board),
        edited=edited,
        fields=config_fields(visit.runtime, edited) if edited else [],
    )


def _events(visit: Visit) -> Response:
    show = visit.arg("show")

    def keep(event: Event) -> bool:
        if show == "trouble":
            return event.metadata.get("status") in ("alert", "error")
        return show != "other" or event.type != RESULT_EVENT

    task = visit.arg("task").strip()[:MAX_NAME_LENGTH] or None
    events = visit.board.events.page(
        EVENTS_PER_PAGE, visit.cursor(), task=task, errors_only=show == "errors", keep=keep
    )
    return visit.page("events.html", events=events)
