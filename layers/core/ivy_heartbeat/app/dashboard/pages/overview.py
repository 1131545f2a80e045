"""The front page. It answers "what needs me today?", and reads only the records that it shows."""

from collections import Counter

from flask import Blueprint
from werkzeug.wrappers import Response

from ivy_heartbeat.app.dashboard.context import current
from ivy_heartbeat.app.dashboard.pages.notices import mute_finder
from ivy_heartbeat.app.dashboard.rendering import render_page
from ivy_heartbeat.app.operations.notices import list_mutes
from ivy_heartbeat.app.operations.outline import Survey
from ivy_heartbeat.app.operations.status import failing_agents, heartbeat_status
from ivy_heartbeat.blackboard.board import Blackboard
from ivy_heartbeat.blackboard.personas import ChatMessage, Persona
from ivy_heartbeat.blackboard.tasks import Rank, RankedName
from ivy_heartbeat.model.clock import DAY, MINUTE
from ivy_heartbeat.model.job import Finding, Findings
from ivy_heartbeat.model.record import Frozen
from ivy_heartbeat.model.task import MAX_TIMEOUT, Task
from ivy_heartbeat.timed.agenda import read_agenda
from ivy_heartbeat.timed.upcoming import coming_reminders

ROWS_SHOWN = 6  # in a list with no limit of its own
TASKS_SHOWN = 24  # in all groups together
GROUPS_SHOWN = 12
MESSAGES_SHOWN = 3
FINDINGS_DAYS = 7

_OVERDUE_AFTER = MAX_TIMEOUT + MINUTE  # longer than any run may take

blueprint = Blueprint("overview", __name__)


class Group(Frozen):
    name: str  # empty for the tasks that are in no group
    counts: Counter[str]  # of its tasks, by their kind in the `Survey`
    size: int
    tasks: list[Task]  # those that are shown


@blueprint.get("/")
def overview() -> Response:
    board, outline = current.board, current.outline
    status = heartbeat_status(board)
    survey = outline.survey(board, status.ranked, current.now)
    groups = outline.by_group(status.ranked)
    return render_page(
        "overview.html",
        status=status,
        shown=ROWS_SHOWN,
        counts=Counter(survey.kinds.values()),
        # A reminder or a briefing that has not run is only waiting for its time.
        not_run=sum(each.rank == Rank.NEW and not outline.of(each.name).is_timed for each in status.ranked),
        overdue=len(board.waking(current.now - _OVERDUE_AFTER).tasks),
        incidents=_incidents(survey),
        root_count=len(survey.roots) + len(survey.named("recovering")),
        in_maintenance=board.tasks.get_many(survey.named("maintenance")[:ROWS_SHOWN]),
        has_watches=bool(outline.of_type("watch")),
        findings=_recent_findings(board),
        findings_days=FINDINGS_DAYS,
        agenda=read_agenda(board, status.checklist.settings.timezone, names=outline.calendars),
        briefings=outline.of_type("briefing"),
        late_reminders=current.deliveries.of_reminders(outline.of_type("reminder")),
        held_until=mute_finder(),
        reminders=coming_reminders(board, outline.of_type("reminder"), ROWS_SHOWN + 1),
        groups=_groups(groups, survey),
        failing_agents=failing_agents(board),
        group_count=len(groups),
        notices=current.deliveries.waiting,
        mutes=list_mutes(board),
        messages=_newest_messages(board),
    )


def _incidents(survey: Survey) -> list[tuple[Task, list[str]]]:
    """Gives the first root causes, each with the tasks that it affects. Acknowledged ones come last."""
    affected = {root.name: root.affected for root in survey.roots[: 3 * ROWS_SHOWN]}
    # A task keeps its incident while it is stopped by a problem.
    others = survey.named("faulty")[:ROWS_SHOWN] + survey.named("recovering")[:ROWS_SHOWN]
    tasks = current.board.tasks.get_many([*affected, *others])
    tasks = [task for task in tasks if task.name in affected or task.state.incident]
    tasks.sort(key=lambda task: bool(task.state.incident and task.state.incident.acknowledged_at))
    return [(task, affected.get(task.name, [])) for task in tasks]


def _groups(groups: dict[str, list[RankedName]], survey: Survey) -> list[Group]:
    """Shows all tasks if they fit, or else the worst few of the worst groups, in checklist order."""
    worst = sorted(groups, key=lambda name: min(each.rank for each in groups[name]))[:GROUPS_SHOWN]
    all_fit = sum(map(len, groups.values())) <= TASKS_SHOWN
    room = TASKS_SHOWN if all_fit else TASKS_SHOWN // max(2, len(worst))
    names = [each.name for name in worst for each in sorted(groups[name], key=lambda each: each.rank)[:room]]
    tasks = {task.name: task for task in current.board.tasks.get_many(names)}
    return [
        Group(
            name,
            Counter(survey.kinds[each.name] for each in members),
            len(members),
            [tasks[each.name] for each in members if each.name in tasks],
        )
        for name, members in groups.items()
        if name in worst
    ]


def _recent_findings(board: Blackboard) -> list[tuple[Findings, Finding]]:
    looks = board.findings.page(ROWS_SHOWN + 1, since=current.now - FINDINGS_DAYS * DAY).items
    return [(look, finding) for look in looks for finding in look.items]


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
