"""What works on a laptop but will not once the checklist is on Lambda."""

import json
from collections.abc import Iterator
from dataclasses import asdict
from urllib.parse import urlsplit

from ivy_heartbeat.alerts.sending import LAMBDA_COMMAND_SECONDS
from ivy_heartbeat.beat.runtime import Runtime
from ivy_heartbeat.checks.registry import NAMES
from ivy_heartbeat.model.batches import batches
from ivy_heartbeat.model.checklist import Checklist, Settings
from ivy_heartbeat.model.clock import SECOND
from ivy_heartbeat.model.config import REFERENCE
from ivy_heartbeat.model.host import Host, is_loopback
from ivy_heartbeat.model.task import TaskDefinition


def lambda_warnings(
    runtime: Runtime, checklist: Checklist, *, allow_commands: bool, local_timezone: str
) -> list[str]:
    tasks = [task for task in checklist.tasks if task.enabled]
    warnings = [
        f'"{task.name}": {obstacle}'
        for task in tasks
        for obstacle in _obstacles(runtime, task, allow_commands)
    ]
    warnings += _settings_warnings(checklist.settings, tasks, local_timezone)
    warnings += _command_warnings(checklist.settings, allow_commands)
    everything = json.dumps(
        [asdict(checklist.settings), *(task.config for task in tasks)], ensure_ascii=False
    )
    warnings += _reference_warnings(runtime.host, dict.fromkeys(REFERENCE.findall(everything)))
    if not checklist.tasks:
        warnings.append("the checklist has no tasks, so the stack will check nothing")
    return warnings


def _obstacles(runtime: Runtime, task: TaskDefinition, allow_commands: bool) -> Iterator[str]:
    if (
        task.type == "custom" or (task.type == "watch" and task.config.get("command"))
    ) and not allow_commands:
        yield "commands do not run on this stack. Deploy it with AllowCommands=true"
    if task.type not in NAMES:
        yield f"'{task.type}' is a plug-in. Deploy the stack with it in infra/plugins.txt"
    yield from runtime.checks[task.type].lambda_obstacles(task.config)


def _settings_warnings(settings: Settings, tasks: list[TaskDefinition], local_timezone: str) -> Iterator[str]:
    by_the_clock = settings.quiet_hours or any(
        task.schedule.timezone == "UTC"
        and (not task.schedule.has_interval or task.schedule.active_hours or task.schedule.days)
        for task in tasks
    )
    if by_the_clock and settings.timezone == "UTC" and local_timezone not in ("UTC", "Etc/UTC"):
        yield f"hours and days will be read as UTC. If you mean local time, set `timezone: {local_timezone}`"
    if settings.sync_path and not settings.sync_path.startswith("s3://"):
        yield "sync: Lambda keeps no files. Give an s3:// path"
    if _is_this_machine(settings.url):
        yield "url: links in notices will lead to this machine. Remove it, and they lead to the stack"
    urls = {f"channel {name}": channel.target for name, channel in settings.channels.items()}
    if settings.model:
        urls |= {"model": settings.model.base_url, "model: proxy": settings.model.proxy}
    urls |= {f"channel {name}: proxy": channel.proxy for name, channel in settings.channels.items()}
    urls["proxy"] = settings.proxy
    for name, url in urls.items():
        if _is_this_machine(url):
            yield f"{name}: Lambda cannot reach this machine. Give a public address"


def _command_warnings(settings: Settings, allow_commands: bool) -> Iterator[str]:
    for name, channel in settings.channels.items():
        if channel.kind != "command":
            continue
        if not allow_commands:
            yield f"channel {name}: commands do not run on this stack. Deploy it with AllowCommands=true"
        yield f"channel {name}: on Lambda its command finds none of your files but those in infra/scripts/"
        if channel.timeout_ms > LAMBDA_COMMAND_SECONDS * SECOND:
            yield f"channel {name}: on Lambda its command is stopped after {LAMBDA_COMMAND_SECONDS} s"


def _is_this_machine(url: str) -> bool:
    try:
        return is_loopback(urlsplit(url).hostname or "")
    except ValueError:
        return False


def _reference_warnings(host: Host, references: dict[tuple[str, str], None]) -> Iterator[str]:
    parameters = {}
    for kind, name in references:
        typed, name = f"${{{kind}:{name}}}", name.strip()
        path = host.parameter_path(name)
        if kind == "file":
            yield f"{typed}: your files are not on Lambda. Use ${{ssm:NAME}}"
        elif not path.startswith(host.ssm_prefix):
            yield f"{typed}: the stack may read only parameters under {host.ssm_prefix}"
        else:
            parameters[path] = typed
    for path in _missing(host, list(parameters)):
        yield f"{parameters[path]}: run `aws ssm put-parameter --type SecureString --name {path} --value …`"


def _missing(host: Host, paths: list[str]) -> Iterator[str]:
    from botocore.exceptions import BotoCoreError, ClientError

    for batch in batches(paths, 10):
        try:
            yield from host.aws("ssm").get_parameters(Names=batch)["InvalidParameters"]
        except (BotoCoreError, ClientError):  # this user may not look, so remind them of each
            yield from batch
