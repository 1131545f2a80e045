"""Says what is wrong with an installation, and how to mend it. It writes nothing and sends no notice."""

import logging
from collections.abc import Callable, Iterator
from functools import partial

from ivy_heartbeat.app.doctor import channels, stack
from ivy_heartbeat.app.doctor.diagnosis import Diagnosis, Installation, unknown
from ivy_heartbeat.app.doctor.installation import (
    examine_checklist,
    examine_disk,
    examine_model,
    examine_secrets,
    examine_ticks,
)
from ivy_heartbeat.model.errors import IvyError, aws_cause, safe_text
from ivy_heartbeat.model.record import replace
from ivy_heartbeat.system.secrets import scrub_for_log

Examination = Callable[[], Iterator[Diagnosis]]

_OF_CHECKLIST = {"channels": channels.examine, "secrets": examine_secrets, "model": examine_model}
_OF_STACK = {
    "table": stack.examine_table,
    "rules": stack.examine_rules,
    "queues": stack.examine_queues,
    "subscription": stack.examine_subscription,
    "alarms": stack.examine_alarms,
    "concurrency": stack.examine_concurrency,
}

logger = logging.getLogger(__name__)


def diagnose(installation: Installation) -> dict[str, list[Diagnosis]]:
    """Examines each area in turn. One that cannot be looked at says so, and the others go on."""
    if installation.stack:
        installation = _as_on_lambda(installation)
    parsed, of_checklist = examine_checklist(installation)
    found = {"ticks": _run(partial(examine_ticks, installation)), "checklist": of_checklist}
    for area, examine in _OF_CHECKLIST.items():
        found[area] = (
            _run(partial(examine, installation, parsed))
            if parsed
            else [unknown("not looked at, since the checklist cannot be read", "Mend the checklist first")]
        )
    if not installation.stack:
        return found | {"disk": _run(partial(examine_disk, installation))}
    if "RuleNames" not in installation.outputs:
        return found | {"stack": [stack.OUTDATED]}
    return found | {area: _run(partial(examine, installation)) for area, examine in _OF_STACK.items()}


def _as_on_lambda(installation: Installation) -> Installation:
    """Has references resolved as the stack resolves them: in SSM, and not in this shell."""
    runtime = installation.runtime
    allow_commands = installation.outputs.get("AllowCommands") == "true"
    host = replace(runtime.host, environ={}, on_lambda=True, allow_commands=allow_commands)
    return replace(installation, runtime=replace(runtime, host=host))


def _run(examine: Examination) -> list[Diagnosis]:
    found: list[Diagnosis] = []
    try:
        found.extend(examine())
    except Exception as error:
        found.append(_could_not_look(error))
    return [each._replace(text=scrub_for_log(each.text)) for each in found]


def _could_not_look(error: Exception) -> Diagnosis:
    if isinstance(error, IvyError):
        return unknown(f"cannot look: {error}", "Mend that, and run `doctor` again")
    if type(error).__module__.startswith("botocore"):
        operation = getattr(error, "operation_name", "a request")
        remedy = "Check the network, and that your AWS credentials may make this call"
        return unknown(f"cannot look: {operation} failed with {aws_cause(error)}", remedy)
    logger.error("an examination failed", exc_info=error)
    return unknown(f"cannot look: {safe_text(error)}", "This is a bug. Please report it with the stack above")
