"""The `ivy-heartbeat` command."""

import os
import resource
import signal
import sys

import click

from ivy_heartbeat.cli.common import with_common_options
from ivy_heartbeat.logs import log_to_standard_error
from ivy_heartbeat.model.lazy import load
from ivy_heartbeat.model.text import nearest

# Each is the `command` of the module of that name, imported only when it is asked for.
COMMANDS = (
    "check",
    "init",
    "import",
    "validate",
    "guide",
    "status",
    "doctor",
    "observe",
    "incidents",
    "report",
    "agent",
    "serve",
    "token",
    "mcp",
    "demo",
    "push",
    "watch",
    "remind",
    "mute",
    "ack",
    "notify-test",
    "ping",
    "heart",
    "sync",
    "persona",
    "backup",
    "restore",
)
_MODULES = {"import": "importing"}  # no module can be named by a keyword

EXAMPLES = """\b
Examples:
  ivy-heartbeat init                       write ~/.pai/IVY_HEARTBEAT.md
  ivy-heartbeat check                      run what is due
  ivy-heartbeat check --dry-run            say what would run
  ivy-heartbeat doctor                     say what is wrong, and how to mend it
  ivy-heartbeat serve                      dashboard, API and a tick every 30 s
  ivy-heartbeat --stack ivy status         look at a deployed stack
"""


class LazyGroup(click.Group):
    """Imports a command's module only when that command is used."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            if not ctx.resilient_parsing and (meant := nearest(cmd_name, COMMANDS)):
                ctx.fail(f"No such command {cmd_name!r}. Did you mean {meant!r}?")
            return None
        module = _MODULES.get(cmd_name, cmd_name.replace("-", "_"))
        command: click.Command = load(f"{__package__}.{module}:command")
        return command


@with_common_options
@click.group(cls=LazyGroup, epilog=EXAMPLES, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="ivy-heartbeat")
def cli() -> None:
    """Runs a Markdown checklist on a schedule, records every result and alerts once."""


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(encoding="utf-8", errors="replace")  # type: ignore[union-attr]
    # A service manager's stop or a closed terminal ends a beat as cleanly as Ctrl-C does.
    for stop in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(stop) != signal.SIG_IGN:  # as under nohup
            signal.signal(stop, signal.default_int_handler)
    log_to_standard_error()
    _allow_more_open_files()
    cli(prog_name="ivy-heartbeat", color=False if os.environ.get("NO_COLOR") else None)


def _allow_more_open_files() -> None:
    """Raises the soft limit on open files. macOS starts with 256, too few for the checks of one beat."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = 4096 if hard == resource.RLIM_INFINITY else min(4096, hard)
    if 0 <= soft < wanted:
        resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
