"""Turns a command as the checklist gives it into the arguments and environment of a process."""

from collections.abc import Sequence
from typing import NamedTuple

from ivy_heartbeat.commands.shell import with_variables
from ivy_heartbeat.model.host import Host
from ivy_heartbeat.secrets import Secrets

NOT_ALLOWED = "commands are not allowed here. Deploy with the stack parameter AllowCommands=true"

_OUR_OWN = ("IVY_API_TOKEN", "PYDANTIC_DISABLE_PLUGINS")  # variables that a command does not inherit


class Invocation(NamedTuple):
    arguments: list[str]
    environ: dict[str, str]


def invocation(command: str | Sequence[str], host: Host, secrets: Secrets) -> Invocation:
    """Resolves the references in a shell line or a list of arguments. The API's token is not passed on."""
    environ = {name: value for name, value in host.environ.items() if name not in _OUR_OWN}
    if isinstance(command, str):
        line, variables = with_variables(command, secrets.resolve)
        return Invocation(["/bin/sh", "-c", line], environ | variables)
    program, *rest = secrets.resolve(list(command))
    return Invocation([str(host.path(program)) if program.startswith("~/") else program, *rest], environ)
