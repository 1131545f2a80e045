"""Gets a task run for a process that does not tick, and whose environment may not be that of the ticks."""

import contextlib
import time

from ivy_heartbeat.beat.reconcile.loading import is_foreign
from ivy_heartbeat.beat.reconcile.store import reconcile
from ivy_heartbeat.beat.runtime import Budget, Runtime
from ivy_heartbeat.checklist.sources import FileSource, UnreadableChecklist
from ivy_heartbeat.model.checklist import Settings
from ivy_heartbeat.model.errors import IvyError
from ivy_heartbeat.model.structs import Frozen, replace
from ivy_heartbeat.model.task import Task
from ivy_heartbeat.secrets import Secrets
from ivy_heartbeat.services.groups import task_named
from ivy_heartbeat.services.task_edits import request_run, run_now

_POLL_SECONDS = 0.1
_MAIL_VARIABLES = ("imap_host", "imap_user", "imap_pass")  # a mailbox's keys default to these, in capitals


class Run(Frozen):
    task: Task  # with the result, if it has finished
    has_finished: bool = False
    why_left_to_tick: str = ""  # empty if it was started in this process


def run_task(runtime: Runtime, name: str, *, actor: str, is_stack: bool, wait_seconds: float) -> Run:
    """Runs the task here if that gives the result that a tick would get, and waits for it a while.

    Otherwise it stores the request, and the next tick runs it. A stack's tasks never run here: they expect
    its network and its secrets, and its commands are not meant for this machine.
    """
    is_own = isinstance(runtime.source, FileSource) and not is_foreign(runtime, runtime.board.checklist.get())
    if is_stack or not is_own:
        why = (
            "it belongs to a stack" if is_stack else "its checklist is not a file that this process was given"
        )
    else:
        with contextlib.suppress(UnreadableChecklist):  # the tasks last stored go on, as in a tick
            reconcile(runtime, Budget())
        why = ""
    task = task_named(runtime.board, name)
    if why := why or _missing_secret(runtime, task):
        return Run(request_run(runtime, task.name, actor=actor), why_left_to_tick=why)

    asked, give_up_at = run_now(runtime, task.name, actor=actor).state, time.monotonic() + wait_seconds
    while time.monotonic() < give_up_at and not runtime.stopping.wait(_POLL_SECONDS):
        task = runtime.board.tasks.get(task.name)
        if task.state.run_count > asked.run_count and task.state.run_request != asked.run_request:
            return Run(task, has_finished=True)
    return Run(replace(task, state=asked))


def _missing_secret(runtime: Runtime, task: Task) -> str:
    """Says which reference of the task or its channels cannot be resolved here. Empty if all can."""
    try:
        Secrets(runtime.host).resolve(_texts_used(task, runtime.board.checklist.get().settings))
    except IvyError as error:
        return f"this process lacks a secret that it needs ({error})"
    return ""


def _texts_used(task: Task, settings: Settings) -> list[object]:
    config, task_type = task.config, task.definition.type
    used: list[object] = [settings.proxy, {} if task_type == "reminder" else config]
    for channel in filter(None, map(settings.channel, task.definition.channels)):
        used += [channel.target, list(channel.arguments), channel.headers, channel.proxy]
    if (model := settings.model) and (task_type == "persona" or config.get("ask") or config.get("prompt")):
        used += [model.base_url, model.name, model.api_key, model.headers, model.proxy]
    mailbox = config if task_type == "email" else config.get("mail") if task_type == "watch" else None
    if isinstance(mailbox, dict):
        used += [f"${{env:{key.upper()}}}" for key in _MAIL_VARIABLES if not mailbox.get(key)]
    return used
