"""`ivy-heartbeat watch`."""

import sys
import textwrap
from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from ivy_heartbeat.app.cli.common import Invocation, ivy_command, marked, with_common_options
from ivy_heartbeat.app.cli.watch_evaluate import evaluate_command
from ivy_heartbeat.app.operations.watches import WatchStatus, preview_watch
from ivy_heartbeat.model.record import as_dict
from ivy_heartbeat.model.text import counted

if TYPE_CHECKING:
    from ivy_heartbeat.watches.preview import Preview

EXAMPLES = """\b
Examples:
  ivy-heartbeat watch preview Tickets
  ivy-heartbeat watch evaluate
"""


@with_common_options
@click.group("watch", epilog=EXAMPLES)
def command() -> None:
    """Try out watches, and score the model that judges for them."""


@ivy_command("preview", "watch preview Tickets", "watch preview 'Mail that needs me' --json")
@click.argument("name")
def preview_command(invocation: Invocation, name: str) -> None:
    """Show a watch's items, what has changed, and the prompt.

    It reads the source, but calls no model and stores nothing. Exits 1 if the source cannot be read.
    """
    preview = preview_watch(invocation.open(create=False).runtime, name)
    reply = {
        "ok": not preview.problems,
        "name": name,
        "itemCount": preview.item_count,
        "items": [as_dict(item) for item in preview.items],
        "findings": [as_dict(finding) for finding in preview.findings],
        "modelCalls": preview.call_count,
        "prompts": preview.prompts,
        "examplePrompt": preview.example_prompt,
        "problems": preview.problems,
    }
    invocation.show(reply, _preview_lines(name, preview))
    if preview.problems:
        sys.exit(1)


command.add_command(preview_command)
command.add_command(evaluate_command)


def _preview_lines(name: str, preview: "Preview") -> Iterator[str]:
    yield from (marked("error", problem) for problem in preview.problems)
    if preview.problems and not preview.items:
        return
    yield click.style(f"{name}: {counted(preview.item_count, 'item')}", bold=True)
    for item in preview.items:
        yield f"  {item.change:<9}  {item.title}  {item.link}".rstrip()
        if item.text and (item.change not in ("unchanged", "baseline") or preview.item_count == 1):
            yield textwrap.indent(item.text, " " * 13 + "> ")
    if preview.item_count > len(preview.items):
        yield f"  and {preview.item_count - len(preview.items):,} more"
    calls = f"up to {counted(preview.call_count, 'model call')}" if preview.call_count else "no model call"
    yield f"\nThe next look would make {calls}."
    if preview.findings:
        yield f"Without a model it has {counted(len(preview.findings), 'finding')}:"
        yield from (f"  {finding.title}" for finding in preview.findings)
    if prompt := (preview.prompts[0] if preview.prompts else preview.example_prompt):
        heading = "The first prompt" if preview.prompts else "A prompt would look like this"
        yield click.style(f"\n{heading}", bold=True)
        yield textwrap.indent(f"{prompt['system']}\n\n{prompt['user']}", "  ")


def watch_line(status: WatchStatus) -> str:
    """Gives a watch's line in `status`."""
    calls = counted(status.model_calls, "model call")
    if status.calls_today and status.daily_calls:
        calls += f" ({status.calls_today} of {status.daily_calls} today)"
    line = f"{status.name}: {counted(status.looks, 'look')}, {calls}, {counted(status.findings, 'finding')}"
    if status.resting:
        return f"{line}; resting"
    waiting = f"; {counted(status.waiting, 'item')} waiting for {status.waiting_for}"
    return line + waiting if status.waiting else line
