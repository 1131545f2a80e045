"""`ivy-heartbeat serve`."""

import contextlib
import time

import click

from ivy_heartbeat.cli.common import Invocation, ivy_command, warn
from ivy_heartbeat.cli.token import local_token
from ivy_heartbeat.model.host import is_loopback

_DRAIN_SECONDS = 10  # at exit, for notices being sent. The rest stay stored for the next tick


@ivy_command("serve", "serve", "serve --port 8080 --config ~/ops/checklist.md", "serve --no-tick")
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option("--port", type=click.IntRange(0, 65535), default=7878, show_default=True, help="0 takes any.")
@click.option("--no-tick", is_flag=True, help="Leave the schedule to something else, such as cron.")
@click.option("--adopt", is_flag=True, help="Let a blackboard that served another checklist serve this one.")
def command(invocation: Invocation, host: str, port: int, no_tick: bool, adopt: bool) -> None:
    """Serve the dashboard and the API, and tick every 30 seconds."""
    from ivy_heartbeat.server.serving import serving  # slow to import, and --help loads every command

    if not host.strip():  # an unset shell variable must not open every interface
        raise click.BadParameter("is empty. Give an address, like 127.0.0.1", param_hint="--host")
    token, token_place = local_token()
    local = invocation.open()
    checklist, stack = local.runtime.source.location, local.runtime.owning_stack()
    ticks = not (no_tick or stack)
    with (
        contextlib.suppress(KeyboardInterrupt),
        serving(local.runtime, token, host=host, port=port, tick=ticks, adopt=adopt) as url,
    ):
        invocation.show(
            {"ok": True, "url": url, "token": token_place, "checklist": checklist, "db": local.db},
            [
                f"ivy-heartbeat serve — {url}",
                f"  token       in {token_place}",
                f"  checklist   {checklist}",
                f"  blackboard  {local.db}",
                *([f"  tasks run   on the stack {stack}"] if stack else []),
                f"{'Ticking' if ticks else 'Not ticking'}. Ctrl-C stops it.",
            ],
        )
        if not is_loopback(host):
            warn("Other machines can reach this address, and HTTP shows them the token. Put HTTPS in front.")
        while True:
            time.sleep(0.5)  # short, because a signal sent to another thread is noticed only between sleeps
    local.message_queue.drain(_DRAIN_SECONDS)
