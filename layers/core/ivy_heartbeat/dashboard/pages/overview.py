"""The front page: whether the heartbeat runs, what is failing, and which notices are waiting."""

from collections import Counter

from flask import Blueprint
from werkzeug.wrappers import Response

from ivy_heartbeat.alerts.mutes import end_every_mute, mutes_in_force
from ivy_heartbeat.blackboard.board import Blackboard
from ivy_heartbeat.blackboard.tasks import Rank, rank_of
from ivy_heartbeat.dashboard import urls
from ivy_heartbeat.dashboard.context import ACTOR, current
from ivy_heartbeat.dashboard.rendering import render_page
from ivy_heartbeat.model.clock import MINUTE
from ivy_heartbeat.model.persona import ChatMessage, Persona
from ivy_heartbeat.model.task import MAX_TIMEOUT
from ivy_heartbeat.services.status import heartbeat_status
from ivy_heartbeat.services.task_pages import trouble_first

ROWS_SHOWN = 6  # in a list with no limit of its own
TASKS_SHOWN = 10
MESSAGES_SHOWN = 3
TASKS_EXAMINED = 50  # the most that are read to find open incidents
JOBS_EXAMINED = 100

_FAILING = (Rank.ERROR, Rank.ALERT)
_OVERDUE_AFTER = MAX_TIMEOUT + MINUTE  # longer than any run may take

blueprint = Blueprint("overview", __name__)


@blueprint.get("/")
def overview() -> Response:
    board = current.board
    status = heartbeat_status(board)
    counts = Counter(each.rank for each in status.ranked)
    # A task keeps its incident while it is stopped by a problem.
    candidates = [each for each in status.ranked if each.rank not in (Rank.NEW, Rank.FINE)]
    examined = trouble_first(board, candidates, TASKS_EXAMINED, None).items
    jobs = board.jobs.waiting(JOBS_EXAMINED)
    return render_page(
        "overview.html",
        status=status,
        shown=ROWS_SHOWN,
        counts={rank.name.lower(): counts[rank] for rank in Rank},
        overdue=len(board.waking(current.now - _OVERDUE_AFTER).tasks),
        tasks=trouble_first(board, status.ranked, TASKS_SHOWN, None).items,
        troubled=[task for task in examined if task.state.incident or rank_of(task.state) in _FAILING],
        unexamined=max(0, len(candidates) - TASKS_EXAMINED),
        notices=[job for job in jobs.items if job.notice],
        more_jobs=jobs.cursor is not None,
        mutes=mutes_in_force(board),
        messages=_newest_messages(board),
    )


@blueprint.post("/unmute")
def unmute_all() -> Response:
    end_every_mute(current.board, actor=ACTOR)
    return urls.redirect_back("Nothing is muted any more.")


def _newest_messages(board: Blackboard) -> list[tuple[Persona, ChatMessage]]:
    personas = board.personas.all()
    lately_active = sorted(personas, key=lambda persona: -(persona.last_message_at or 0))[:ROWS_SHOWN]
    messages = board.messages
    found = [
        (persona, message)
        for persona in lately_active
        for message in messages.page(persona.id, 20).items
        if message.role == "persona"
    ]
    return sorted(found, key=lambda pair: -pair[1].timestamp)[:MESSAGES_SHOWN]
