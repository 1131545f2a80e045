"""`ivy-heartbeat token`."""

import click

from ivy_heartbeat import wiring
from ivy_heartbeat.cli.common import Invocation, ivy_command
from ivy_heartbeat.model.errors import InvalidInput
from ivy_heartbeat.secrets import keep_out_of_logs
from ivy_heartbeat.services.access import StackToken, read_only_token, token_in_file

TOKEN_FILE = "ivy-heartbeat.token"


@ivy_command("token", "token", "token --read-only", "token --read-only --stack ivy")
@click.option("--read-only", is_flag=True, help="Print the second token, which may only GET.")
def command(invocation: Invocation, read_only: bool) -> None:
    """Print the token of the API and the dashboard."""
    token = _stack_token(invocation, invocation.stack) if invocation.stack else local_token()[0]
    token = read_only_token(token) if read_only else token
    invocation.show({"ok": True, "token": token, "readOnly": read_only}, [token])


def local_token() -> tuple[str, str]:
    """Gives the token that `serve` uses, and the name of the variable or file that holds it."""
    path = wiring.home_folder() / TOKEN_FILE
    given = wiring.given_api_token().strip()
    token, place = (given, "IVY_API_TOKEN") if given else (token_in_file(path), str(path))
    if not (token.isascii() and token.isprintable()):
        raise InvalidInput(f"the token in {place} cannot go in a header. Use one line of plain ASCII")
    keep_out_of_logs(token, permanent=True)
    return token, place


def _stack_token(invocation: Invocation, stack: str) -> str:
    secret_id = wiring.stack_outputs(stack, wiring.AwsClients()).get("ApiTokenSecret", "")
    if token := StackToken(invocation.open(create=False).runtime, "", secret_id)():
        return token
    raise InvalidInput(f"the stack {stack} has no token. Store one in the secret that ApiTokenSecret names")
