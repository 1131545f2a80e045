"""`ivy-heartbeat watch`."""

import sys
import textwrap
from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from ivy_heartbeat.app.cli.common import Invocation, ivy_command, marked, with_common_options
from ivy_heartbeat.app.operations.settings import saved_situation
from ivy_heartbeat.app.operations.watches import WatchStatus, preview_watch
from ivy_heartbeat.llm.budget import NO_MODEL
from ivy_heartbeat.llm.clients import retrying_asker
from ivy_heartbeat.model.errors import InvalidInput
from ivy_heartbeat.model.record import JsonObject, as_dict
from ivy_heartbeat.model.text import counted
from ivy_heartbeat.watches.evaluation import HALVES, JudgedItem, judge_items, labelled_items, score

if TYPE_CHECKING:
    from ivy_heartbeat.watches.preview import Preview

_WORDS = {True: "yes", False: "no", None: "neither"}


@ivy_command("evaluate", "watch evaluate", "watch evaluate --half held-out --json > score.json")
@click.option("--half", type=click.Choice(HALVES), help="Only this half. The prompt was tuned on `tuning`.")
def evaluate_command(invocation: Invocation, half: str | None) -> None:
    """Score the checklist's model on the yes-or-no questions that watches ask.

    It makes one call for each bundled item, outside the daily limits, and stores and sends nothing.
    """
    runtime = invocation.open(create=False).runtime
    model = saved_situation(runtime).model
    if model is None:
        raise InvalidInput(NO_MODEL)
    items = [each for each in labelled_items() if half in (None, each.half)]
    judged = []
    for each in judge_items(items, retrying_asker(model, runtime.host, None)):
        judged.append(each)
        text = f"{each.labelled.question} {each.labelled.item.title}: {_WORDS[each.verdict]}"
        click.echo(marked("ok" if each.is_right else "error", text), err=invocation.json)

    halves = [half] if half else HALVES
    scores = {name: score([each for each in judged if each.labelled.half == name]) for name in halves}
    lines = [f"\n{model.name} on {len(judged)} model-labelled items"]
    lines += [_score_line(name, figures) for name, figures in scores.items()]
    reply = {"ok": True, "model": model.name, **score(judged), "halves": scores}
    invocation.show(reply | {"items": [_json(each) for each in judged]}, lines)


def _score_line(half: str, figures: dict[str, int]) -> str:
    right, count = figures["right"], figures["count"]
    return (
        f"{half}: {right} of {count} right ({right / count:.0%}), "
        f"missed {figures['missed']} of {figures['trueItems']} true items, "
        f"{figures['falseFindings']} false findings, {figures['invalid']} neither yes nor no"
    )


def _json(judged: JudgedItem) -> JsonObject:
    labelled = judged.labelled
    return {
        "question": labelled.question,
        "source": labelled.item.source,
        "title": labelled.item.title,
        "half": labelled.half,
        "answer": labelled.answer,
        "verdict": judged.verdict,
    }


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
