"""`ivy-heartbeat mcp`."""

import sys

import click

from ivy_heartbeat.cli.common import Invocation, ivy_command, warn


@ivy_command("mcp", "mcp", "mcp --read-only", "mcp --stack ivy-heartbeat")
@click.option("--read-only", is_flag=True, help="Offer only the tools that change nothing.")
def command(invocation: Invocation, read_only: bool) -> None:
    """Serve MCP on standard input and output, for your own assistant."""
    try:
        from ivy_heartbeat.mcp.server import build_server
    except ImportError as error:  # also if the SDK is there in an older version
        if (error.name or "").partition(".")[0] != "mcp":
            raise
        raise click.ClickException(
            "this command needs the extra [mcp]. Install it with `pip install 'ivy-heartbeat[mcp]'`, "
            "or from the project's folder with `pipx install --force '.[mcp]'`"
        ) from None
    from ivy_heartbeat.mcp.installation import Installation
    from ivy_heartbeat.wiring import Places

    if sys.stdin.isatty():
        warn("This command is meant to be started by an MCP client. Ctrl-D ends it.")
    places = Places(config=invocation.config, db=invocation.db, stack=invocation.stack)
    installation = Installation(places, invocation.clock, read_only=read_only)
    try:
        build_server(installation).run()  # meanwhile, the SDK leads stray output to standard error
    finally:
        installation.close()
