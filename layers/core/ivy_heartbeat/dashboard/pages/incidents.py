"""The list of incidents, the timeline of one, and acknowledging it."""

from flask import Blueprint
from werkzeug.wrappers import Response

from ivy_heartbeat.dashboard import forms, urls
from ivy_heartbeat.dashboard.context import ACTOR, current
from ivy_heartbeat.dashboard.rendering import render_page
from ivy_heartbeat.history.incidents import incident_page, timeline
from ivy_heartbeat.history.uptime import DAYS_SHOWN
from ivy_heartbeat.model.clock import DAY
from ivy_heartbeat.model.task import MAX_NAME_LENGTH
from ivy_heartbeat.services.acknowledgements import acknowledge

INCIDENTS_PER_PAGE = 20

blueprint = Blueprint("incidents", __name__)


@blueprint.get("/incidents")
def incident_list() -> Response:
    """This page does not refresh itself, since it reads the state of every task."""
    name = urls.arg("task")[:MAX_NAME_LENGTH]
    page = incident_page(
        current.board,
        INCIDENTS_PER_PAGE,
        urls.cursor(),
        since=current.now - DAYS_SHOWN * DAY,
        tasks=[name] if name else None,
    )
    return render_page("incidents.html", incidents=page, name=name, days=DAYS_SHOWN)


@blueprint.get("/incident")
def incident() -> Response:
    name, incident_id = urls.arg("task")[:MAX_NAME_LENGTH], urls.cursor("id") or "none"
    entries = timeline(current.board, name, incident_id)
    task = next(iter(current.board.tasks.get_many([name])), None)  # it may have left the checklist
    is_open = task is not None and task.state.incident_id == incident_id
    return render_page("incident.html", name=name, entries=entries, task=task, is_open=is_open)


@blueprint.post("/task/acknowledge")
def acknowledge_incident() -> Response:
    task = acknowledge(
        current.board,
        forms.field("name"),
        actor=ACTOR,
        note=forms.field("note"),
        incident_id=forms.field("incident"),
    )
    return urls.redirect_back(
        f"“{task.name}” is acknowledged. Its reminders stop, and its end is still told."
    )
