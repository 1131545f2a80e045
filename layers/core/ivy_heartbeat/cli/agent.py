"""`ivy-heartbeat agent`."""

import click

from ivy_heartbeat.cli.common import Invocation, ivy_command, with_common_options
from ivy_heartbeat.services.activity import list_agents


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


command = with_common_options(click.Group("agent", [list_command], help="Look at the beats' sessions."))
