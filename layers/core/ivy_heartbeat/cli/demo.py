"""`ivy-heartbeat demo`."""

import contextlib
import signal
import sys
import time

import click

from ivy_heartbeat.cli.common import Invocation, ivy_command


@ivy_command("demo", "demo", "demo --port 8080")
@click.option(
    "--port", type=click.IntRange(0, 65535), default=0, help="The port to listen on; by default a free one."
)
def command(invocation: Invocation, port: int) -> None:
    """Try the dashboard on pretend services, with a day of history. Nothing is kept."""
    from ivy_heartbeat.demo.installation import running_demo  # slow to import, and --help loads every command

    if invocation.config or invocation.db or invocation.stack:
        raise click.UsageError("the demo has its own checklist and blackboard. Use `serve` for yours")
    if sys.platform != "win32":  # closing the terminal cleans up too
        signal.signal(signal.SIGHUP, signal.default_int_handler)
    click.echo("Running a day of checks on a simulated clock…", err=True)
    with contextlib.suppress(KeyboardInterrupt), running_demo(port) as demo:
        invocation.show(
            {"ok": True, "url": demo.url, "token": demo.token, "folder": str(demo.folder)},
            [
                f"ivy-heartbeat demo — {demo.url}",
                f"  sign in with  {demo.token}",
                f"  checklist     {demo.folder / 'checklist.md'}",
                "The services are pretend, and the checks are real. Ctrl-C stops it and deletes its files.",
            ],
        )
        while True:
            time.sleep(3600)
