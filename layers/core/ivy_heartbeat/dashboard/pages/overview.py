"""The pulse at a glance."""

from collections import Counter

from werkzeug.wrappers import Response

from ivy_heartbeat.alerts.mutes import mutes_in_force, unmute
from ivy_heartbeat.blackboard.board import Blackboard
from ivy_heartbeat.blackboard.mutes import EVERYTHING
from ivy_heartbeat.blackboard.tasks import Rank, rank_of
from ivy_heartbeat.dashboard.routes import Routes
from ivy_heartbeat.dashboard.visit import Visit
from ivy_heartbeat.model.clock import MINUTE
from ivy_heartbeat.model.persona import ChatMessage, Persona
from ivy_heartbeat.model.task import MAX_TIMEOUT
from ivy_heartbeat.services.status import heartbeat_status
from ivy_heartbeat.services.task_pages import trouble_first

SHOWN = 6  # of each list
TASKS_SHOWN = 10
MESSAGES_SHOWN = 3
TASKS_EXAMINED = 50  # for incidents
JOBS_EXAMINED = 100

_FAILING = (Rank.ERROR, Rank.ALERT)
_OVERDUE_AFTER = MAX_TIMEOUT + MINUTE  # no run takes so long

routes = Routes()


@routes.page("/")
def overview(visit: Visit) -> Response:
    board = visit.board
    status = heartbeat_status(board)
    counts = Counter(each.rank for each in status.ranked)
    # A task keeps its incident while it is disabled or stopped by a problem.
    suspects = [each for each in status.ranked if each.rank not in (Rank.NEW, Rank.FINE)]
    examined = trouble_first(board, suspects, TASKS_EXAMINED, None).items
    jobs = board.jobs.waiting(JOBS_EXAMINED)
    return visit.page(
        "overview.html",
        status=status,
        shown=SHOWN,
        counts={rank.name.lower(): counts[rank] for rank in Rank},
        overdue=len(board.waking(visit.now - _OVERDUE_AFTER).tasks),
        tasks=trouble_first(board, status.ranked, TASKS_SHOWN, None).items,
        troubled=[task for task in examined if task.state.incident or rank_of(task.state) in _FAILING],
        unexamined=max(0, len(suspects) - TASKS_EXAMINED),
        notices=[job for job in jobs.items if job.notice],
        more_jobs=jobs.cursor is not None,
        mutes=mutes_in_force(board),
        messages=_newest_messages(board),
    )


@routes.action("/unmute")
def unmute_all(visit: Visit) -> Response:
    unmute(visit.board, EVERYTHING)
    return visit.go_back("Nothing is muted any more.")


def _newest_messages(board: Blackboard) -> list[tuple[Persona, ChatMessage]]:
    personas = board.personas.all()
    lately_active = sorted(personas, key=lambda persona: -(persona.last_message_at or 0))[:SHOWN]
    messages = board.messages
    found = [
        (persona, message)
        for persona in lately_active
        for message in messages.page(persona.id, 20).items
        if message.role == "persona"
    ]
    return sorted(found, key=lambda pair: -pair[1].timestamp)[:MESSAGES_SHOWN]
