"""`ivy-heartbeat observe`."""

from datetime import datetime

import click

from ivy_heartbeat.cli.common import Invocation, ivy_command, marked, warn
from ivy_heartbeat.model.clock import to_millis
from ivy_heartbeat.model.record import JsonObject
from ivy_heartbeat.model.text import one_line
from ivy_heartbeat.services.activity import Filter, list_events, list_heartbeats


def _parse_since(context: click.Context, option: click.Parameter, typed: str | None) -> int:
    try:
        return to_millis(datetime.fromisoformat(typed.strip().upper())) if typed else 0
    except (ValueError, OverflowError):
        raise click.BadParameter("give an ISO time, like 2026-02-03 or 2026-02-03T21:30:00Z") from None


@ivy_command(
    "observe", "observe", 'observe --check "Site" --limit 5', "observe --heartbeats --since 2026-02-03"
)
@click.option("--events", is_flag=True, help="List events (the default).")
@click.option("--heartbeats", is_flag=True, help="List heartbeats.")
@click.option("--check", "task", metavar="NAME", help="Only records of this task.")
@click.option("--type", "event_type", metavar="T", help="Only events of this type.")
@click.option("--session", metavar="ID", help="Only records of this session.")
@click.option(
    "--since", metavar="ISO", callback=_parse_since, help="From this time on; local if it has no zone."
)
@click.option("--limit", default=20, show_default=True, type=click.IntRange(1, 100_000))
def command(
    invocation: Invocation,
    events: bool,
    heartbeats: bool,
    task: str | None,
    event_type: str | None,
    session: str | None,
    since: int,
    limit: int,
) -> None:
    """List what the blackboard has recorded, newest first."""
    if heartbeats and (events or event_type):
        raise click.UsageError("--heartbeats does not go with --events or --type.")
    board = invocation.open(create=False).runtime.board
    wanted = Filter(task=task, type=event_type, session_id=session, since=since, limit=limit)
    listing = list_heartbeats(board, wanted) if heartbeats else list_events(board, wanted)
    nothing = f"No {'heartbeats' if heartbeats else 'events'} found"
    invocation.show_list(listing.items, [_line(item) for item in listing.items] or [nothing])
    if listing.gave_up:
        warn("Older events were not looked at. Narrow the search with --check.")


def _line(item: JsonObject) -> str:
    metadata = item["metadata"]
    subject = metadata.get("checkName") or item.get("type")
    text = one_line(item.get("summary") or item.get("progress", ""))
    return f"{item['timestamp']}  {marked(metadata.get('status'), f'{subject}: {text}' if subject else text)}"
