"""`ivy-heartbeat report`."""

import click

from ivy_heartbeat.cli.common import Invocation, as_usage_error, ivy_command
from ivy_heartbeat.cli.tables import aligned, csv_lines, csv_option, refuse_two_formats
from ivy_heartbeat.history.report import ReportLine, report_page
from ivy_heartbeat.model.clock import DAY, format_length, iso, to_datetime
from ivy_heartbeat.model.text import one_line
from ivy_heartbeat.services.groups import names_in_group
from ivy_heartbeat.services.periods import read_month, read_period

_COLUMNS = ("name", "uptimePercent", "incidents", "downMs", "upMs", "group")


@ivy_command("report", "report", "report --month 2027-01 --csv", "report --since 7d --group Shop")
@click.option("--month", metavar="YYYY-MM", help="This month, in the checklist's time zone.")
@click.option("--since", metavar="WHEN", help="A duration like 7d, or an ISO time.  [default: 30d]")
@click.option("--until", metavar="WHEN", help="The end of the period.  [default: now]")
@click.option("--group", metavar="NAME", help="Only this group's tasks.")
@csv_option
def command(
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
    items = [dict(zip(_COLUMNS, _values(line), strict=True)) for line in report]
    end = max(start, min(end, now))
    if as_csv:
        lines = csv_lines(_COLUMNS, map(_values, report))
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
