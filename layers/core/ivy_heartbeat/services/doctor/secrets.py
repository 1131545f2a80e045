"""Does every ${...} reference have a value where the beat runs? No value is shown."""

from collections.abc import Iterator

from ivy_heartbeat.model.checklist import Checklist
from ivy_heartbeat.model.host import Host
from ivy_heartbeat.model.text import counted
from ivy_heartbeat.secrets import Secrets, UnresolvedReference
from ivy_heartbeat.services.doctor.diagnosis import Diagnosis, Installation, fault, ok, warning
from ivy_heartbeat.services.references import (
    Reference,
    missing_parameters,
    references_in,
    why_unreadable_on_lambda,
)

_DEFAULT_KEY = "alias/aws/ssm"
_REMEDIES = {
    "env": "A scheduler does not see this shell's variables, so set it there too",
    "file": "Put the secret into that file, or correct the path",
    "ssm": "Check the parameter's name, and your AWS credentials",
}


def examine(installation: Installation, checklist: Checklist) -> Iterator[Diagnosis]:
    host, references = installation.runtime.host, references_in(checklist)
    if not references:
        yield ok("the checklist refers to none")
        return
    found = list(_on_stack(references, host) if installation.stack else _here(references, host))
    where = "in SSM" if installation.stack else "in this shell"
    yield from found or [ok(f"{counted(len(references), 'reference')}, each with a value {where}")]


def _here(references: list[Reference], host: Host) -> Iterator[Diagnosis]:
    for reference in references:
        try:
            if not Secrets(host).resolve(str(reference)).strip():
                yield warning(f"{reference} is empty", "Give it a value")
        except UnresolvedReference as error:
            yield fault(f"{reference}: {error}", _REMEDIES[reference.kind])


def _on_stack(references: list[Reference], host: Host) -> Iterator[Diagnosis]:
    readable = {}
    for reference in references:
        if why := why_unreadable_on_lambda(reference, host):
            yield fault(f"{reference}: {why[0]}", why[1])
        else:
            readable[host.parameter_path(reference.name)] = reference
    for reference in missing_parameters(list(readable.values()), host):
        yield fault(f"{reference} has no value in SSM", f"Run `{reference.put_command(host)}`")
    under_prefix = [{"Key": "Name", "Option": "BeginsWith", "Values": [host.ssm_prefix]}]
    pages = host.aws("ssm").get_paginator("describe_parameters").paginate(ParameterFilters=under_prefix)
    for parameter in pages.search("Parameters[]"):
        used_by = readable.get(parameter["Name"])
        if used_by and parameter.get("KeyId", _DEFAULT_KEY) != _DEFAULT_KEY:
            yield warning(
                f"{used_by} is encrypted with a KMS key on which the stack's roles have no rights",
                f"Unless that key's policy allows them, run `{used_by.put_command(host)} --overwrite`",
            )
