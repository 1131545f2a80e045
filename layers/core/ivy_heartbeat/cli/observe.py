"""`ivy-heartbeat observe`."""

import click

from ivy_heartbeat.cli.common import Invocation, as_usage_error, ivy_command, marked
from ivy_heartbeat.cli.tables import csv_lines, csv_option, refuse_two_formats, warn_if_unknown
from ivy_heartbeat.model.record import JsonObject
from ivy_heartbeat.model.status import Status
from ivy_heartbeat.model.text import one_line
from ivy_heartbeat.services.activity import Filter, list_events, list_heartbeats
from ivy_heartbeat.services.groups import names_in_group
from ivy_heartbeat.services.periods import read_period

_ALL = 10**9
_COLUMNS = ("timestamp", "type", "check", "status", "summary")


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
def command(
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
        lines = csv_lines(_COLUMNS, map(_row, items))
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


def _row(item: JsonObject) -> tuple[object, ...]:
    metadata, text = item["metadata"], item.get("summary") or item.get("progress", "")
    kind = item.get("type", "heartbeat")
    return item["timestamp"], kind, metadata.get("checkName"), metadata.get("status"), text
