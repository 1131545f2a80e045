"""Finds a checklist's ${...} references, and tells whether a stack can read them. It reads no value."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import NamedTuple

from ivy_heartbeat.model.batches import batches
from ivy_heartbeat.model.checklist import Checklist
from ivy_heartbeat.model.errors import IvyError, aws_cause
from ivy_heartbeat.model.host import Host
from ivy_heartbeat.model.json_values import texts
from ivy_heartbeat.model.references import REFERENCE

_NAMES_PER_REQUEST = 10


class Reference(NamedTuple):
    kind: str  # env, file or ssm
    name: str

    def __str__(self) -> str:
        return f"${{{self.kind}:{self.name}}}"

    def put_command(self, host: Host) -> str:
        """The command that gives it a value on a stack."""
        return f"aws ssm put-parameter --type SecureString --name {host.parameter_path(self.name)} --value …"


def references_in(checklist: Checklist) -> list[Reference]:
    """Those of the settings and of the enabled tasks, each once."""
    values = [asdict(checklist.settings), *(task.config for task in checklist.tasks if task.enabled)]
    found = (match for text in texts(values) for match in REFERENCE.findall(text))
    return list(dict.fromkeys(Reference(kind, name.strip()) for kind, name in found))


def why_unreadable_on_lambda(reference: Reference, host: Host) -> tuple[str, str] | None:
    """Gives a fault and its remedy, if the reference leads where a stack cannot read."""
    if reference.kind == "file":
        return "your files are not on Lambda", "Use ${ssm:NAME}"
    if not host.parameter_path(reference.name).startswith(host.ssm_prefix):
        return f"the stack may read only parameters under {host.ssm_prefix}", "Move it there"
    return None


def missing_parameters(references: Sequence[Reference], host: Host) -> list[Reference]:
    """The references for which the stack has no parameter. Raises `IvyError` if SSM does not say."""
    from botocore.exceptions import BotoCoreError, ClientError

    by_path = {host.parameter_path(reference.name): reference for reference in references}
    missing: set[str] = set()
    for paths in batches(by_path, _NAMES_PER_REQUEST):
        try:
            missing.update(host.aws("ssm").get_parameters(Names=paths)["InvalidParameters"])
        except (BotoCoreError, ClientError) as error:
            raise IvyError(f"SSM does not say which parameters exist ({aws_cause(error)})") from None
    return [reference for path, reference in by_path.items() if path in missing]
