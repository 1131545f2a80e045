"""`ivy-heartbeat incidents`."""

import click

from ivy_heartbeat.cli.common import Invocation, as_usage_error, ivy_command, warn
from ivy_heartbeat.cli.tables import aligned, csv_lines, csv_option, refuse_two_formats, warn_if_unknown
from ivy_heartbeat.history.incidents import IncidentReport, incident_page
from ivy_heartbeat.model.clock import DAY, format_length, iso, to_datetime
from ivy_heartbeat.model.record import JsonObject
from ivy_heartbeat.model.text import one_line
from ivy_heartbeat.services.groups import names_in_group
from ivy_heartbeat.services.periods import read_period

_COLUMNS = ("id", "check", "openedAt", "closedAt", "summary")


@ivy_command("incidents", "incidents", "incidents --since 7d --group Shop", "incidents --since 365d --csv")
@click.option("--since", metavar="WHEN", help="A duration like 7d, or an ISO time.  [default: 30d]")
@click.option("--until", metavar="WHEN", help="The end of the period.  [default: now]")
@click.option("--check", "task", metavar="NAME", help="Only this task's.")
@click.option("--group", metavar="NAME", help="Only those of this group's tasks.")
@click.option("--limit", default=100_000, type=click.IntRange(1, 100_000), help="The most to list.")
@csv_option
def command(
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
        lines = csv_lines(_COLUMNS, ([item[column] for column in _COLUMNS] for item in items))
    elif items:
        header = (f"Opened ({timezone})", "Task", "Lasted", "Summary")
        lines = aligned([header, *(_row(incident, now, timezone) for incident in page.items)])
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
    return dict(zip(_COLUMNS, values, strict=True))


def _row(incident: IncidentReport, now: int, timezone: str) -> tuple[str, ...]:
    lasted = format_length((incident.closed_at or now) - incident.opened_at)
    if not incident.recovered:
        lasted += ", still open" if incident.closed_at is None else ", closed"
    opened = f"{to_datetime(incident.opened_at, timezone):%Y-%m-%d %H:%M}"
    return opened, one_line(incident.task), lasted, one_line(incident.summary)
