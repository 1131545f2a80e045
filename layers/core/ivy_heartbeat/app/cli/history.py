"""The commands that show what has happened."""

import click

from ivy_heartbeat.app.cli.common import (
    Invocation,
    aligned,
    as_usage_error,
    csv_lines,
    csv_option,
    ivy_command,
    marked,
    refuse_two_formats,
    warn,
    warn_if_unknown,
    with_common_options,
)
from ivy_heartbeat.app.operations.activity import (
    Filter,
    list_agents,
    list_events,
    list_heartbeats,
    read_month,
    read_period,
)
from ivy_heartbeat.app.operations.tasks import names_in_group
from ivy_heartbeat.blackboard.history import IncidentReport, ReportLine, incident_page, report_page
from ivy_heartbeat.model.clock import DAY, format_length, iso, to_datetime
from ivy_heartbeat.model.record import JsonObject
from ivy_heartbeat.model.task import Status
from ivy_heartbeat.model.text import one_line

_ALL = 10**9
_OBSERVE_COLUMNS = ("timestamp", "type", "check", "status", "summary")


@ivy_command(
    "observe",
    'observe --check "Site" --limit 5',
    "observe --status alert --search orders --since 8h",
    "observe --since 2026-02-03 --until 2026-02-04 --csv",
)
@click.option("--events", is_flag=True, help="List events (the default).")
@click.option("--heartbeats", is_flag=True, help="List heartbeats.")
@click.option("--check", "task", metavar="NAME", help="Only records of this task.")
@click.option("--group", metavar="NAME", help="Only records of this group's tasks.")
@click.option("--status", type=click.Choice(["ok", "alert", "error"], case_sensitive=False))
@click.option("--search", metavar="WORDS", help="Only records whose task or summary has all these words.")
@click.option("--type", "event_type", metavar="T", help="Only events of this type.")
@click.option("--session", metavar="ID", help="Only records of this session.")
@click.option("--since", metavar="WHEN", help="A duration like 7d, or an ISO time; local if it has no zone.")
@click.option("--until", metavar="WHEN", help="Up to this time.")
@click.option("--limit", type=click.IntRange(1, _ALL), help="[default: 20; all with --csv]")
@csv_option
def observe_command(
    invocation: Invocation,
    events: bool,
    heartbeats: bool,
    task: str | None,
    group: str | None,
    status: Status | None,
    search: str | None,
    event_type: str | None,
    session: str | None,
    since: str | None,
    until: str | None,
    limit: int | None,
    as_csv: bool,
) -> None:
    """List what the blackboard has recorded, newest first."""
    refuse_two_formats(invocation, as_csv)
    if heartbeats and (events or event_type):
        raise click.UsageError("--heartbeats does not go with --events or --type.")
    with as_usage_error():
        start, end = read_period(since, until, ("--since", "--until"), invocation.clock(), None)
    board = invocation.open(create=False).runtime.board
    wanted = Filter(
        task=task,
        tasks=names_in_group(board, group),
        status=status,
        search=search or "",
        type=event_type,
        session_id=session,
        since=start,
        until=end,
        limit=limit or (_ALL if as_csv else 20),
    )
    items = list_heartbeats(board, wanted) if heartbeats else list_events(board, wanted)
    if as_csv:
        lines = csv_lines(_OBSERVE_COLUMNS, map(_event_row, items))
    else:
        nothing = f"No {'heartbeats' if heartbeats else 'events'} found"
        lines = [_line(item) for item in items] or [nothing]
    invocation.show_list(items, lines)
    if task and not items:
        warn_if_unknown(board, task)


def _line(item: JsonObject) -> str:
    metadata = item["metadata"]
    subject = metadata.get("checkName") or item.get("type")
    text = one_line(item.get("summary") or item.get("progress", ""))
    return f"{item['timestamp']}  {marked(metadata.get('status'), f'{subject}: {text}' if subject else text)}"


def _event_row(item: JsonObject) -> tuple[object, ...]:
    metadata, text = item["metadata"], item.get("summary") or item.get("progress", "")
    kind = item.get("type", "heartbeat")
    return item["timestamp"], kind, metadata.get("checkName"), metadata.get("status"), text


_INCIDENTS_COLUMNS = ("id", "check", "openedAt", "closedAt", "summary")


