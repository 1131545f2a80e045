"""`ivy-heartbeat push`."""

import sys

import click

from ivy_heartbeat.beat.reconcile.loading import parse
from ivy_heartbeat.checklist.sources import S3Source
from ivy_heartbeat.cli.common import Invocation, ivy_command, warn
from ivy_heartbeat.cli.validate import show_verdict
from ivy_heartbeat.model.structs import replace
from ivy_heartbeat.model.text import counted
from ivy_heartbeat.services.audience import audience_warnings
from ivy_heartbeat.services.lambda_warnings import capacity_warnings, lambda_warnings
from ivy_heartbeat.wiring import AwsClients, as_stack, stack_outputs


@ivy_command("push", "push --stack ivy-heartbeat", "push --stack ivy-heartbeat --config checklist.md")
def command(invocation: Invocation) -> None:
    """Validate the checklist and upload it to a deployed stack."""
    if not invocation.stack:
        raise click.UsageError("Say where to push it with --stack NAME.")
    aws = AwsClients()
    outputs = stack_outputs(invocation.stack, aws)
    local_runtime = replace(invocation, stack=None).open(create=False).runtime
    document = local_runtime.source.read()
    assert document

    target = S3Source(outputs["ChecklistUri"], aws)
    stack_runtime = replace(local_runtime, host=as_stack(local_runtime.host, outputs))
    # Parse it as the Lambda will: under its name in S3, whose ending decides the format.
    checklist = parse(stack_runtime, replace(document, name=target.location.rpartition("/")[2]))
    if checklist.problems:
        show_verdict(invocation, local_runtime.source.location, checklist)
        warn("Nothing was uploaded.")
        sys.exit(1)

    warnings = lambda_warnings(
        stack_runtime,
        checklist,
        allow_commands=outputs.get("AllowCommands") == "true",
        local_timezone=local_runtime.host.timezone,
    )
    if outputs.get("TableCapacity") == "free-tier":
        warnings += capacity_warnings(checklist)
    warnings += audience_warnings(checklist, stack_runtime.host)
    target.write(document.content)
    for warning in warnings:
        warn(f"Warning: {warning}")
    invocation.show(
        {"ok": True, "checklist": target.location, "taskCount": len(checklist.tasks), "warnings": warnings},
        [f"Uploaded {counted(len(checklist.tasks), 'task')} to {target.location}. The next tick reads it."],
    )