@ivy_command("incidents", "incidents", "incidents --since 7d --group Shop", "incidents --since 365d --csv")
@click.option("--since", metavar="WHEN", help="A duration like 7d, or an ISO time.  [default: 30d]")
@click.option("--until", metavar="WHEN", help="The end of the period.  [default: now]")
@click.option("--check", "task", metavar="NAME", help="Only this task's.")
@click.option("--group", metavar="NAME", help="Only those of this group's tasks.")
@click.option("--limit", default=100_000, type=click.IntRange(1, 100_000), help="The most to list.")
@csv_option
def incidents_command(
    invocation: Invocation,
    since: str | None,
    until: str | None,
    task: str | None,
    group: str | None,
    limit: int,
    as_csv: bool,
) -> None:
    """List the incidents that were open in a period, newest first."""
    refuse_two_formats(invocation, as_csv)
    board = invocation.open(create=False).runtime.board
    now, timezone = board.clock(), board.checklist.get().settings.timezone
    with as_usage_error():
        start, end = read_period(since, until, ("--since", "--until"), now, timezone, 30 * DAY)
    page = incident_page(board, limit, since=start, until=end, tasks=names_in_group(board, group, task))
    items = [_json(incident) for incident in page.items]
    if as_csv:
        lines = csv_lines(
            _INCIDENTS_COLUMNS, ([item[column] for column in _INCIDENTS_COLUMNS] for item in items)
        )
    elif items:
        header = (f"Opened ({timezone})", "Task", "Lasted", "Summary")
        lines = aligned([header, *(_incident_row(incident, now, timezone) for incident in page.items)])
    else:
        lines = [f"No incidents since {to_datetime(start, timezone):%Y-%m-%d %H:%M}"]
    invocation.show_list(items, lines)
    if task and not items:
        warn_if_unknown(board, task)
    if page.cursor:
        warn("There are older incidents in this period.")


def _json(incident: IncidentReport) -> JsonObject:
    closed_at = None if incident.closed_at is None else iso(incident.closed_at)
    values = (incident.id, incident.task, iso(incident.opened_at), closed_at, incident.summary)
    return dict(zip(_INCIDENTS_COLUMNS, values, strict=True))


def _incident_row(incident: IncidentReport, now: int, timezone: str) -> tuple[str, ...]:
    lasted = format_length((incident.closed_at or now) - incident.opened_at)
    if not incident.recovered:
        lasted += ", still open" if incident.closed_at is None else ", closed"
    opened = f"{to_datetime(incident.opened_at, timezone):%Y-%m-%d %H:%M}"
    return opened, one_line(incident.task), lasted, one_line(incident.summary)


_REPORT_COLUMNS = ("name", "uptimePercent", "incidents", "downMs", "upMs", "group")


@ivy_command("report", "report", "report --month 2027-01 --csv", "report --since 7d --group Shop")
@click.option("--month", metavar="YYYY-MM", help="This month, in the checklist's time zone.")
@click.option("--since", metavar="WHEN", help="A duration like 7d, or an ISO time.  [default: 30d]")
@click.option("--until", metavar="WHEN", help="The end of the period.  [default: now]")
@click.option("--group", metavar="NAME", help="Only this group's tasks.")
@csv_option
def report_command(
    invocation: Invocation,
    month: str | None,
    since: str | None,
    until: str | None,
    group: str | None,
    as_csv: bool,
) -> None:
    """Show each task's uptime, incidents and downtime over a period."""
    refuse_two_formats(invocation, as_csv)
    if month is not None and (since or until):
        raise click.UsageError("--month does not go with --since or --until.")
    board = invocation.open(create=False).runtime.board
    now, timezone = board.clock(), board.checklist.get().settings.timezone
    with as_usage_error():
        if month is None:
            start, end = read_period(since, until, ("--since", "--until"), now, timezone, 30 * DAY)
        else:
            start, end = read_month(month, "--month", timezone)

    report = report_page(board, since=start, until=end, tasks=names_in_group(board, group)).items
    items = [dict(zip(_REPORT_COLUMNS, _values(line), strict=True)) for line in report]
    end = max(start, min(end, now))
    if as_csv:
        lines = csv_lines(_REPORT_COLUMNS, map(_values, report))
    elif not report:
        lines = ["No task has run yet"]
    else:
        period = " to ".join(f"{to_datetime(at, timezone):%Y-%m-%d %H:%M}" for at in (start, end))
        table = aligned([("Task", "Uptime", "Incidents", "Down"), *map(_row, report)])
        lines = [f"{period} ({timezone})", "", *table]
    reply = {"ok": True, "from": iso(start), "to": iso(end), "count": len(items), "items": items}
    invocation.show(reply, lines)


def _values(line: ReportLine) -> tuple[object, ...]:
    return line.name, line.uptime_percent, line.incidents, line.down_ms, line.up_ms, line.group


def _row(line: ReportLine) -> tuple[str, ...]:
    uptime = "no data" if line.uptime_percent is None else f"{line.uptime_percent:g}%"
    down = format_length(line.down_ms) if line.down_ms else "-"
    return one_line(line.name), uptime, str(line.incidents), down


@ivy_command("list", "agent list", "agent list --all --json")
@click.option("--all", "include_ended", is_flag=True, help="Include completed and stale sessions.")
@click.option("--limit", default=100, show_default=True, type=click.IntRange(1, 100_000))
def list_command(invocation: Invocation, include_ended: bool, limit: int) -> None:
    """List the active sessions, newest first."""
    board = invocation.open(create=False).runtime.board
    agents = list_agents(board, include_ended=include_ended, limit=limit)
    lines = [
        "{session_id}  {agent_name}  {project}  {status:9}  {started_at}  last seen {last_seen_at}".format(
            **agent
        )
        for agent in agents
    ]
    nothing = (
        "No sessions found" if include_ended else "No active sessions. Add --all for those that have ended."
    )
    invocation.show_list(agents, lines or [nothing])


agent_command = with_common_options(click.Group("agent", [list_command], help="Look at the beats' sessions."))
